"""The HTML report of `supple register`."""

import math
from pathlib import Path

from napari_supple._compute.core.progress import Progress
from napari_supple._workflows import figures
from napari_supple._workflows.jobs.fitting import Fit
from napari_supple._workflows.jobs.outcome import Outcome
from napari_supple._workflows.jobs.page import Page
from napari_supple._workflows.jobs.pairs import Start
from napari_supple._workflows.jobs.settings import Register
from napari_supple._workflows.summaries import rounded, score_curve


def write_registration_report(
    path: Path, job: Register, outcome: Outcome, start: Start, found: Fit, progress: Progress
) -> None:
    registration, names, unit = found.registration, [pair.name for pair in found.used], outcome.facts["unit"]
    page = Page("Registration", outcome)
    reference, moving = (side.image for side in start.sides) if start.sides else (None, None)
    if reference and moving:
        where = " Volumes are cut through their middle along each axis." * (reference.grid.ndim == 3)
        page.figure(
            figures.images_figure(reference, moving, registration, names, progress),
            f"Suspect pairs are red. In the overlay the reference is magenta and the warped image green.{where}",
        )
    page.figure(
        figures.fit_figure(registration, names, score_curve(found.searched), unit),
        "The held-out error of a pair is how far its moving point lies from where the other pairs put it.",
    )
    clicked = [row for row, pair in enumerate(found.used) if not pair.automatic]
    points, errors = (registration.reference_points, registration.moving_points), registration.held_out_errors
    rows = [
        (
            names[row],
            *(", ".join(f"{value:.6g}" for value in side[row]) for side in points),
            "unknown" if math.isnan(errors[row]) else rounded(errors[row]),
            f"{registration.weights[row]:.2f}",
            ", ".join(["suspect"] * bool(registration.suspects[row]) + ["pinned"] * found.used[row].pinned),
        )
        for row in sorted(clicked, key=lambda row: -errors[row])
    ]
    if rows:
        axes = ", ".join("zyx"[-registration.transform.ndim :])
        headings = "Pair", f"Reference ({axes})", f"Moving ({axes})", f"Held-out error ({unit})", "Weight", ""
        page.table("Pairs, worst first", headings, rows)
    page.write(path, job)
