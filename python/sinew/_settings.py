"""The options of `detect`, `Tracker` and `Model`, checked and in the types that the engine reads."""

import numbers
import os
from collections.abc import Iterable
from typing import Literal, NamedTuple, TypeAlias, get_args

from sinew import _native
from sinew._errors import ArgumentError

ModelName: TypeAlias = str | os.PathLike[str]
Names: TypeAlias = ModelName | Iterable[ModelName]
Backend: TypeAlias = Literal["auto", "cpu", "vulkan", "opencl", "cuda", "onnxruntime"]
Precision: TypeAlias = Literal["auto", "fp32", "fp16", "int8"]

MAX_THREADS = 256
MAX_TILES = 16
MAX_AGE = 1e6
# The engine can subtract any two such times as nanoseconds. A Unix time fits until the year 2112.
MAX_SECONDS = 4.5e9


class Runtime(NamedTuple):
    """Which model runs, and where."""

    model: str
    backend: str
    threads: int
    precision: str
    provider: str


class Search(NamedTuple):
    """What is looked for, and how people are followed."""

    parts: tuple[str, ...]
    masks: bool
    min_score: float | None
    max_poses: int
    tiles: int | None
    mirrored: bool
    smoothing: bool = True
    prediction: bool = True
    max_age: float = 1


def runtime(model: Names | None, backend: str, threads: int, precision: str, provider: str | None) -> Runtime:
    if model is None:
        model = "auto"
    stages = names("model", model)
    if len(stages) > 1 and any("," in name for name in stages):
        raise ArgumentError(f"the paths of a pair of models cannot hold a comma, as in {stages}")
    if text("backend", backend) not in get_args(Backend):
        known = ", ".join(get_args(Backend))
        raise ArgumentError(f"there is no back end named {backend!r}. Choose from {known}")
    return Runtime(
        ",".join(stages),
        backend,
        integer("threads", threads, 0, MAX_THREADS),
        text("precision", precision),
        text("provider", provider or ""),
    )


def search(
    parts: Names | None,
    masks: bool,
    min_score: float | None,
    max_poses: int,
    tiles: int | None,
    mirrored: bool,
) -> Search:
    if isinstance(parts, str):
        parts = [name.strip() for name in parts.split(",") if name.strip()]
    return Search(
        tuple(map(located, names("parts", parts or ()))),
        bool(masks),
        None if min_score is None else number("min_score", min_score, 0, 1),
        integer("max_poses", max_poses, 1, _native.MAX_PEOPLE),
        None if tiles is None else integer("tiles", tiles, 0, MAX_TILES),
        bool(mirrored),
    )


def text(option: str, value: object) -> str:
    if not isinstance(value, str | os.PathLike):
        raise TypeError(f"{option} is {value!r}, and must be a name")
    return os.fsdecode(value)


def names(option: str, value: Names) -> tuple[str, ...]:
    """One name or path, or several."""
    is_several = isinstance(value, Iterable) and not isinstance(value, str | bytes)
    return tuple(text(option, item) for item in (value if is_several else [value]))  # type: ignore[union-attr]


def located(name: str) -> str:
    """A model file's absolute path. Any other name, such as one of the catalog's, stays as it is."""
    return os.path.abspath(name) if "." in name and os.path.isfile(name) else name


def number(option: str, value: float, least: float, most: float) -> float:
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{option} is {value!r}, and must be a number")
    if not least <= value <= most:
        raise ArgumentError(f"{option} is {value}, and must be from {least:g} to {most:g}")
    return float(value)


def integer(option: str, value: int, least: int, most: int) -> int:
    if not isinstance(value, numbers.Integral):
        raise TypeError(f"{option} is {value!r}, and must be a whole number")
    return int(number(option, value, least, most))


def seconds(time: float) -> float:
    return number("time, in seconds,", time, -MAX_SECONDS, MAX_SECONDS)
