"""The Apply tab."""

from collections.abc import Callable, Sequence

from magicgui.widgets import ComboBox
from napari.layers import Image, Labels, Layer
from napari.viewer import ViewerModel
from qtpy.QtWidgets import QVBoxLayout, QWidget

from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.registration.result import Registration
from napari_supple._compute.resampling.warp import ORDERS
from napari_supple._gui.dock import form, text_label
from napari_supple._gui.layer_adapter import levels_of
from napari_supple._gui.layer_choice import LayerChoice
from napari_supple._gui.result_layers import show_result
from napari_supple._gui.roles import RolesEditor
from napari_supple._gui.workbench.images import Images
from napari_supple._gui.workbench.layer_warps import WARPABLE, Route, Warped, layer_warp
from napari_supple._workflows.workbench.bench import Workbench
from napari_supple._workflows.workbench.geometry import space_axes
from napari_supple._workflows.workbench.guidance import FLAT_ADVICE, depth_is_doubtful
from napari_supple._workflows.workbench.pair import MOVING, REFERENCE

Applied = tuple[Registration, Warped]


class ApplyPanel(QWidget):
    def __init__(self, viewer: ViewerModel, bench: Workbench, images: Images) -> None:
        super().__init__()
        self._viewer, self._bench, self._images = viewer, bench, images
        self.direction = ComboBox(
            choices=[("moving onto reference", MOVING), ("reference onto moving", REFERENCE)],
            label="Direction",
            tooltip="The image that the layer lies on now, and the one that it is to lie on.",
        )
        self.layer = LayerChoice(
            viewer, WARPABLE, self._own_image, nullable=True, label="Layer", tooltip="Image, Labels, Points or Shapes."
        )
        self.interpolation = ComboBox(
            choices=list(ORDERS.items()),
            value=1,
            label="Interpolation",
            tooltip="For Image layers and the preview. Labels always use nearest.",
        )
        self.roles = RolesEditor()
        rows = form([self.direction, self.layer, self.interpolation])
        rows.layout().addRow("Its axes", self.roles)  # type: ignore[union-attr]
        hint = text_label()
        hint.setText("The result is a new layer on the other image's pixels, with all time points and channels.")
        layout = QVBoxLayout(self)
        for widget in (rows, hint):
            layout.addWidget(widget)
        layout.addStretch(1)
        self._guessed_for: object = None
        self.layer.changed.connect(self._follow_layer)
        self.direction.changed.connect(self._follow_direction)
        self.interpolation.changed.connect(self._announce)
        images.changed.connect(self._follow_images)

    def prepare(self) -> tuple[Callable[[Progress], Applied], Callable[[Applied], Layer]]:
        """The work, and what shows its result."""
        bench, source, layer = self._bench, self.direction.value, self.layer.layer()
        if (problem := bench.problem()) is None:
            raise InputError("There is no pair to fit yet. Press Pick, or adopt two Points layers.")
        if depth_is_doubtful(bench) and not self._images.stated:
            raise InputError(FLAT_ADVICE)
        target, onto = bench.images[1 - source], self._images.choices[1 - source].value
        grids = (
            [*map(target.level_grid, range(len(target.levels)))] if target else [problem.geometries[1 - source].grid]
        )
        unit, spaces = problem.geometries[source].grid.unit, self._images.space
        route = Route(spaces(source), unit, spaces(1 - source), grids, to_reference=source == MOVING)
        warp = layer_warp(layer, space_axes(self.roles.roles), route, self.interpolation.value)
        known = bench.solution if bench.solution and bench.solution.problem == problem else None
        above = [choice.value for choice in self._images.choices] if isinstance(layer, Image) else []

        def work(progress: Progress) -> Applied:
            registration = (known or problem.solve(progress)).registration
            return registration, warp(registration.transform, progress)

        def show(result: Applied) -> Layer:
            registration, (data, arguments) = result
            warped = type(layer)(data, metadata={"registration": registration}, **arguments)
            if isinstance(layer, Labels):
                warped.contour = layer.contour
            return show_result(self._viewer, warped, [layer, onto], above=above)

        return work, show

    def _own_image(self, _: Sequence[Layer]) -> Layer | None:
        return self._images.choices[self.direction.value].value

    def _follow_direction(self) -> None:
        """Each image goes one way only, so it follows the direction."""
        if self.layer.value in [choice.value for choice in self._images.choices]:
            self.layer.unsettle()
        self._follow_images()

    def _follow_images(self) -> None:
        self.layer.refresh()
        self._follow_layer()

    def _follow_layer(self) -> None:
        layer = self.layer.value
        images = [choice.value for choice in self._images.choices]
        if layer is not None and layer in images and layer is not images[self.direction.value]:
            self.direction.value = 1 - self.direction.value
        image_roles = self._images.editors[self.direction.value].roles
        if (layer, image_roles) != self._guessed_for:
            self._guessed_for = layer, image_roles
            self.roles.set_roles(*_roles_on(layer, image_roles) if layer is not None else ((),))
        self._bench.restyled.emit()

    def _announce(self) -> None:
        self._bench.set_options()


def _roles_on(layer: Layer, image_roles: tuple[str, ...]) -> tuple[tuple[str, ...], tuple[int, ...]]:
    """The image's, lined up by the last axes as napari does. A layer with space alone is all space."""
    shape = levels_of(layer)[0].shape if isinstance(layer, Image | Labels) else ()
    if layer.ndim == image_roles.count("space"):
        return ("space",) * layer.ndim, shape
    return (("time",) * layer.ndim + image_roles)[-layer.ndim :], shape
