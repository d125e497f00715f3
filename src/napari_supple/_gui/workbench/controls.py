"""The workbench's commands and their buttons."""

from collections.abc import Callable
from functools import partial

from magicgui.widgets import ComboBox
from qtpy.QtWidgets import QPushButton, QWidget

from napari_supple._gui.workbench.actions import button_for, command
from napari_supple._workflows.workbench.bench import Workbench
from napari_supple._workflows.workbench.composite import MODES
from napari_supple._workflows.workbench.guidance import obstacle


class Controls:
    """`buttons` holds the button of each action that has one."""

    def __init__(self, owner: QWidget, bench: Workbench, **run: Callable[[], object]) -> None:
        """`run` names what Pick, Side by side, Suggest and Save do."""
        self._bench, add = bench, partial(command, owner)
        self.pick = add("Pick", "L", "Place landmarks, on each image in turn. Off, points can be dragged.", run["pick"])
        self.undo = add("Undo", "Ctrl+Z", "Take back the last change to the pairs.", partial(bench.step, -1))
        self.redo = add("Redo", "Ctrl+Shift+Z", "Make that change again.", partial(bench.step, 1))
        self.two_views = add("Side by side", "B", "Give each image a canvas of its own.", run["two_views"])
        self.switch = add("Switch", "W", "Go to the other image.", lambda: bench.show(focus=1 - bench.focus))
        self.suggest = add("Suggest", "N", "Show where one more pair would help most.", run["suggest"])
        self.delete = add("Delete", "", "Delete the selected pairs.", lambda: bench.delete(bench.selected))
        self.pick.setCheckable(True)
        self.two_views.setCheckable(True)
        self.buttons = {action: button_for(action) for action in owner.actions()}
        add("Accept", "Enter", "Accept the ring.", bench.accept)
        add("Preview", "O", "The next kind of preview.", self._next_preview_mode)
        add("Save", "Ctrl+Alt+S", "Save the session.", run["save"])

        self.preview_mode = ComboBox(
            choices=MODES,
            label="Preview (O)",
            tooltip="An overlay shows the reference in magenta and the warped image in green.",
        )
        self.file, self.adopt = QPushButton("File"), QPushButton("Adopt…")
        self.file.setToolTip("Sessions, and other programs' landmarks and transforms. Ctrl+Alt+S saves.")
        self.adopt.setCheckable(True)
        self.adopt.setToolTip("Use Points layers that you already have.")
        self._paused_mode = ""

    def pause_preview_while_picking(self) -> None:
        """An overlay would hide what is to be clicked. The user may still switch it on."""
        if self._bench.picking and not self._paused_mode:
            self._paused_mode, self.preview_mode.value = self.preview_mode.value, "off"
        elif self._paused_mode and not self._bench.picking:
            if self.preview_mode.value == "off":
                self.preview_mode.value = self._paused_mode
            self._paused_mode = ""

    def stop_preview(self) -> None:
        self.preview_mode.value = self._paused_mode = "off"

    def refresh(self, *, two_views: bool) -> None:
        bench, ready = self._bench, obstacle(self._bench) is None
        for action, enabled in (
            (self.pick, ready),
            (self.two_views, ready),
            (self.switch, bench.picking),
            (self.undo, bench.history.can_step(-1)),
            (self.redo, bench.history.can_step(1)),
            (self.suggest, ready and bench.solution is not None),
            (self.delete, not set(bench.selected).isdisjoint(pair.id for pair in bench.pairs)),
        ):
            action.setEnabled(enabled)
        self.pick.setChecked(bench.picking)
        self.two_views.setChecked(two_views)

    def _next_preview_mode(self) -> None:
        self.preview_mode.value = MODES[(MODES.index(self.preview_mode.value) + 1) % len(MODES)]
