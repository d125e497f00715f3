"""Picking in napari's own canvas, which shows the two images in turn."""

from collections.abc import Callable
from typing import Any

import numpy as np
from napari.layers import Layer
from napari.viewer import ViewerModel
from qtpy.QtCore import QObject

from napari_supple._gui.workbench.view import Target, View, matching_zoom
from napari_supple._workflows.workbench.bench import Workbench
from napari_supple._workflows.workbench.pair import REFERENCE, SIDES, Point


class MainView(View):
    """While picking, an image that would cover the one in focus is hidden. It is shown again afterwards."""

    def __init__(
        self, parent: QObject, bench: Workbench, viewer: ViewerModel, on_failure: Callable[[BaseException], None]
    ) -> None:
        super().__init__(parent, bench, viewer, on_failure)
        self._focus: int | None = None
        self._left: dict[int, Target] = {}
        self._sought: dict[int, Point] = {}
        self._visibility: dict[Layer, bool] = {}
        viewer.mouse_drag_callbacks.append(self._route_press)
        viewer.layers.selection.events.active.connect(self._follow_active_layer)
        bench.sought.connect(self._seek)

    def refresh(self, *, picking: bool) -> None:
        focus = self.bench.focus if picking else None
        if picking:
            for side in SIDES:
                self.add_landmarks(side)
        turned = focus != self._focus and not self.bench.dragging
        if turned:
            self._turn_to(focus)
        side = self._active_side() if focus is None else focus
        if side in self._sought and not self.bench.dragging:
            self._go(side, (self._sought.pop(side), self._zoom_for(side) if turned else None))
        if not picking:
            self._sought.clear()
        self.write()

    def let_go(self, side: int) -> None:
        """Leave this side's Points layer to the user. One of our own is hidden, since its successor lies over it."""
        self._turn_to(None)
        if link := self.links.pop(side, None):
            link.release()
            link.layer.visible &= not link.owned

    def forget_views(self) -> None:
        self._turn_to(None)
        self._left.clear()

    def close(self) -> None:
        self._turn_to(None)
        self.viewer.mouse_drag_callbacks.remove(self._route_press)
        self.viewer.layers.selection.events.active.disconnect(self._follow_active_layer)
        super().close()

    def _seek(self, side: int, point: Point) -> None:
        self._sought[side] = point

    def _active_side(self) -> int:
        active = self.viewer.layers.selection.active
        return next((side for side, link in self.links.items() if link.layer is active), REFERENCE)

    def _zoom_for(self, side: int) -> float | None:
        other = self._left.get(1 - side)
        return matching_zoom(self.bench, side, other[1]) if other and other[1] else None

    def apart(self) -> bool:
        boxes = [sight.box() for side in SIDES if (sight := self.sight(side))]
        if len(boxes) < 2 or boxes[0].shape != boxes[1].shape:
            return False
        return bool((np.maximum(boxes[0][0], boxes[1][0]) >= np.minimum(boxes[0][1], boxes[1][1])).any())

    def _go(self, side: int, target: Target) -> None:
        if sight := self.sight(side):
            sight.look_at(*target, pan=not (self.apart() and sight.shows(target[0]) and sight.is_workable()))

    def _turn_to(self, focus: int | None) -> None:
        last, self._focus = self._focus, focus
        if last is not None and (sight := self.sight(last)):
            self._left[last] = sight.centre, sight.zoom
        wanted = dict(self._visibility)
        if focus is not None and not self.apart():
            for side, link in self.links.items():
                wanted |= dict.fromkeys((self.images[side], link.layer), side == focus)
        elif focus is not None:
            wanted |= dict.fromkeys((self.images[focus], self.links[focus].layer), True)
        for layer, visible in wanted.items():
            self._visibility.setdefault(layer, layer.visible)
            if layer.visible != visible:
                layer.visible = visible
        if focus is None:
            self._visibility.clear()
            for link in self.links.values() if last is not None else ():
                link.layer.mode = "select"
            return
        self.viewer.layers.selection.active = self.links[focus].layer
        self.links[focus].layer.mode = "add"
        if focus in self._left and last is not None and focus not in self._sought:
            self._go(focus, self._left[focus])
        if (sight := self.sight(focus)) and focus not in self._sought:
            geometry = self.bench.geometries[focus]
            on_a_slice = geometry and all(-0.5 < sight.centre[k] < geometry.shape[k] - 0.5 for k in sight.sliced)
            if not (sight.is_workable() and on_a_slice):
                sight.frame()

    def _follow_active_layer(self, event: Any) -> None:
        for side, link in self.links.items():
            if link.layer is event.value and self._focus not in (None, side):
                self.bench.show(focus=side)

    def _route_press(self, viewer: ViewerModel, event: Any) -> None:
        """napari gives a click to the active layer. Where both images are in view, give it to the one clicked on."""
        side = self._active_side()
        if len(self.links) < 2 or self.links[side].layer is not viewer.layers.selection.active or not self.apart():
            return
        sight, geometry = self.sight(1 - side), self.bench.geometries[1 - side]
        if sight and geometry and geometry.holds(tuple(sight.index_of(event.position))):
            mode, other = self.links[side].layer.mode, self.links[1 - side].layer
            if self._focus is not None:
                self._focus = 1 - side
                self.bench.show(focus=1 - side)
            viewer.layers.selection.active, other.mode = other, mode
