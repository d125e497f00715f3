"""Choosing the two images, and following them when they are moved, recalibrated, replaced or removed."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from napari.layers import Image, Layer
from psygnal import Signal

from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.core.errors import InputError
from napari_supple._gui.file_layers import file_of
from napari_supple._gui.layer_adapter import PLACEMENT, Place, levels_of, read_image
from napari_supple._gui.layer_choice import LayerChoice, as_moving, as_reference
from napari_supple._gui.roles import RolesEditor, guess_roles
from napari_supple._gui.workbench.main_view import MainView
from napari_supple._workflows.summaries import describe_spacing
from napari_supple._workflows.workbench.geometry import Geometry, space_axes
from napari_supple._workflows.workbench.pair import MOVING, REFERENCE, SIDE_NAMES, SIDES

_DISPLAY = "contrast_limits", "gamma", "colormap"


@dataclass(frozen=True, eq=False)
class Known:
    """An image as it last was. It outlives its layer."""

    name: str
    shape: tuple[int, ...]
    place: Place
    path: str | None

    @classmethod
    def of(cls, layer: Image) -> "Known":
        return cls(layer.name, tuple(levels_of(layer)[0].shape[: layer.ndim]), Place.of(layer), file_of(layer))


class Images:
    """Keeps the workbench's images, and the place of its Points layers on them, equal to the viewer's."""

    changed = Signal()
    restyled = Signal()

    def __init__(self, view: MainView) -> None:
        self._view, self._bench = view, view.bench
        self.choices = [
            LayerChoice(view.viewer, Image, guess, nullable=True, label=label, tooltip=tip)
            for guess, label, tip in (
                (as_reference, "Reference", "Stays still."),
                (
                    lambda layers: as_moving(layers) if len(layers) > 1 else None,
                    "Moving",
                    "Is warped onto the reference.",
                ),
            )
        ]
        self.editors = [RolesEditor() for _ in SIDES]
        self.known: list[Known | None] = [None, None]
        self.problem = ""
        self._stated = [False, False]
        self._watched: list[Layer] = []
        self._stale = True
        for side in SIDES:
            self.choices[side].changed.connect(self.touch)
            self.editors[side].edited.connect(partial(self._state, side))

    @property
    def stated(self) -> bool:
        """Whether the user has said which axes are space."""
        return any(self._stated)

    def settle(self) -> None:
        for choice in self.choices:
            choice.settle()

    def touch(self, _: object = None) -> None:
        self._stale = True
        self.restyled.emit()

    def expect(self, side: int, known: Known, roles: tuple[str, ...]) -> None:
        """Take this for the last image, as when a session is opened."""
        self.known[side], self._stated[side] = known, True
        self.editors[side].set_roles(roles, known.shape)
        self.touch()

    def spacing(self) -> str:
        geometries = zip(SIDE_NAMES, self._bench.geometries, strict=True)
        parts = [f"{name} {g.grid.ndim}D, {describe_spacing(g.grid)}" for name, g in geometries if g]
        return f"Spacing: {'; '.join(parts)}." if parts else ""

    def space(self, side: int) -> Place:
        known, geometry = self.known[side], self._bench.geometries[side]
        if not (known and geometry):
            raise InputError(f"Choose the {SIDE_NAMES[side]} image first.")
        return known.place.only(geometry.axes)

    def refresh(self) -> None:
        if not self._stale:
            return
        self._stale, self.problem = False, ""
        layers = [choice.value for choice in self.choices]
        if layers[REFERENCE] is not None and layers[REFERENCE] is layers[MOVING]:
            self.problem, layers[MOVING] = "Choose two different images.", None
        if layers != [self._view.images.get(side) for side in SIDES]:
            self._view.forget_views()
        before = list(self.known)
        self.known = [Known.of(layer) if layer is not None else old for layer, old in zip(layers, before, strict=True)]
        self._guess_roles(before)
        for side in SIDES:
            self._hand_over(side, layers[side], before[side])
        self._watch(
            [*self._view.images.values(), *(link.layer for link in self._view.links.values() if not link.owned)]
        )
        self.changed.emit()

    def close(self) -> None:
        self._watch([])

    def _state(self, side: int) -> None:
        """An image with as many axes follows, since both need as many of space."""
        self._stated[side], other = True, self.known[1 - side]
        if other and len(other.shape) == len(self.editors[side].roles) and not self._stated[1 - side]:
            self.editors[1 - side].set_roles(self.editors[side].roles, other.shape)
        self.touch()

    def _guess_roles(self, before: list[Known | None]) -> None:
        for side, (old, new) in enumerate(zip(before, self.known, strict=True)):
            self._stated[side] &= bool(old and new and old.shape == new.shape)
        counts = [
            (editor.roles if stated else guess_roles(known.place, known.shape)).count("space")
            for known, editor, stated in zip(self.known, self.editors, self._stated, strict=True)
            if known
        ]
        for known, editor, stated in zip(self.known, self.editors, self._stated, strict=True):
            if known and not stated:
                editor.set_roles(guess_roles(known.place, known.shape, max(2, min(counts))), known.shape)

    def _hand_over(self, side: int, layer: Image | None, before: Known | None) -> None:
        known, roles, geometry, image = self.known[side], self.editors[side].roles, None, None
        self._view.images.pop(side, None)
        if known is None:
            return
        reference = self._bench.geometries[REFERENCE]
        unit = reference.grid.unit if side == MOVING and reference else None
        try:
            if roles.count("space") not in (2, 3):
                raise InputError(f"Under Axes, 2 or 3 axes of the {SIDE_NAMES[side]} image must be space.")
            if layer is not None:
                image, self._view.images[side] = read_image(layer, space_axes(roles), unit), layer
            geometry = Geometry(known.shape, roles, known.place.grid(known.shape, space_axes(roles), unit))
        except InputError as error:
            self.problem = str(error)
        self._bench.set_image(side, geometry, image, self._carry(side, before, known))

    def _carry(self, side: int, before: Known | None, known: Known) -> Floats | None:
        """Our own points stay on their pixels, if the image keeps its shape. The user's stay where they are drawn."""
        link = self._view.links.get(side)
        if link and not link.owned:
            old, link.to_image = link.to_image, Place.of(link.layer).into(known.place)
            if old.shape == link.to_image.shape and np.allclose(old, link.to_image, 1e-9, 1e-9):
                return None
            return np.asarray(link.to_image @ np.linalg.pinv(old))
        if before is None or before.shape == known.shape:
            return None
        if link and link.layer.ndim != len(known.shape):
            self._view.let_go(side)
        return before.place.into(known.place)

    def _watch(self, layers: list[Layer]) -> None:
        for group, verb in ((self._watched, "disconnect"), (layers, "connect")):
            for layer in group:
                is_image = isinstance(layer, Image)
                for name in (*PLACEMENT, *("data", "name") * is_image):
                    getattr(layer.events[name], verb)(self.touch)
                for name in _DISPLAY * is_image:
                    getattr(layer.events[name], verb)(self._restyle)
        self._watched = layers

    def _restyle(self, _: object = None) -> None:
        self.restyled.emit()
