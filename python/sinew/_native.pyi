from collections.abc import Callable
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from sinew._people import People
from sinew._settings import Runtime, Search

VERSION: str
MAX_DOWNLOAD_BYTES: int
MAX_FRAME_SIDE: int
MAX_PEOPLE: int

@final
class Skeleton:
    """The joints that a model gives, and the bones between them."""

    @property
    def name(self) -> str:
        """Such as 'halpe-26'."""
    @property
    def joints(self) -> tuple[str, ...]:
        """The joints' names, in the order of the arrays."""
    @property
    def bones(self) -> tuple[tuple[int, int], ...]:
        """Pairs of indices into `joints`."""

@final
class Stream:
    @staticmethod
    def open(runtime: Runtime, search: Search, waits: bool, width: int, height: int, /) -> Stream: ...
    def model(self) -> str: ...
    def backend(self) -> str: ...
    def device(self) -> str: ...
    def skeleton(self) -> Skeleton: ...
    def find_people(
        self, pixels: NDArray[np.uint8], bgr: bool, orientation: int, time: float | None, afresh: bool, /
    ) -> dict[str, Any]: ...
    def people_at(self, time: float, /) -> dict[str, Any]: ...
    def take_warnings(self) -> list[str]: ...

@final
class Model:
    @staticmethod
    def open(runtime: Runtime, outputs: tuple[str, ...], /) -> Model: ...
    def path(self) -> str: ...
    def inputs(self) -> list[tuple[str, str, tuple[int | None, ...]]]: ...
    def outputs(self) -> list[str]: ...
    def run(self, inputs: dict[str, NDArray[Any]], /) -> list[NDArray[Any]]: ...

@final
class Monitor:
    @staticmethod
    def load(path: str, /) -> Monitor: ...
    @staticmethod
    def parse(text: str, /) -> Monitor: ...
    def update(self, people: People, time: float, /) -> list[tuple[Any, ...]]: ...
    def finish(self) -> list[tuple[Any, ...]]: ...
    def counts(self) -> dict[str, int]: ...

def angles(people: People, in_world: bool, /) -> dict[str, NDArray[np.float32]]: ...
def draw(
    canvas: NDArray[np.uint8],
    bgr: bool,
    people: People,
    min_keypoint_score: float,
    line_width: float,
    boxes: bool,
    masks: bool,
    /,
) -> None: ...
def fetch(
    name: str, download: Callable[[str, str, str, str], tuple[bytes, str]], say: Callable[[str], None], /
) -> list[str]: ...
def masks_in_frame(people: People, /) -> NDArray[np.uint8]: ...
