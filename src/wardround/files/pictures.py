"""Decoding and writing PNG and JPEG."""

import io
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from wardround.core.errors import InputError
from wardround.files import limits


class TooLarge(InputError):
    pass


def check_size(width: int, height: int) -> None:
    if width * height > limits.PIXELS:
        raise TooLarge(f"it has more than the limit of {limits.PIXELS:,} pixels. Shrink it.")


def opened(content: bytes) -> Image.Image:
    """Its header alone is read, and its size checked."""
    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(io.BytesIO(content), formats=["PNG", "JPEG", "GIF", "WEBP"])
    except Image.DecompressionBombError:
        check_size(2**31, 2**31)
    except (OSError, ValueError):
        raise InputError("it is no whole DICOM, PNG or JPEG image. Export it again.") from None
    check_size(*image.size)
    return image


def greys_of(content: bytes) -> NDArray[np.float32]:
    """From 0 to 1. Sixteen bits are stretched, since a film seldom uses them all."""
    image = opened(content)
    try:
        image = ImageOps.exif_transpose(image)
        if not image.mode.startswith("I"):
            return np.asarray(image.convert("L"), dtype=np.float32) / np.float32(255)
        values = np.asarray(image, dtype=np.float32)
    except (OSError, ValueError, SyntaxError):
        raise InputError("it is damaged or cut short. Export it again.") from None
    return np.asarray((values - values.min()) / (np.ptp(values) or 1), dtype=np.float32)


def as_image(greys: NDArray[Any], bits: int = 8) -> Image.Image:
    levels = (greys.clip(0, 1) * (2**bits - 1)).round()
    return Image.fromarray(levels.astype(np.uint8 if bits == 8 else np.uint16))


def png(image: Image.Image) -> bytes:
    image.save(written := io.BytesIO(), "PNG", compress_level=3)
    return written.getvalue()


def jpeg(image: Image.Image) -> bytes:
    image.save(written := io.BytesIO(), "JPEG", quality=88, subsampling=0)
    return written.getvalue()
