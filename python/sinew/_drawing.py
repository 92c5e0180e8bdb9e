"""Skeletons on a picture."""

import sys

import numpy as np

from sinew import _native
from sinew._errors import ArgumentError
from sinew._images import Picture, array_of, is_pil
from sinew._people import People, require_people
from sinew._settings import number


def draw(
    image: Picture,
    people: People,
    *,
    bgr: bool = False,
    boxes: bool = False,
    masks: bool = True,
    min_keypoint_score: float = 0.3,
    line_width: float = 0,
) -> Picture:
    """A copy of the picture with the people drawn on it, as `poseoverlay` draws them.

    Args:
        image: As for `detect`, and of the size that the people were found in.
        people: From `detect` or a `Tracker`.
        bgr: The image has blue first, as OpenCV's have.
        boxes: Draw each person's box too.
        masks: Tint the people, if they have masks.
        min_keypoint_score: Joints that score less are left out, with their bones.
        line_width: In pixels. 0 follows each person's size.

    Returns:
        A PIL image for a PIL image, and otherwise a NumPy array of the same shape.
    """
    require_people(people)
    canvas = np.array(array_of(image), order="C")
    height, width = canvas.shape[:2]
    if (width, height) != people.frame_size:
        found_in = "x".join(map(str, people.frame_size))
        raise ArgumentError(f"the image is {width}x{height}, but the people were found in one of {found_in}")
    _native.draw(
        np.atleast_3d(canvas),
        bool(bgr),
        people,
        number("min_keypoint_score", min_keypoint_score, 0, 1),
        number("line_width", line_width, 0, _native.MAX_FRAME_SIDE),
        bool(boxes),
        bool(masks),
    )
    if not is_pil(image):
        return canvas
    drawn = sys.modules["PIL.Image"].fromarray(canvas)
    # The pixels are still as they were stored, so they still need the orientation tag.
    if "exif" in image.info:
        drawn.info["exif"] = image.info["exif"]
    return drawn
