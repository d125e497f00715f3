"""MITK point sets: XML, in LPS millimetres."""

from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from napari_supple._compute.core.grid import Grid
from napari_supple.io.points.sets import Points, check_placed, from_xyz, to_xyz


def parse(text: str) -> Points:
    if "<!ENTITY" in text:
        raise ValueError("it defines XML entities, which no point set does")
    every = ElementTree.fromstring(text.lstrip()).findall(".//{*}time_series")
    filled = [series for series in every if series.find("{*}point") is not None]
    if not filled:
        raise ValueError("it holds no MITK points")
    # The file has world positions. Its Geometry3D says only how MITK holds them in memory.
    rows = [[point.findtext(f"{{*}}{axis}", "") for axis in "xyz"] for point in filled[0].findall("{*}point")]
    notes = (f"The file has points for {len(filled)} times. Only the first are read.",) * (len(filled) > 1)
    return replace(from_xyz(np.array(rows, float), (), "world", "mm"), notes=notes)


def write(path: Path, points: Points, grid: Grid | None) -> None:
    check_placed(points, "An MITK point set")
    root = ElementTree.Element("point_set_file")
    ElementTree.SubElement(root, "file_version").text = "0.1"
    series = ElementTree.SubElement(ElementTree.SubElement(root, "point_set"), "time_series")
    ElementTree.SubElement(series, "time_series_id").text = "0"
    for number, xyz in enumerate(to_xyz(points, grid, medical=True).tolist()):
        point = ElementTree.SubElement(series, "point")
        for tag, value in zip(("id", "specification", *"xyz"), (number, 0, *xyz), strict=True):
            ElementTree.SubElement(point, tag).text = repr(value)
    ElementTree.indent(root)
    ElementTree.ElementTree(root).write(path, "UTF-8", xml_declaration=True)
