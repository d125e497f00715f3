"""The "Register with landmarks" dock."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from magicgui.widgets import CheckBox, ComboBox
from napari.layers import Image, Layer, Points
from napari.viewer import Viewer
from superqt import QCollapsible

from napari_supple._compute.core.errors import InputError
from napari_supple._compute.registration.settings import CRITERIA, MODELS
from napari_supple._compute.resampling.warp import ORDERS
from napari_supple._gui.dock import Dock, form
from napari_supple._gui.landmark_input import LandmarkInput, read_landmark_input
from napari_supple._gui.layer_adapter import Place
from napari_supple._gui.layer_choice import LayerChoice, as_moving, as_reference
from napari_supple._gui.plots import ScorePlot
from napari_supple._gui.result_layers import Source, show_result
from napari_supple._workflows.register_images import RegisteredPair, register_images
from napari_supple._workflows.summaries import describe_registration, describe_spacing, score_curve

_STALE = "The layers or landmarks have changed since this result. Press Register again."


@dataclass(frozen=True, eq=False)
class _Run:
    """The layers as they were when Register was pressed."""

    layers: list[Layer]
    input: LandmarkInput
    reference_place: Place
    moving: Source


class RegisterWidget(Dock):
    """Takes two Image and two Points layers; gives the warped image, its error and the search for its smoothness."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer, "Register")
        choice = partial(LayerChoice, napari_viewer)
        self.reference_image = choice(Image, as_reference, label="Reference image", tooltip="Stays still.")
        self.reference_points = choice(
            Points, as_reference, label="Reference points", tooltip="Landmarks on the reference image."
        )
        self.moving_image = choice(Image, as_moving, label="Moving image", tooltip="Is warped onto the reference.")
        self.moving_points = choice(
            Points,
            as_moving,
            label="Moving points",
            tooltip="The same landmarks on the moving image, in the same order.",
        )
        self.space = ComboBox(
            choices=[("from the points", 0), ("2D", 2), ("3D", 3)],
            label="Space",
            tooltip="How many of the last axes are space. Those before are time or channels, all warped alike.",
        )
        self.model = ComboBox(choices=MODELS, label="Model", tooltip="ffd is an affine map plus a smooth B-spline.")
        self.criterion = ComboBox(
            choices=CRITERIA, label="Criterion", tooltip="What the smoothness is chosen to minimise."
        )
        self.interpolation = ComboBox(
            choices=list(ORDERS.items()),
            value=1,
            label="Interpolation",
            tooltip="Use nearest for labels and masks.",
        )
        self.robust = CheckBox(value=True, text="Leave out suspect pairs", tooltip="Suspects are marked either way.")
        self.plot = ScorePlot()
        self.result: RegisteredPair | None = None
        self._shown: _Run | None = None

        choices = [self.reference_image, self.reference_points, self.moving_image, self.moving_points]
        for layer_choice in choices:
            layer_choice.changed.connect(self._summarise)
        self.advanced = QCollapsible("Advanced")
        self.advanced.layout().setContentsMargins(0, 0, 0, 0)  # type: ignore[union-attr]
        self.advanced.addWidget(form([self.model, self.criterion, self.interpolation, self.robust]))
        self.arrange([form([*choices, self.space]), self.advanced], choices, [self.plot])
        self.say(
            "Choose the layers and press Register.",
            "The two Points layers hold the same landmarks in the same order.",
        )

    def start(self) -> None:
        layers = [choice.layer() for choice in self._choices]
        reference, _, moving, _ = layers
        given = self._read(layers, self.space.value or None)
        run = _Run(layers, given, Place.of(reference), Source.of(moving))
        work = partial(
            register_images,
            given.reference,
            given.moving,
            given.points,
            order=self.interpolation.value,
            model=self.model.value,
            criterion=self.criterion.value,
            robust=self.robust.value,
        )
        self.job.start(work, partial(self._show, run))

    @staticmethod
    def _read(layers: list[Layer], ndim: int | None) -> LandmarkInput:
        return read_landmark_input((layers[0], layers[1]), (layers[2], layers[3]), ndim)

    def _show(self, run: _Run, result: RegisteredPair) -> None:
        levels, ndim = result.warped.levels, result.warped.grid.ndim
        warped = Image(
            list(levels) if len(levels) > 1 else levels[0],
            multiscale=len(levels) > 1,
            name=f"{run.moving.name} warped",
            metadata={"registration": result.registration},
            **run.moving.place.with_space_of(run.reference_place, ndim).arguments(),
            **run.moving.display,
        )
        show_result(self.viewer, warped, run.layers, above=run.layers[::2])
        self._mark_suspects(run, result)
        self.result, self._shown = result, run
        self.plot.show_curve(score_curve(result.registration))
        for layer in run.layers:
            # Unlike `data`, this also fires on paste and on moving a layer.
            layer.events.set_data.connect(self._summarise)
        self._summarise()

    def _mark_suspects(self, run: _Run, result: RegisteredPair) -> None:
        """Rings on the reference image, so that the user's own Points layers are left alone."""
        registration, grid, name = result.registration, result.warped.grid, f"{run.moving.name} suspects"
        rows = np.flatnonzero(registration.suspects)
        rings = Points(
            grid.to_index(registration.reference_points[rows]),
            name=name,
            features={"pair": rows, "held_out_error": registration.held_out_errors[rows]},
            size=max(grid.shape) / 20,
            face_color="transparent",
            border_color="red",
            border_width=0.12,
            text={"string": "{pair}", "color": "red", "size": 13, "anchor": "upper_right"},
            **run.reference_place.space(grid.ndim).arguments(),
        )
        show_result(self.viewer, rings, run.layers)

    def _summarise(self, _: object = None) -> None:
        if self._shown is None or self.result is None:
            return
        given = self._shown.input
        headline, *details = describe_registration(self.result.registration)
        spacings = (describe_spacing(image.grid) for image in (given.reference, given.moving))
        spacing = "Pixels: reference {}; moving {}.".format(*spacings)
        try:
            chosen = [choice.value for choice in self._choices]
            current = chosen == self._shown.layers and self._read(chosen, given.reference.grid.ndim).same_as(given)
        except InputError:
            current = False
        self.say(*([] if current else [_STALE]), headline, *details, *given.notes, spacing)
