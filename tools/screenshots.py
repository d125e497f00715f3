"""Remake the manual's pictures from the generated samples. Needs a display of at least 1366x768."""

from pathlib import Path

import napari
from qtpy.QtTest import QTest

from napari_supple._gui.launch import open_demo

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"

for sample in ("sections", "heart"):
    viewer = napari.Viewer()
    viewer.window.resize(1366, 745)
    widget = open_demo(viewer, sample)
    widget.run()
    while widget.job.busy:
        QTest.qWait(50)
    if sample == "sections":
        viewer.layers["moving section warped"].opacity = 0.5
    QTest.qWait(300)
    viewer.fit_to_view()
    QTest.qWait(300)
    viewer.window.screenshot(str(IMAGES / f"{sample}.png"), flash=False)
    viewer.close()
