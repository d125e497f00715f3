"""Saving the workbench, and taking saved or interrupted work up again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from napari.layers import Image, Points
from qtpy.QtCore import QObject, QTimer

from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.core.errors import InputError
from napari_supple._gui.layer_adapter import Place
from napari_supple._gui.workbench.apply_panel import ApplyPanel
from napari_supple._gui.workbench.images import Images, Known
from napari_supple._gui.workbench.main_view import MainView
from napari_supple._gui.workbench.options_panel import OptionsPanel
from napari_supple._workflows.workbench.autosave import Autosave, folder
from napari_supple._workflows.workbench.pair import SIDES, Pair
from napari_supple.io.session_file import Session, SessionImage, SessionPair

MARK = "supple_session"
_AUTOSAVE_MILLISECONDS = 300


@dataclass(frozen=True, eq=False)
class Left:
    """Work left in a Points layer's metadata, by the reader or a closed dock. `ids` are rows of the session's pairs."""

    session: Session
    side: int
    ids: list[int]
    data: Floats
    owned: bool
    saved: bool
    path: Path | None
    to_image: Floats | None = None


class Sessions(QObject):
    def __init__(
        self,
        parent: QObject,
        view: MainView,
        images: Images,
        panels: tuple[ApplyPanel, OptionsPanel],
        on_failure: Callable[[BaseException], None],
    ) -> None:
        super().__init__(parent)
        self._view, self._bench, self._images, self._on_failure = view, view.bench, images, on_failure
        self._apply, self._options = panels
        self.autosave = Autosave()
        self.path: Path | None = None
        self._kept: Session | None = None
        self._saved: Session | None = None
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self.keep)
        self._bench.changed.connect(self._keep_soon)

    def session(self) -> Session | None:
        known, geometries = self._images.known, self._bench.geometries
        images = [
            _stored(image, geometry.roles)
            for image, geometry in zip(known, geometries, strict=True)
            if image and geometry
        ]
        if len(images) < 2:
            return None
        pairs = tuple(
            SessionPair(
                name=p.name,
                reference=p.points[0],
                moving=p.points[1],
                active=p.active,
                pinned=p.pinned,
                automatic=p.automatic,
            )
            for p in self._bench.pairs
        )
        region = self._options.region.value
        return Session(
            reference=images[0],
            moving=images[1],
            pairs=pairs,
            options=self._bench.options,
            order=self._apply.interpolation.value,
            region=None if region is None else region.name,
        )

    def save(self, path: Path) -> None:
        if (session := self.session()) is None:
            raise InputError("Choose the two images first.")
        reference, moving = (image.seen_from(path.resolve().parent) for image in session.images)
        session.model_copy(update={"reference": reference, "moving": moving}).write(path)
        self.path, self._saved, self._kept = path, session, None
        self.autosave.discard()

    def keep(self) -> None:
        """Autosave now. A failure of the last one is reported."""
        self._timer.stop()
        if (last := self.autosave.last) and last.done() and (error := last.exception()):
            self._kept = None
            self._on_failure(InputError(f"Autosave failed, so save your work yourself: {error}"))
        session = self.session()
        if session and session.pairs and session not in (self._kept, self._saved):
            self.autosave.keep(session)
            self._kept = session

    def start_over(self, pairs: Sequence[Pair] = ()) -> None:
        """The work so far stays in its layers and its autosave."""
        self.keep()
        self.autosave.start_over()
        self.path = self._kept = self._saved = None
        for side in SIDES:
            self._view.let_go(side)
        self._bench.start_over(pairs)
        self._bench.set_options(regularization=None)

    def resume(self) -> None:
        """Take up the topmost session that is left in the viewer's layers, if there is one."""
        marked = [layer for layer in self._view.viewer.layers if isinstance(layer, Points) and MARK in layer.metadata]
        if not marked:
            return
        last: Left = marked[-1].metadata[MARK]
        session = last.session
        self.start_over(
            [
                Pair(id_, pair.name, (pair.reference, pair.moving), pair.active, pair.pinned, pair.automatic)
                for id_, pair in enumerate(session.pairs)
            ]
        )
        self._choose_layers(session)
        self._bench.set_options(**dict(session.options))
        self._apply.interpolation.value = session.order
        for layer in marked:
            if (left := layer.metadata.pop(MARK)).session is session and left.side not in self._view.links:
                link = self._view.link(left.side, layer, owned=left.owned)
                link.to_image = link.to_image if left.to_image is None else left.to_image
                link.take(left.ids, left.data)
        self._images.refresh()
        if last.path and last.path.parent == folder():
            self.autosave.path = last.path
        elif last.saved:
            self.path, self._saved = last.path, self.session()

    def close(self) -> None:
        """Leave the work in the layers, for the next dock."""
        self.keep()
        self._bench.changed.disconnect(self._keep_soon)
        self.autosave.close()
        if (session := self.session()) and session.pairs:
            rows, saved = {pair.id: row for row, pair in enumerate(self._bench.pairs)}, session == self._saved
            for side, link in self._view.links.items():
                link.write(proposals=False)
                ids, path = [rows[id_] for id_ in link.ids], self.path if saved else self.autosave.path
                data = link.layer.data.copy()
                link.layer.metadata[MARK] = Left(session, side, ids, data, link.owned, saved, path, link.to_image)

    def _choose_layers(self, session: Session) -> None:
        layers = self._view.viewer.layers
        for side, stored in enumerate(session.images):
            place = Place.named(stored.affine, stored.units, stored.axis_labels)
            alike = [x for x in layers if isinstance(x, Image) and Known.of(x).shape == stored.shape]
            self._images.expect(side, Known(stored.name, stored.shape, place, stored.path), stored.roles)
            self._images.choices[side].value = next((layer for layer in alike if layer.name == stored.name), None)
        self._images.settle()
        self._options.region.value = next(
            (x for x in self._options.region.choices if x and x.name == session.region), None
        )

    def _keep_soon(self) -> None:
        if not self._timer.isActive():
            self._timer.start(_AUTOSAVE_MILLISECONDS)


def _stored(image: Known, roles: tuple[str, ...]) -> SessionImage:
    place = image.place
    return SessionImage(
        name=image.name,
        shape=image.shape,
        roles=roles,  # type: ignore[arg-type]
        affine=place.affine.tolist(),
        units=tuple(f"{unit:D}" for unit in place.units),
        axis_labels=place.axis_labels,
        path=image.path and str(Path(image.path).absolute()),
    )
