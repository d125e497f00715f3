"""Remakes docs/images/denoising.png from generated data."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import ndimage

from napari_supple import data
from napari_supple._compute.denoising.denoise import denoise_stack

FRAME, REGION = 70, np.s_[:, 52:56, 43:47]


def main():
    clean = data.heart(n_frames=120).clean
    noise = ndimage.gaussian_filter(np.random.default_rng(0).standard_normal(clean.shape), (0, 0.7, 0.7))
    noisy = clean + noise / noise.std() * 7 * np.sqrt(clean)
    denoised = denoise_stack(noisy)

    figure = Figure((10, 4.6), layout="constrained")
    panels = figure.subplot_mosaic("abcd;eeee", height_ratios=(3, 2))
    pictures = {"Before": noisy, "After": denoised, "Removed": noisy - denoised + 1200, "Truth": clean}
    for key, (title, stack) in zip("abcd", pictures.items(), strict=True):
        panels[key].imshow(stack[FRAME], cmap="gray", vmin=300, vmax=2100)
        panels[key].set_title(title)
        panels[key].set_axis_off()
    for title, style in (
        ("Before", {"color": "0.7"}),
        ("After", {"color": "C0"}),
        ("Truth", {"color": "k", "ls": ":"}),
    ):
        panels["e"].plot(pictures[title][REGION].mean(axis=(1, 2)), label=title, **style)
    panels["e"].set(xlabel="Frame", ylabel="Mean of 4 x 4 pixels")
    panels["e"].legend(loc="center left", bbox_to_anchor=(1, 0.5))
    figure.savefig(Path(__file__).parents[1] / "docs" / "images" / "denoising.png", dpi=90)


if __name__ == "__main__":
    main()
