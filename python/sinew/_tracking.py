"""People in a photo, and in a video."""

import functools
import os
import time as clock
import warnings
from typing import NamedTuple

from sinew import _native, _settings
from sinew._errors import ArgumentError
from sinew._images import UPRIGHT, Picture, pixels_of
from sinew._native import Skeleton
from sinew._opening import Handle
from sinew._people import People, people_from
from sinew._settings import Backend, Names, Precision, Runtime, Search

USUAL_FRAME_DURATION = 1 / 30
# The models are planned for this until a frame comes, so that bad settings fail at once.
USUAL_FRAME_SIZE = (640, 480)
KEPT_DETECTORS = 4


class _Frame(NamedTuple):
    size: tuple[int, int]
    orientation: int
    time: float


def detect(
    image: Picture,
    model: Names | None = "auto",
    *,
    bgr: bool = False,
    parts: Names | None = None,
    masks: bool = False,
    min_score: float | None = None,
    max_poses: int = 150,
    tiles: int | None = None,
    mirrored: bool = False,
    backend: Backend = "auto",
    threads: int = 0,
    precision: Precision = "auto",
    provider: str | None = None,
) -> People:
    """Finds everyone's pose in a photo. The model stays loaded for the next call.

    Args:
        image: uint8, of height x width x 3 (RGB), height x width x 4 (RGBA) or height x width (grey): a NumPy
            array, an array with DLPack, or a PIL image.
        model: "auto", a catalog name, an ONNX or TFLite file, a MediaPipe bundle, or a pair of a finder and a
            landmark model. One from the catalog is fetched on first use.
        bgr: The image has blue first, as OpenCV's have.
        parts: What to find beside the body: "hands", "face" or both.
        masks: Give `People.masks` too. "auto" then takes a model that has them.
        min_score: People who score less are left out. None is the model's default.
        max_poses: The most people in a picture.
        tiles: Tiles along the longer side, for small people. None is automatic, and 0 is off.
        mirrored: The picture is a mirror image. Left and right stay the person's own.
        backend: Where the model runs. "auto" is the fastest real device.
        threads: CPU threads. 0 is one for each big core.
        precision: The numbers that the model is computed in.
        provider: ONNX Runtime's execution provider, with its options.
    """
    pixels = pixels_of(image, bgr)
    runtime = _settings.runtime(model, backend, threads, precision, provider)
    search = _settings.search(parts, masks, min_score, max_poses, tiles, mirrored)
    stream = _detector(runtime, search, tuple(map(_file_version, runtime.model.split(",")))).get()
    fields = stream.find_people(*pixels, None, False)
    _pass_on_warnings(stream)
    return people_from(fields, pixels.size, pixels.orientation, None)


class Tracker:
    """Follows people through one video. Call it with each frame.

    A copy in another process, by fork or by pickle, has the same settings and knows nobody yet.

    Args:
        wait: Each call gives its own frame's result, and results are the same in every run. With False the
            model runs in the background and skips the frames that it has no time for. A call then gives the
            newest people, moved forward to the frame's time.
        smoothing: Steady each person's joints over time.
        prediction: Move an older result forward to each frame's time, instead of holding it.
        max_age: Seconds for which a result is shown on later frames.

    The other arguments are those of `detect`.
    """

    def __init__(
        self,
        model: Names | None = "auto",
        *,
        parts: Names | None = None,
        wait: bool = True,
        masks: bool = False,
        min_score: float | None = None,
        max_poses: int = 150,
        tiles: int | None = None,
        mirrored: bool = False,
        smoothing: bool = True,
        prediction: bool = True,
        max_age: float = 1,
        backend: Backend = "auto",
        threads: int = 0,
        precision: Precision = "auto",
        provider: str | None = None,
    ) -> None:
        runtime = _settings.runtime(model, backend, threads, precision, provider)
        self._search = _settings.search(parts, masks, min_score, max_poses, tiles, mirrored)._replace(
            smoothing=bool(smoothing),
            prediction=bool(prediction),
            max_age=_settings.number("max_age", max_age, 0, _settings.MAX_AGE),
        )
        self._waits = bool(wait)
        self._handle: Handle[_native.Stream] | None = Handle(_open, runtime, self._search, self._waits)
        self._newest: _Frame | None = None
        _pass_on_warnings(self._stream)

    def __call__(self, image: Picture, time: float | None = None, *, bgr: bool = False) -> People:
        """The people in the video's next frame, tracked and smoothed. The image may be reused afterwards.

        Args:
            image: As for `detect`.
            time: The frame's time in seconds, on any clock. A time that goes back starts afresh, as after a
                seek. If it is missing or repeated, a tracker that waits assumes 30 frames a second. One that
                does not reads `time.monotonic()` for a missing time, and takes a repeated one for the same
                frame.
            bgr: The image has blue first, as OpenCV's have.
        """
        pixels = pixels_of(image, bgr)
        time = self._next_time() if time is None else _settings.seconds(time)
        stream = self._stream
        fields = stream.find_people(*pixels, time, self._newest is None)
        self._newest = _Frame(pixels.size, pixels.orientation, time)
        _pass_on_warnings(stream)
        return people_from(fields, pixels.size, pixels.orientation, time)

    def people_at(self, time: float | None = None) -> People:
        """The newest people, moved to this time, without a frame. It never waits, and any thread may call it.

        The time is on the clock of the frames, and by default the one that the next frame would get.
        """
        time = self._next_time() if time is None else _settings.seconds(time)
        stream, newest = self._stream, self._newest
        fields = stream.people_at(time)
        _pass_on_warnings(stream)
        if newest is None:
            return people_from(fields | {"source_time": None}, USUAL_FRAME_SIZE, UPRIGHT, time)[:0]
        return people_from(fields, newest.size, newest.orientation, time)

    def reset(self) -> None:
        """Forgets everyone, as for another video. The models stay loaded."""
        self._newest = None

    def close(self) -> None:
        """Lets go of the models now, as leaving a `with` block does. Results stay valid."""
        self._handle = None

    @property
    def model(self) -> str:
        """The model that was named, or the catalog entry that "auto" chose."""
        return self._stream.model()

    @property
    def backend(self) -> str:
        """The back end that the landmark model was opened on."""
        return self._stream.backend()

    @property
    def device(self) -> str:
        """The name of that back end's processor or GPU."""
        return self._stream.device()

    @property
    def skeleton(self) -> Skeleton:
        """The body's joints and bones."""
        return self._stream.skeleton()

    def __enter__(self) -> "Tracker":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        if self._handle is None:
            return "<sinew.Tracker, closed>"
        parts = f" with {' and '.join(self._search.parts)}" if self._search.parts else ""
        return (
            f"<sinew.Tracker: {self.model}{parts} on {self.backend}{'' if self._waits else ', not waiting'}>"
        )

    @property
    def _stream(self) -> _native.Stream:
        handle = self._handle
        if handle is None:
            raise ArgumentError("the tracker is closed")
        return handle.get()

    def _next_time(self) -> float:
        if not self._waits:
            return clock.monotonic()
        newest = self._newest
        return 0.0 if newest is None else newest.time + USUAL_FRAME_DURATION


def _open(runtime: Runtime, search: Search, waits: bool) -> _native.Stream:
    return _native.Stream.open(runtime, search, waits, *USUAL_FRAME_SIZE)


@functools.lru_cache(maxsize=KEPT_DETECTORS)
def _detector(runtime: Runtime, search: Search, _versions: object) -> Handle[_native.Stream]:
    return Handle(_open, runtime, search, True)


def _file_version(name: str) -> tuple[int, int] | None:
    """It differs once the file is replaced, or the name leads to another."""
    try:
        status = os.stat(name)
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns


def _pass_on_warnings(stream: _native.Stream) -> None:
    for warning in stream.take_warnings():
        warnings.warn(warning, RuntimeWarning, stacklevel=3)
