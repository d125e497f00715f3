"""Clean stacks that span 0 to 1, and the noise that is added to them."""

import numpy as np
import tifffile
from scipy import ndimage
from skimage import data as pictures

from benchmarks import real_data
from napari_supple import data


def calcium(name):
    return tifffile.imread(real_data.ROOT / "calcium-caiman" / f"{name}.tif").astype(np.float32)


def _spanning_one(stack):
    low, high = np.percentile(stack, [0.02, 99.98])
    return ((stack - low) / (high - low)).astype(np.float32)


def recordings(*, design=False):
    """Real stacks. The design was chosen on one set of crops and is reported on others, which share no frame."""
    echo, snail = real_data.movie("echo-cine"), real_data.movie("snail-embryo-heart")
    endoscope, two_photon = calcium("endoscope_1p_first500"), calcium("demoMovie_2p")
    if design:
        crops = {"echo": echo[:56, 150:246, 110:206], "snail": snail[:96, 48:144, 48:144]}
        crops["endoscope"] = endoscope[:96, :96, :96]
    else:
        crops = {"echo": echo[56:, 190:286, 140:236], "snail": snail[300:420, 70:166, 30:126]}
        crops["endoscope"] = endoscope[300:420, 32:, 32:]
        # The recording is mostly noise, so it is no truth until its frames are binned.
        crops["two-photon, binned by 16"] = two_photon.reshape(-1, 16, 60, 80).mean(axis=1)
        crops["lung CT slices"] = next(real_data.lung_ct())[0][30:94, 30:126, 10:106]
    return {name: _spanning_one(crop) for name, crop in crops.items()}


def phantoms(*, design=False):
    rng = np.random.default_rng(int(design))
    photo = (pictures.camera() if design else pictures.astronaut()[..., 1]).astype(np.float32)
    heart = data.heart(int(design), n_frames=96, size=96).clean
    offsets = np.mgrid[:96, :96] - 47.5

    def view(centre, angle=0.0):
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        return ndimage.map_coordinates(photo[:320, 100:420], np.tensordot(turn, offsets, 1) + np.c_[centre][:, :, None])

    stacks = {
        "heart": heart,
        "heart, shuffled": rng.permutation(heart),
        "heart, 5 frames": heart[:5],
        "pan": [view([110 + 0.7 * frame, 90 + 1.6 * frame]) for frame in range(48)],
        "shake": [view(rng.normal(140, 2.5, 2)) for _ in range(48)],
        "turn": [view([140, 140], 0.04 * frame) for frame in range(48)],
        "unrelated": [np.rot90(photo[y : y + 96, x : x + 96], y) for y, x in rng.integers(0, 416, (32, 2))],
    }
    return {name: _spanning_one(np.array(stack)) for name, stack in stacks.items()}


def with_noise(clean, kind, level, seed=0):
    """`level` is the standard deviation; for Poisson noise it is that at mid-grey. A number as `kind` is a blur."""
    rng = np.random.default_rng(seed)
    if kind == "Poisson":
        gain = 2 * level**2
        return (rng.poisson(np.maximum(clean, 0) / gain) * gain).astype(np.float32)
    noise = rng.standard_normal(clean.shape, np.float32)
    if kind != "white":
        noise = ndimage.gaussian_filter(noise, (0, kind, kind), mode="wrap")
    return clean + noise * np.float32(level / noise.std())
