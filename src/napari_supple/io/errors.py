"""Turning whatever goes wrong with a file into one clear message."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from napari_supple._compute.core.errors import Cancelled, InputError
from napari_supple.io.atomic import PathLike

_EXTRAS = {"av", "imagecodecs", "nibabel", "pydicom", "roifile", "SimpleITK", "tifffile", "zarr"}
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+:(//|:)")


class AmbiguousFile(InputError):
    """The file can be read in several ways. Call again with the keyword `option` set to one of `values`.

    `question` says what is unclear without naming the option, for a dialog or a command line's own wording.
    """

    def __init__(self, question: str, option: str, values: Sequence[str]) -> None:
        self.question, self.option, self.values = question, option, tuple(values)
        super().__init__(f"{question} Pass {' or '.join(f'{option}={value!r}' for value in values)}.")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.question, self.option, self.values)


def local(path: PathLike) -> Path:
    """An absolute path, which no library can take for an address and any worker can find."""
    if _URL.match(str(path)):
        raise InputError(f"{path} is an address, and Supple opens only local files. Download it first.")
    return Path(path).expanduser().absolute()


def existing(path: PathLike) -> Path:
    path = local(path)
    if not (path.is_file() or path.is_dir()):
        raise InputError(f"There is no file {path}.")
    if path.is_file() and not path.stat().st_size:
        raise InputError(f"{path.name} is empty.")
    return path


def check_relative(name: str) -> None:
    """A name found inside a file may lead only into that file's own folder."""
    if ":" in name or name.startswith(("/", "\\")) or ".." in re.split(r"[/\\]", name):
        raise ValueError(f"it points to {name!r}, outside its own folder, and that is not followed")


def check_claim(n_bytes: int, held: int, *, compressed: bool = False) -> None:
    """Refuse a header that promises more than the file can hold. Deflate packs 1032 to 1 at best."""
    if n_bytes > held * (1040 if compressed else 1):
        raise ValueError(
            f"its header claims {n_bytes:,} bytes and it holds {max(held, 0):,}, so it is cut short or damaged"
        )


@contextmanager
def naming_missing_library(what: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        if (library := (error.name or "").partition(".")[0]) not in _EXTRAS:
            raise
        raise InputError(f'{what} needs {library}. In your clone of napari-supple, run: pip install ".[all]"') from None


@contextmanager
def reading(path: Path, what: str) -> Iterator[None]:
    """Parsers raise all sorts on a damaged file. Each becomes an `InputError` that names the file."""
    try:
        with naming_missing_library(f"Reading {path.name}"):
            yield
    except (AmbiguousFile, Cancelled):
        raise
    except Exception as error:
        if isinstance(error, InputError) and path.name in str(error):
            raise
        lines = str(error).strip().splitlines() or [type(error).__name__]
        cause = f"{lines[-1]} is missing" if isinstance(error, KeyError) else lines[-1][:400].rstrip(".")
        raise InputError(f"{path.name} cannot be read as {what}: {cause}.") from error
