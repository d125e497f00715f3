"""Any stack as (frame, z, y, x, channel), and back."""

from collections.abc import Sequence

import numpy as np

from napari_supple._compute.core.arrays import ImageLike, as_image
from napari_supple._compute.core.checks import check_integer
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.wording import counted


class Layout:
    """`stack` has the five axes. Nothing is read or copied."""

    def __init__(self, stack: ImageLike, channel_axis: int | None) -> None:
        self.source = stack = as_image("stack", stack)
        if channel_axis is None:
            self.channel_axis = stack.ndim - 1 if stack.ndim > 3 and stack.shape[-1] in (3, 4) else None
        elif channel_axis is False:
            self.channel_axis = None
        else:
            check_integer("channel_axis", channel_axis, -stack.ndim, stack.ndim - 1)
            self.channel_axis = channel_axis % stack.ndim
            if self.channel_axis == 0:
                raise InputError(f"channel_axis is {channel_axis}, but axis 0 is the frame. Move the frames to axis 0.")
        self.n_spatial = stack.ndim - 1 - (self.channel_axis is not None)
        if not 1 <= self.n_spatial <= 3:
            raise InputError(
                f"stack must have frames along axis 0, then 1 to 3 spatial axes; got shape {stack.shape}. "
                "If one axis holds channels, name it as channel_axis."
            )
        last = stack[..., None] if self.channel_axis is None else np.moveaxis(stack, self.channel_axis, -1)
        self.stack = last[:, *[None] * (3 - self.n_spatial)]

    def restore(self, result: ImageLike) -> ImageLike:
        """`result`, which has the five axes, with the axes of the source."""
        last = result[:, *[0] * (3 - self.n_spatial)]
        return last[..., 0] if self.channel_axis is None else np.moveaxis(last, -1, self.channel_axis)

    def region(self, region: Sequence[slice] | None) -> tuple[slice, ...]:
        """Slices of the source's spatial axes as slices of (z, y, x), with their ends filled in."""
        parts = [slice(None)] * self.n_spatial if region is None else region
        if not isinstance(parts, Sequence) or [type(part) for part in parts] != [slice] * self.n_spatial:
            raise InputError(
                f"region must be {counted(self.n_spatial, 'slice')}, one for each spatial axis; got {region!r}."
            )
        padded = [slice(None)] * (3 - self.n_spatial) + list(parts)
        spans = [range(length)[part] for length, part in zip(self.stack.shape[1:4], padded, strict=True)]
        if not all(span and span.step == 1 for span in spans):
            raise InputError(
                f"region must be without steps and overlap the frame, of {self.source.shape}; got {region!r}."
            )
        return tuple(slice(span.start, span.stop) for span in spans)

    def source_box(self, box: tuple[slice, ...]) -> tuple[slice, ...]:
        """Slices of the five axes as slices of the source's."""
        parts = [box[0], *box[4 - self.n_spatial : 4]]
        if self.channel_axis is not None:
            parts.insert(self.channel_axis, box[4])
        return tuple(parts)
