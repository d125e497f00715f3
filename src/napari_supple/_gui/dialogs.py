"""Asking for files, and for what a file leaves open."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from napari.layers import Image, Labels, Layer
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QApplication, QFileDialog, QInputDialog, QLabel, QMenu, QPushButton, QWidget

from napari_supple import io
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.progress import Progress
from napari_supple._gui.dock import Dock
from napari_supple._gui.file_layers import LayerData, image_layer, layer_image
from napari_supple._gui.layer_choice import LayerChoice

Result = TypeVar("Result")
Filters = dict[str, str | None]
"""A dialog's filters, each with its value of `format=`."""


def ask_to_open(parent: QWidget, title: str, filters: Filters) -> Path | None:
    name, _ = QFileDialog.getOpenFileName(parent, title, "", ";;".join([*filters, "All files (*)"]))
    return Path(name) if name else None


def ask_to_save(parent: QWidget, title: str, filters: Filters, start: str = "") -> tuple[Path, str | None] | None:
    """The path, with the chosen filter's suffix if it had none that is known, and the format if the two agree."""
    name, chosen = QFileDialog.getSaveFileName(parent, title, start, ";;".join(filters))
    if not name:
        return None
    suffixes = {text: tuple(text.rpartition("(*")[2].rstrip(")").split(" *")) for text in filters}
    chosen = chosen if chosen in filters else next(iter(filters))
    if any(name.lower().endswith(ends) for ends in suffixes.values()):
        return Path(name), filters[chosen] if name.lower().endswith(suffixes[chosen]) else None
    if (path := Path(name + suffixes[chosen][0])).exists():  # The dialog asked about another name.
        raise InputError(f"{path.name} exists. To replace it, choose it by its full name.")
    return path, filters[chosen]


def ask_which(parent: QWidget, question: io.AmbiguousFile) -> str | None:
    dialog = QInputDialog(parent)
    dialog.setWindowTitle("Supple")
    dialog.setComboBoxItems(list(question.values))
    dialog.setLabelText(question.question)
    for label in dialog.findChildren(QLabel):
        label.setTextFormat(Qt.TextFormat.PlainText)
        label.setWordWrap(True)
    return dialog.textValue() if dialog.exec() else None


def read_asking(dock: Dock, read: Callable[..., Result], on_result: Callable[[Result], None], **answers: Any) -> None:
    """Run `read(**answers)` as the dock's job, again and again until the user has settled what is ambiguous."""

    def work(_: Progress) -> Result | io.AmbiguousFile:
        try:
            return read(**answers)
        except io.AmbiguousFile as question:
            return question

    def finish(result: Result | io.AmbiguousFile) -> None:
        if not isinstance(result, io.AmbiguousFile):
            on_result(result)
        elif (answer := ask_which(dock, result)) is not None:
            read_asking(dock, read, on_result, **answers | {result.option: answer})

    dock.job.start(work, finish)


def save_layer(dock: Dock) -> None:
    """napari's own writers drop spacing and axes, and would load a lazy layer whole."""
    if not isinstance(layer := dock.viewer.layers.selection.active, Image | Labels):
        raise InputError("Select one Image or Labels layer in the layer list first.")
    image, is_labels = layer_image(layer), isinstance(layer, Labels)
    if chosen := ask_to_save(dock, f"Save {layer.name}", io.file_filters("image", writing=True)):
        path, key = chosen
        dock.job.start(
            lambda progress: io.write_image(path, image, format=key, labels=is_labels, progress=progress),
            lambda _: dock.say(f"Saved {path.name}."),
        )


def copy_text(text: str) -> str:
    QApplication.clipboard().setText(text)
    return "Copied to the clipboard."


class OpenButton(QPushButton):
    """Opens an image with its spacing, which napari alone drops, and chooses it."""

    def __init__(self, dock: Dock, choice: LayerChoice) -> None:
        super().__init__("Open")
        self._dock, self._choice = dock, choice
        self.setToolTip("Open an image with its spacing and axes.")
        self.setMenu(menu := QMenu(self))
        menu.addAction("File…").triggered.connect(self._ask_for_file)
        menu.addAction("Folder of frames, DICOM or zarr…").triggered.connect(self._ask_for_folder)

    def open(self, path: Path) -> None:
        def read(**answers: Any) -> tuple[LayerData, tuple[str, ...]]:
            image = io.read_image(path, **answers)
            return image_layer(image.transposed(), path), image.notes

        def show(result: tuple[LayerData, tuple[str, ...]]) -> None:
            self._choice.value = self._dock.viewer.add_layer(Layer.create(*result[0]))
            self._choice.settle()
            self._dock.say(f"Opened {path.name}.", *result[1])

        read_asking(self._dock, read, show)

    def _ask_for_file(self) -> None:
        if path := ask_to_open(self, "Open image", io.file_filters("image")):
            self.open(path)

    def _ask_for_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Open folder"):
            self.open(Path(name))
