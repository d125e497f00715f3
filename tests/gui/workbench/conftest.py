import numpy as np
import pytest

from napari_supple._gui.launch import open_demo
from napari_supple._gui.workbench.widget import RegisterWidget
from tests.mouse import User


@pytest.fixture
def start(viewer):
    """Docks a workbench, by either route, and gives its user. All are closed afterwards."""
    docks = []

    def start(sample=None):
        viewer.window.resize(1366, 745)
        if sample:
            docks.append(open_demo(viewer, sample))
        else:
            docks.append(RegisterWidget(viewer))
            viewer.window.add_dock_widget(docks[-1])
        return User(docks[-1])

    yield start
    for dock in docks:
        dock.shut()


@pytest.fixture
def adopted(viewer, start):
    def adopted(reference, moving, reference_points, moving_points, first=None, second=None):
        for name, image, points, place in (
            ("a", reference, reference_points, first),
            ("b", moving, moving_points, second),
        ):
            viewer.add_image(image, name=name, **place or {})
            viewer.add_points(np.array(points), name=f"{name} clicks", **place or {})
        user = start()
        user.press(user.dock.adoption.button)
        return user

    return adopted


@pytest.fixture
def image(rng):
    return rng.integers(1, 255, (40, 50), np.uint8)


@pytest.fixture
def spots(rng):
    return rng.uniform(5, 30, (8, 2))


@pytest.fixture
def shifted(adopted, image, spots):
    """The moving image is the reference, 2 pixels down and 3 to the right."""
    return adopted(image, np.roll(image, (2, 3), (0, 1)), spots, spots + np.array([2, 3]))
