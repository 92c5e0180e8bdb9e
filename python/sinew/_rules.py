"""Zones, lines, repetitions and falls."""

import os
from typing import NamedTuple

from sinew import _native, _settings
from sinew._errors import ArgumentError
from sinew._people import People, require_people


class Event(NamedTuple):
    """Something that a rule has seen happen. What does not apply to it is None."""

    event: str
    """One of enter, leave, count, cross, repetition, fall and recover."""
    rule: str
    id: int
    """The first id that the person had."""
    time: float
    """Of the frame at which the rule became sure, in seconds."""
    onset_time: float
    """When it happened, which may be earlier."""
    count: int | None  # type: ignore[assignment]
    """People in the zone, crossings in this direction, or this person's repetitions."""
    duration: float | None
    """Seconds spent in the zone, or on the floor."""
    direction: str | None
    """Of a crossing: left, right, up or down."""
    angle: float | None
    """Of a repetition, in degrees."""

    def __repr__(self) -> str:
        given = (f"{name}={value!r}" for name, value in self._asdict().items() if value is not None)
        return f"Event({', '.join(given)})"


class Rules:
    """Applies rules to one video, as `poseevents` does. Call it with each frame's people.

    A mistake in the rules is an error that names the rule and the key.

    Args:
        path: A rules file.
        text: What such a file holds, in its place.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None, *, text: str | None = None) -> None:
        if isinstance(path, str) and "\n" in path:
            raise ArgumentError("the first argument is a file's path. Pass the rules themselves as text=")
        if path is not None and text is None:
            self._monitor = _native.Monitor.load(_settings.text("path", path))
        elif path is None and isinstance(text, str):
            self._monitor = _native.Monitor.parse(text)
        else:
            raise TypeError("give either the path of a rules file, or its content as text=")

    def __call__(self, people: People) -> list[Event]:
        """The events of the next frame. Pass every frame in order, also those with nobody in them."""
        require_people(people)
        if people.time is None:
            raise ArgumentError(
                "rules follow people over time, so they need a Tracker's results, not detect's"
            )
        return [Event(*fields) for fields in self._monitor.update(people, _settings.seconds(people.time))]

    def finish(self) -> list[Event]:
        """The last events, at the end of the video: those who were out of sight have now left."""
        return [Event(*fields) for fields in self._monitor.finish()]

    @property
    def counts(self) -> dict[str, int]:
        """For each rule: people in the zone or on the floor now, or crossings or repetitions so far."""
        return self._monitor.counts()

    def __repr__(self) -> str:
        return f"<sinew.Rules: {self.counts}>"
