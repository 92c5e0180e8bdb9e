"""Turns the pictures that people have into pixels that the engine reads, without a copy where it can."""

import os
import sys
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sinew import _native
from sinew._errors import ArgumentError

Picture: TypeAlias = Any
"""A NumPy array, a PIL image, or an array of another library that has DLPack."""

EXPECTED = "uint8 of height x width x 3 (RGB), height x width x 4 (RGBA) or height x width (grey)"
CHANNELS = (1, 3, 4)
MAX_ROW_STRIDE = 1 << 20
DLPACK_HOST_DEVICES = (1, 3, 11)  # The CPU's memory, and that which CUDA or ROCm has pinned.
EXIF_ORIENTATION = 0x0112
UPRIGHT = 1


class Pixels(NamedTuple):
    array: NDArray[np.uint8]
    """Height x width x channels, with nothing between the pixels of a row."""
    bgr: bool
    orientation: int
    """As EXIF numbers it."""

    @property
    def size(self) -> tuple[int, int]:
        return self.array.shape[1], self.array.shape[0]


def is_pil(image: Picture) -> bool:
    # Whoever has such an image has imported the module.
    module = sys.modules.get("PIL.Image")
    return module is not None and isinstance(image, module.Image)


def array_of(image: Picture) -> NDArray[np.uint8]:
    """The image as an array in one of the expected shapes, with any strides."""
    array = _any_array_of(image)
    if array.dtype != np.uint8:
        hint = (
            ". For levels from 0 to 1, pass (image * 255).astype('uint8')" if array.dtype.kind == "f" else ""
        )
        raise TypeError(f"the image holds {array.dtype}, and must be {EXPECTED}{hint}")
    if array.ndim != 2 and not (array.ndim == 3 and array.shape[2] in CHANNELS):
        hint = ""
        if array.ndim == 3 and array.shape[0] in CHANNELS:
            hint = ". If its channels come first, pass numpy.moveaxis(image, 0, -1)"
        elif array.ndim == 4:
            hint = ". Pass the images of a batch one at a time"
        raise ArgumentError(f"the image has the shape {array.shape}, and must be {EXPECTED}{hint}")
    height, width = array.shape[:2]
    if min(width, height) < 1 or max(width, height) > _native.MAX_FRAME_SIDE:
        raise ArgumentError(
            f"the image is {width}x{height}, and each side must be from 1 to {_native.MAX_FRAME_SIDE}"
        )
    return array


def pixels_of(image: Picture, bgr: bool) -> Pixels:
    array = np.atleast_3d(array_of(image))
    _, width, channels = array.shape
    if channels == 3 and array.strides[2] == -1:
        # `frame[..., ::-1]` is the usual way from OpenCV's order to RGB.
        array, bgr = array[..., ::-1], not bgr
    row, pixel, channel = array.strides
    is_packed = pixel == channels and (channel == 1 or channels == 1)
    if not (is_packed and width * channels <= row <= MAX_ROW_STRIDE):
        array = np.ascontiguousarray(array)
    orientation = image.getexif().get(EXIF_ORIENTATION) if is_pil(image) else UPRIGHT
    return Pixels(array, bool(bgr), int(orientation) if orientation in range(1, 9) else UPRIGHT)


def _any_array_of(image: Picture) -> NDArray[Any]:
    if isinstance(image, np.ndarray):
        return np.asarray(image)
    if is_pil(image):
        return _array_of_pil(image)
    if hasattr(image, "__dlpack__"):
        if image.__dlpack_device__()[0] not in DLPACK_HOST_DEVICES:
            raise ArgumentError(
                "the image is in a device's memory. Copy it to the host first, as with .cpu()"
            )
        return np.from_dlpack(image)
    if isinstance(image, memoryview) or hasattr(image, "__array__") or hasattr(image, "__array_interface__"):
        return np.asarray(image)

    hint = ""
    if image is None:
        hint = ". OpenCV gives None for a file or a camera that it cannot read"
    elif isinstance(image, str | bytes | os.PathLike):
        hint = ". Decode a file first, as with PIL.Image.open"
    raise TypeError(
        f"the image is of type {type(image).__name__}, and must be a PIL image or an array: {EXPECTED}{hint}"
    )


def _array_of_pil(image: Picture) -> NDArray[Any]:
    # Pillow's own conversion would clip these instead of scaling them.
    if image.mode.startswith("I;16"):
        return np.asarray(np.asarray(image) >> 8, np.uint8)
    if image.mode in ("I", "F"):
        raise TypeError(
            f"the image has the mode {image.mode}, whose range is unknown. Scale it to 8 bits first"
        )
    if image.mode not in ("RGB", "RGBA", "L"):
        image = image.convert("RGBA" if "transparency" in image.info else "RGB")
    return np.asarray(image)
