"""What `align_stack` takes and returns."""

from dataclasses import dataclass, field

from napari_supple._compute.alignment.motion import MODELS
from napari_supple._compute.core.arrays import Flags, Floats, ImageLike
from napari_supple._compute.core.checks import check_choice, check_integer
from napari_supple._compute.resampling.warp import ORDERS
from napari_supple._compute.transforms.transform import Transform

MODEL_CHOICES = ("auto", *MODELS)
TEMPLATE_CHOICES = ("auto", "mean", "neighbors")


@dataclass(frozen=True, kw_only=True)
class AlignmentSettings:
    """The options of `align_stack`, which describes them."""

    reference: int | None = None
    model: str = "auto"
    template: str = "auto"
    order: int = 1

    def __post_init__(self) -> None:
        if self.reference is not None:
            check_integer("reference", self.reference, -(2**62))
        check_choice("model", self.model, MODEL_CHOICES)
        check_choice("template", self.template, TEMPLATE_CHOICES)
        check_choice("order", self.order, ORDERS.values())


@dataclass(frozen=True, eq=False, kw_only=True)
class Alignment:
    """A stack with its motion removed, and the motion.

    Attributes
    ----------
    stack : array
        Of the input's shape and dtype, and 0 where a frame has no pixel. A lazy dask array for dask or zarr input.
    transforms : tuple of Transform
        For each frame, from the reference frame's world coordinates to its own.
    reference : int
        The frame that stays as it is.
    model : str
        The simplest model that holds the motion found: "translation", "rigid", "affine" or "ffd".
    template : str
        What the frames were matched to: "mean" or "neighbors".
    shifts : (T, D) array
        The mean displacement of each frame along the world axes, in world units.
    rotations : (T,) array
        Degrees. In 2D, from the first world axis towards the second; in 3D, the size of the turn about any axis.
    deformations : (T,) array
        The root mean square of the displacement that shift and rotation leave, in world units.
    matched : (T,) bool array
        False for frames whose motion could not be measured. `notes` says what became of them.
    notes : tuple of str
        Doubts, for a person to read. Frames are numbered from 0.
    settings : AlignmentSettings
    """

    stack: ImageLike = field(repr=False)
    transforms: tuple[Transform, ...] = field(repr=False)
    reference: int
    model: str
    template: str
    shifts: Floats = field(repr=False)
    rotations: Floats = field(repr=False)
    deformations: Floats = field(repr=False)
    matched: Flags = field(repr=False)
    notes: tuple[str, ...]
    settings: AlignmentSettings
