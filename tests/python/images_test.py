"""Every kind of picture gives what the same pixels give as a plain RGB array."""

import io

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import sinew


class OnlyDlpack:
    def __init__(self, array, device=None):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = (lambda: device) if device else array.__dlpack_device__


def with_alpha(rgb):
    return np.dstack([rgb, np.full(rgb.shape[:2], 255, np.uint8)])


@pytest.mark.parametrize(
    ("make", "bgr"),
    [
        pytest.param(lambda rgb: rgb[..., ::-1].copy(), True, id="bgr"),
        pytest.param(lambda rgb: rgb[..., ::-1].copy()[..., ::-1], False, id="reversed channels"),
        pytest.param(with_alpha, False, id="rgba"),
        pytest.param(lambda rgb: with_alpha(rgb[..., ::-1]), True, id="bgra"),
        pytest.param(lambda rgb: with_alpha(rgb)[..., :3], False, id="gaps between pixels"),
        pytest.param(lambda rgb: np.pad(rgb, [(3, 3), (5, 5), (0, 0)])[3:-3, 5:-5], False, id="crop"),
        pytest.param(lambda rgb: rgb[::-1].copy()[::-1], False, id="bottom up"),
        pytest.param(np.asfortranarray, False, id="planar"),
        pytest.param(Image.fromarray, False, id="pil"),
        pytest.param(lambda rgb: Image.fromarray(rgb).convert("CMYK"), False, id="cmyk"),
        pytest.param(lambda rgb: OnlyDlpack(rgb.copy()), False, id="dlpack"),
    ],
)
def test_layouts_agree(photo, couple, make, bgr):
    assert len(couple) == 2
    assert_allclose(sinew.detect(make(photo), bgr=bgr).keypoints, couple.keypoints, atol=0.01)


def test_grey_is_three_equal_channels(photo):
    grey = photo[..., 1]
    expected = sinew.detect(np.dstack([grey] * 3)).keypoints
    assert len(expected) == 2
    for image in grey, grey.copy()[..., None], Image.fromarray(grey.astype(np.uint16) * 257):
        assert_allclose(sinew.detect(image).keypoints, expected, atol=0.51)


def test_a_photo_that_is_stored_sideways_is_turned(photo, couple):
    exif = Image.Exif()
    exif[0x0112] = 6
    file = io.BytesIO()
    Image.fromarray(np.rot90(photo)).save(file, "PNG", exif=exif, compress_level=0)
    people = sinew.detect(Image.open(file))
    x, y, _ = couple.keypoints.T
    assert_allclose(people.keypoints.T[:2], [y, photo.shape[1] - x], atol=1)
    assert_allclose(people.angles["trunk"], couple.angles["trunk"], atol=1)


@pytest.mark.parametrize("shape", [(1, 1), (1, 500, 3), (500, 1, 4)])
def test_thin_pictures_have_nobody(data, shape):
    people = sinew.detect(np.zeros(shape, np.uint8))
    assert not people
    assert people.keypoints.shape == (0, 26, 3)
    assert_array_equal(sinew.draw(np.zeros(shape, np.uint8), people), np.zeros(shape))


@pytest.mark.parametrize(
    ("image", "error", "words"),
    [
        (np.zeros((8, 8, 3), np.float32), TypeError, "float32, and must be uint8"),
        (np.zeros((3, 8, 8), np.uint8), ValueError, "channels come first"),
        (np.zeros((1, 8, 8, 3), np.uint8), ValueError, "one at a time"),
        (np.zeros(8, np.uint8), ValueError, "height x width x 3"),
        (np.zeros((0, 8, 3), np.uint8), ValueError, "is 8x0"),
        (np.broadcast_to(np.uint8(0), (10**6, 10**6, 3)), ValueError, "from 1 to 32768"),
        (Image.new("F", (8, 8)), TypeError, "mode F"),
        (OnlyDlpack(np.zeros((8, 8), np.uint8), device=(2, 0)), ValueError, "to the host"),
        ("photo.jpg", TypeError, "Decode a file first"),
        (None, TypeError, "OpenCV gives None"),
    ],
)
def test_anything_else_is_told_what_is_expected(image, error, words):
    with pytest.raises(error, match=words):
        sinew.detect(image)
