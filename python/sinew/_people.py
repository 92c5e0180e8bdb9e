"""The results: plain arrays, which owe nothing to the tracker that made them."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, SupportsIndex, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from sinew import _native
from sinew._native import Skeleton

Floats: TypeAlias = NDArray[np.float32]
Selection: TypeAlias = slice | Sequence[int] | Sequence[bool] | NDArray[np.integer[Any]] | NDArray[np.bool_]


class Mask(NamedTuple):
    """A mask at the model's own resolution."""

    coverage: NDArray[np.uint8]
    """Height x width, where 255 is fully inside."""
    to_frame: Floats
    """The 2 x 3 affine map from the mask's coordinates to the frame's."""


@dataclass(frozen=True, eq=False, repr=False)
class _Joints:
    skeleton: Skeleton
    """The joints' names, and the bones."""
    scores: Floats
    """One for each person, from 0 to 1."""
    keypoints: Floats
    """People x joints x (x, y, score), in pixels. The centre of the first pixel is (0.5, 0.5)."""
    depth: Floats | None
    """People x joints, on the scale of x. None unless the model is 3D."""

    def joint(self, name: str) -> Floats:
        """People x (x, y, score), for the joint of that name, such as "left_wrist"."""
        joints = self.skeleton.joints
        if name not in joints:
            raise KeyError(f"{self.skeleton.name} has no joint {name!r}. It has: {', '.join(joints)}")
        return self.keypoints[:, joints.index(name)]


@dataclass(frozen=True, eq=False, repr=False)
class Part(_Joints):
    """One hand, or the face, with a row for each person. Where unseen, places are NaN and scores 0."""

    @property
    def seen(self) -> NDArray[np.bool_]:
        """For each person, whether the part is seen."""
        return self.scores > 0

    def __repr__(self) -> str:
        return f"<sinew.Part {self.skeleton.name}: seen on {self.seen.sum()} of {_count(len(self.scores))}>"


@dataclass(frozen=True, eq=False, repr=False)
class People(_Joints):
    """Everyone in one picture. Each array has a row for each person.

    `people[0]` and a loop give one `Person` at a time. A slice, indices or booleans give fewer `People`,
    as in `people[people.scores > 0.5]`.
    """

    ids: NDArray[np.int32]
    """From 1. A tracker keeps each person's from frame to frame."""
    boxes: Floats
    """People x (x, y, width, height), in pixels."""
    world: Floats | None
    """People x joints x (right, down, away), in metres from between the hips. None unless the model is 3D."""
    parts: dict[str, Part]
    """Those of "left_hand", "right_hand" and "face" that were asked for. Sides are the person's own."""
    raw_masks: list[Mask] | None
    """What `masks` is made from."""
    frame_size: tuple[int, int]
    """The picture's width and height."""
    orientation: int
    """The picture's EXIF orientation, which is 1 if it is upright as it is stored."""
    time: float | None
    """The frame's time in seconds. None for a photo."""
    source_time: float | None
    """The time of the frame that was inferred, which is earlier if the tracker does not wait."""

    @cached_property
    def masks(self) -> NDArray[np.uint8] | None:
        """People x height x width, where 255 is fully inside. None unless masks were asked for.

        A model such as BodyPix gives one mask for everyone.
        """
        return None if self.raw_masks is None else _native.masks_in_frame(self)

    @cached_property
    def angles(self) -> dict[str, Floats]:
        """Each person's angles in the picture, in degrees, by names such as "left_knee".

        A straight joint has 180. An angle whose joints are not seen is NaN.
        """
        return _native.angles(self, False)

    @cached_property
    def world_angles(self) -> dict[str, Floats]:
        """As `angles`, but from `world`. Empty unless the model is 3D."""
        return {} if self.world is None else _native.angles(self, True)

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator["Person"]:
        return (Person(self, row) for row in range(len(self)))

    @overload
    def __getitem__(self, which: int | np.integer[Any]) -> "Person": ...
    @overload
    def __getitem__(self, which: Selection) -> "People": ...
    def __getitem__(self, which: SupportsIndex | Selection) -> "Person | People":
        if isinstance(which, int | np.integer):
            if not -len(self) <= which < len(self):
                raise IndexError(f"there is no person at index {which}: the picture has {_count(len(self))}")
            return Person(self, operator.index(which) % len(self))
        if isinstance(which, str):
            raise TypeError(f"People are indexed by position. For a joint, use people.joint({which!r})")

        rows = np.arange(len(self))[which]
        if rows.ndim == 0:
            return self[int(rows)]
        if rows.ndim != 1:
            raise TypeError(f"People take a position, a slice, a list or a mask, not {which!r}")
        masks = self.raw_masks
        if masks is not None and len(masks) == len(self):
            masks = [masks[row] for row in rows]
        parts = {name: replace(part, **_rows_of(part, rows)) for name, part in self.parts.items()}
        return replace(self, **_rows_of(self, rows), parts=parts, raw_masks=masks)

    def __repr__(self) -> str:
        facts = [_count(len(self))]
        if len(self):
            facts.append(f"ids {np.array2string(self.ids, separator=', ', threshold=10)}")
        facts.append(f"{len(self.skeleton.joints)} joints ({self.skeleton.name})")
        facts += [f"{name} of {part.seen.sum()}" for name, part in self.parts.items()]
        when = "" if self.time is None else f" at {self.time:.3f} s"
        return f"<sinew.People{when}: {', '.join(facts)}>"


class Person:
    """One row of `People`."""

    def __init__(self, people: People, row: int) -> None:
        self._people = people
        self._row = row

    @property
    def id(self) -> int:
        """From 1. A tracker keeps it from frame to frame."""
        return int(self._people.ids[self._row])

    @property
    def score(self) -> float:
        """From 0 to 1."""
        return float(self._people.scores[self._row])

    @property
    def box(self) -> Floats:
        """(x, y, width, height), in pixels."""
        return self._people.boxes[self._row, :]

    @property
    def keypoints(self) -> Floats:
        """Joints x (x, y, score), in pixels."""
        return self._people.keypoints[self._row, :]

    @property
    def world(self) -> Floats | None:
        """Joints x (right, down, away), in metres. None unless the model is 3D."""
        return None if self._people.world is None else self._people.world[self._row, :]

    @property
    def parts(self) -> dict[str, Floats]:
        """The keypoints of each part that is seen."""
        parts = self._people.parts.items()
        return {name: part.keypoints[self._row] for name, part in parts if part.seen[self._row]}

    @property
    def angles(self) -> dict[str, float]:
        """The angles in the picture whose joints are seen, in degrees."""
        return self._seen(self._people.angles)

    @property
    def world_angles(self) -> dict[str, float]:
        """As `angles`, but from `world`."""
        return self._seen(self._people.world_angles)

    def joint(self, name: str) -> Floats:
        """(x, y, score) of the joint of that name."""
        return self._people.joint(name)[self._row, :]

    def __repr__(self) -> str:
        x, y, width, height = self.box
        facts = [
            f"score {self.score:.2f}",
            f"box {width:.0f}x{height:.0f} at ({x:.0f}, {y:.0f})",
            *self.parts,
        ]
        return f"<sinew.Person {self.id}: {', '.join(facts)}>"

    def _seen(self, angles: dict[str, Floats]) -> dict[str, float]:
        return {
            name: float(each[self._row]) for name, each in angles.items() if not np.isnan(each[self._row])
        }


def people_from(
    fields: dict[str, Any], size: tuple[int, int], orientation: int, time: float | None
) -> People:
    """Gives the engine's fields their classes."""
    fields["parts"] = {name: Part(**arrays) for name, arrays in fields["parts"].items()}
    if fields["raw_masks"] is not None:
        fields["raw_masks"] = [Mask(*mask) for mask in fields["raw_masks"]]
    # The engine rounds times to nanoseconds, and a frame's own result should still compare as equal.
    if time is not None and fields["source_time"] is not None and abs(fields["source_time"] - time) < 1e-6:
        fields["source_time"] = time
    return People(**fields, frame_size=size, orientation=orientation, time=time)


def require_people(people: object) -> None:
    if not isinstance(people, People):
        hint = ". For one person, pass a slice such as people[:1]" if isinstance(people, Person) else ""
        raise TypeError(f"expected sinew.People, and got {type(people).__name__}{hint}")


def _rows_of(joints: _Joints, rows: NDArray[np.intp]) -> dict[str, Any]:
    arrays = {name: getattr(joints, name) for name in joints.__dataclass_fields__}
    return {name: array[rows] for name, array in arrays.items() if isinstance(array, np.ndarray)}


def _count(people: int) -> str:
    return "1 person" if people == 1 else f"{people} people"
