"""napari's reader for session files."""

from collections.abc import Callable
from pathlib import Path

import napari
import numpy as np
from napari.layers import Image, Layer

from napari_supple import io
from napari_supple._compute.core.errors import InputError
from napari_supple._gui.file_layers import LayerData, image_layer
from napari_supple._gui.layer_adapter import Place
from napari_supple._gui.workbench.images import Known
from napari_supple._gui.workbench.points_link import landmark_arguments
from napari_supple._gui.workbench.sessions import MARK, Left
from napari_supple.io.session_file import Session, SessionImage


def session_reader(path: str | list[str]) -> Callable[[str], list[LayerData]] | None:
    return _read_and_dock if isinstance(path, str) else None


def _read_and_dock(path: str) -> list[LayerData]:
    viewer = napari.current_viewer()
    layers = session_layers(Path(path), [] if viewer is None else list(viewer.layers))
    if viewer is not None:  # The dock takes the session up when the layers arrive.
        viewer.window.add_plugin_dock_widget("napari-supple", "Register with landmarks")
    return layers


def session_layers(path: Path, open_layers: list[Layer]) -> list[LayerData]:
    """The landmarks, and those of their images that are not open and can be found."""
    session = Session.read(path)
    images: list[LayerData] = []
    landmarks: list[LayerData] = []
    for side, stored in enumerate(session.images):
        place = Place.named(stored.affine, stored.units, stored.axis_labels)
        known = [Known.of(layer) for layer in open_layers if isinstance(layer, Image)]
        if not any((image.name, image.shape) == (stored.name, stored.shape) for image in known):
            images += _image(stored, place, stored.find(path.parent))
        points = [(pair.reference, pair.moving)[side] for pair in session.pairs]
        ids = [id_ for id_, point in enumerate(points) if point]
        data = np.reshape([points[id_] for id_ in ids], (-1, place.ndim))
        features = {"pair": [session.pairs[id_].name for id_ in ids]}
        left = Left(session, side, ids, data.copy(), owned=True, saved=True, path=path)
        landmarks.append(
            (data, landmark_arguments(side, place) | {"features": features, "metadata": {MARK: left}}, "points")
        )
    return images + landmarks


def _image(stored: SessionImage, place: Place, path: Path | None) -> list[LayerData]:
    """Nothing if the file no longer holds this image: the dock then asks for it."""
    if path is None:
        return []
    try:
        image = io.read_image(path)
    except (InputError, OSError):
        return []
    if image.transposed().axes.startswith("".join(stored.axis_labels)):
        image = image.transposed()
    if stored.shape not in (image.data.shape, image.data.shape[:-1]):
        return []
    data, arguments, kind = image_layer(image, path)
    kept = {name: arguments[name] for name in ("multiscale", "metadata")}
    return [(data, kept | place.arguments() | {"name": stored.name, "rgb": image.data.shape != stored.shape}, kind)]
