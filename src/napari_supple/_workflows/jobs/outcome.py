"""What a job has to say when it ends, well or badly."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from napari_supple._compute.core.errors import InputError
from napari_supple.io.errors import AmbiguousFile

EXPECTED = InputError, OSError, MemoryError
"""Failures that are the user's to mend, and need no traceback."""


@dataclass
class Outcome:
    """`summary` and `notes` are for people, `facts` for programs."""

    summary: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)
    outputs: list[Path] = field(default_factory=list)
    failed: bool = False

    def note(self, notes: Iterable[str]) -> None:
        self.notes = list(dict.fromkeys([*self.notes, *notes]))

    def to_json(self) -> str:
        """Strict JSON: what is not finite becomes null."""
        content = {"summary": self.summary, "notes": self.notes, "outputs": self.outputs, **self.facts}
        loose = json.dumps(content, default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value))
        return json.dumps(json.loads(loose, parse_constant=lambda _: None))


def flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"


def explained(error: BaseException, *, in_table: bool = False) -> str:
    """One line. An open question names the flag, or the column of a batch table, that answers it."""
    if isinstance(error, AmbiguousFile):
        option = "reference_columns" if error.option == "reference" else error.option
        if in_table:
            return f"{error.question} Add a column {option} with {' or '.join(error.values)}."
        return f"{error.question} Add {' or '.join(f'{flag(option)} {value}' for value in error.values)}."
    if isinstance(error, MemoryError):
        return "There is not enough memory. Convert the input to .zarr, which is read block by block."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}{f': {error.filename}' if error.filename else ''}."
    text = " ".join(str(error).splitlines())
    return text if isinstance(error, EXPECTED) else f"{type(error).__name__}: {text}"
