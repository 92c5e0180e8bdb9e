"""People's poses in photos and video, as NumPy arrays.

>>> people = sinew.detect(rgb)            # a photo
>>> people.keypoints                      # people x joints x (x, y, score)
>>> tracker = sinew.Tracker(parts=["hands", "face"])
>>> people = tracker(rgb, time=seconds)   # a video's next frame
>>> picture = sinew.draw(rgb, people)
"""

from sinew import _native
from sinew._drawing import draw
from sinew._errors import ArgumentError, DeviceError, Error, ModelError, NotFoundError, UnreadableError
from sinew._fetching import fetch
from sinew._model import Input, Model
from sinew._native import Skeleton
from sinew._people import Mask, Part, People, Person
from sinew._rules import Event, Rules
from sinew._tracking import Tracker, detect

__version__ = _native.VERSION
__all__ = [
    "ArgumentError",
    "DeviceError",
    "Error",
    "Event",
    "Input",
    "Mask",
    "Model",
    "ModelError",
    "NotFoundError",
    "Part",
    "People",
    "Person",
    "Rules",
    "Skeleton",
    "Tracker",
    "UnreadableError",
    "detect",
    "draw",
    "fetch",
]
