"""PNG and JPEG."""

from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile, PngInfo

from napari_supple._compute.core.arrays import check_fits_in_memory
from napari_supple._compute.core.errors import InputError
from napari_supple.io.atomic import CheckedFile
from napari_supple.io.errors import check_claim
from napari_supple.io.images.calibration import record_of, restored
from napari_supple.io.images.image import Image, calibrated_image, looks_like_colour
from napari_supple.io.images.output import Output

_EXIF_ORIENTATION = 274
_LONGEST_JPEG = 65500


def _read(path: Path, series: str | None) -> Image:
    with path.open("rb") as file:
        start = file.read(26)
    # Not Image.open, which would try every other format and refuses a slide for its size.
    is_png = start.startswith(b"\x89PNG")
    with (PngImageFile if is_png else JpegImageFile)(path) as picture:
        check_claim(picture.width * picture.height // 8, path.stat().st_size, compressed=True)
        check_fits_in_memory(path.name, 8 * picture.width * picture.height, "Convert it to a tiled TIFF.")
        if is_png and start[24] == 16 and start[25]:  # Pillow would cut 16-bit colour to 8.
            import imagecodecs

            data = imagecodecs.png_decode(path.read_bytes())
        elif picture.mode in ("P", "CMYK"):
            data = np.array(picture.convert("RGBA" if "transparency" in picture.info else "RGB"))
        else:
            data = np.array(picture)
        record = picture.info.get("supple") or picture.info.get("comment", b"").decode(errors="replace")
        turned = picture.getexif().get(_EXIF_ORIENTATION, 1) > 1
    notes = ["The camera's orientation tag is not applied, so a photo viewer shows this picture turned."] * turned
    image = calibrated_image([data], "yxc"[: data.ndim], {}, {}, rgb=looks_like_colour(data.shape), notes=notes)
    return restored(image, record, has_spacing=False)


read_png = read_jpeg = _read


def write_png(output: Output) -> None:
    (info := PngInfo()).add_text("supple", record_of(output.image))
    dtypes = ("uint8",) if output.image.length("c") > 1 else ("uint8", "uint16", "bool")
    _write(output, "PNG", dtypes, (1, 2, 3, 4), pnginfo=info, compress_level=3)


def write_jpeg(output: Output) -> None:
    if max(output.image.grid.shape) > _LONGEST_JPEG:
        raise InputError(f"JPEG holds {_LONGEST_JPEG} pixels a side; got {output.image.grid.shape}. Use .tif or .zarr.")
    _write(output, "JPEG", ("uint8",), (1, 3), quality=95, subsampling=0, comment=record_of(output.image))


def _write(output: Output, name: str, dtypes: tuple[str, ...], channels: tuple[int, ...], **options: Any) -> None:
    image = output.image.transposed("tzyxc")
    dtype, n_channels = image.data.dtype, image.length("c")
    if image.length("t") * image.length("z") > 1 or n_channels not in channels or dtype.name not in dtypes:
        raise InputError(
            f"{name} holds one grey or colour plane of {' or '.join(dtypes)}, and this image is {dtype.name} "
            f"of shape {output.image.data.shape}. Use .tif, which keeps it as it is."
        )
    check_fits_in_memory(f"A {name} of shape {image.data.shape}", 3 * image.data.nbytes, "Use .tif or .zarr.")
    with output.levels(image) as (level,):
        plane = np.asarray(level[...], dtype.name).reshape(*image.grid.shape[-2:], *[n_channels] * (n_channels > 1))
    with CheckedFile(output.draft) as file:
        PIL.Image.fromarray(plane).save(file, name, **options)
