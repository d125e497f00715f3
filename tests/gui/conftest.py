import pytest
from qtpy.QtCore import Qt


@pytest.fixture
def viewer(make_napari_viewer, npe2pm):
    npe2pm.register("napari-supple")
    return make_napari_viewer(show=True)


@pytest.fixture
def press(qtbot):
    """Click a dock's run button and wait for the job."""

    def run(widget, *, wait=True):
        qtbot.mouseClick(widget.job.run_button.native, Qt.MouseButton.LeftButton)
        if wait:
            qtbot.waitUntil(lambda: not widget.job.busy, timeout=120_000)
        return f"{widget.headline.text()} {widget.details.text()}"

    return run
