"""Taking two of the user's Points layers as the landmarks."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from napari.layers import Layer, Points
from qtpy.QtWidgets import QPushButton, QVBoxLayout, QWidget

from napari_supple._compute.core.checks import check_finite_rows
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import apply_affine
from napari_supple._gui.dock import form
from napari_supple._gui.layer_adapter import Place
from napari_supple._gui.layer_choice import LayerChoice, as_moving, as_reference
from napari_supple._gui.roles import guess_roles
from napari_supple._gui.workbench.images import Images
from napari_supple._gui.workbench.main_view import MainView
from napari_supple._workflows.workbench.adoption import adopt
from napari_supple._workflows.workbench.guidance import depth_is_doubtful
from napari_supple._workflows.workbench.pair import SIDE_NAMES, SIDES, Pair


class AdoptPanel(QWidget):
    def __init__(self, view: MainView, images: Images, start_over: Callable[[Sequence[Pair]], None]) -> None:
        super().__init__()
        self._view, self._images, self._start_over = view, images, start_over
        self.choices = [
            LayerChoice(
                view.viewer,
                Points,
                partial(self._guess, guess),
                label=f"{name.capitalize()} points",
                tooltip=f"Your landmarks on the {name} image.",
            )
            for name, guess in zip(SIDE_NAMES, (as_reference, as_moving), strict=True)
        ]
        self.button = QPushButton("Adopt")
        self.button.setToolTip(
            "Pair these layers by a feature called name, label or id, or else by row. "
            "They are then numbered and coloured, and follow the table and undo."
        )
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(form(self.choices))
        layout.addWidget(self.button)

    @property
    def has_offer(self) -> bool:
        layers = {choice.value for choice in self.choices} - {link.layer for link in self._view.links.values()}
        return len(layers - {None}) == 2 and all(len(layer.data) for layer in layers)

    def adopt(self) -> str:
        """Returns what was done, in words."""
        self._images.refresh()
        layers, known = [choice.layer() for choice in self.choices], [k for k in self._images.known if k]
        if len(self._view.images) < 2:
            raise InputError("Choose the two images first.")
        if layers[0] is layers[1]:
            raise InputError("Choose two different Points layers, one for each image.")
        for layer in layers:
            check_finite_rows(f"Layer '{layer.name}'", np.asarray(layer.data, float))
        to_images = [Place.of(layers[side]).into(known[side].place) for side in SIDES]
        points = [apply_affine(to_images[side], np.asarray(layers[side].data, float)).tolist() for side in SIDES]
        adoption = adopt(
            [list(map(tuple, side)) for side in points], [layer.features.to_dict("list") for layer in layers]
        )

        self._start_over(adoption.pairs)
        for side, layer in enumerate(layers):
            layer.visible, layer.mode = True, "select"
            order = self._view.viewer.layers
            order.move(order.index(layer), len(order))  # Above the images, and so above the preview.
            link = self._view.link(side, layer, owned=False)
            link.to_image = to_images[side]
            link.take(adoption.ids[side], layer.data)
        if not self._images.stated and (min(x.ndim for x in layers) == 2 or depth_is_doubtful(self._view.bench)):
            for side in SIDES:
                self._images.expect(side, known[side], guess_roles(known[side].place, known[side].shape, 2))
        self._images.touch()
        return adoption.message

    def _guess(self, guess: Callable[[Sequence[Layer]], Layer], layers: Sequence[Layer]) -> Layer:
        ours = [link.layer for link in self._view.links.values()]
        return guess([layer for layer in layers if layer not in ours] or layers)
