"""Generated samples with known truth. They need no download, and a seed always gives the same one."""

from napari_supple.data.movies import BreathHold, Cycles, Movie, bird, breath_hold, gait, heart
from napari_supple.data.pairs import ImagePair, sections, volumes

__all__ = ["BreathHold", "Cycles", "ImagePair", "Movie", "bird", "breath_hold", "gait", "heart", "sections", "volumes"]
