"""Copying the command, or the Python, that repeats a run."""

from collections.abc import Callable
from functools import partial
from typing import Any

from napari.layers import Layer
from qtpy.QtWidgets import QMenu

from napari_supple._gui.dialogs import copy_text
from napari_supple._gui.dock import Dock
from napari_supple._gui.file_layers import file_of

Run = tuple[Layer, dict[str, Any]]
"""The input, and the verb's options."""


def add_copy_entries(dock: Dock, menu: QMenu, verb: str, run: Callable[[], Run]) -> None:
    """An option that is True in place of a path stands for a layer or result, which must be saved first."""

    def copy(python: bool) -> str:
        from napari_supple._workflows.jobs import repeat

        layer, options = run()
        unsaved = {
            name: file
            for name, file in (("mask", "mask.tif"), ("embedding", "saved.embedding.json"))
            if options.get(name)
        }
        options = {name: value for name, value in options.items() if name not in ("mask", "embedding")} | unsaved
        said = copy_text((repeat.script if python else repeat.command)(verb, [file_of(layer)], options))
        missing = ["the stack"] * (file_of(layer) is None) + [f"the {name}" for name in unsaved]
        return f"{said} First save {' and '.join(missing)} under the name that it uses." if missing else said

    for text, python in (("Copy the command", False), ("Copy the Python", True)):
        dock.add_entry(menu, text, partial(copy, python))
