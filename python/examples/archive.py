#!/usr/bin/env python3
"""Finds the poses in a folder of videos, on every core of a machine or a Ray cluster, and writes Parquet.

Each video's results appear whole or not at all, so running the same command again goes on where it stopped.
It needs: pip install ray pyarrow 'av>=18'
"""

import argparse
import hashlib
import itertools
import os
import sys
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import ray

import sinew

SUFFIXES = {".3gp", ".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf"}
SUFFIXES |= {".ogv", ".ts", ".webm", ".wmv"}
ROWS_PER_GROUP = 20_000
# A cluster's scheduler slows down if it is given every task at once.
MOST_TASKS_WAITING = 1000

POSES = pa.schema(
    {
        "video": pa.string(),
        "frame": pa.int64(),
        "time": pa.float64(),
        "id": pa.int32(),
        "score": pa.float32(),
        "box": pa.list_(pa.float32()),
        "x": pa.list_(pa.float32()),
        "y": pa.list_(pa.float32()),
        "joint_score": pa.list_(pa.float32()),
    }
)
EVENTS = pa.schema(
    {
        "video": pa.string(),
        "event": pa.string(),
        "rule": pa.string(),
        "id": pa.int32(),
        "time": pa.float64(),
        "onset_time": pa.float64(),
        "count": pa.int32(),
        "duration": pa.float64(),
        "direction": pa.string(),
        "angle": pa.float32(),
    }
)


@dataclass(frozen=True)
class Job:
    videos: Path
    results: Path
    model: str
    rules: str

    def file(self, table: str, video: str) -> Path:
        # Parquet's readers skip names that start with . or _, and take a folder such as a=b for a column.
        return self.results / table / f"{hashlib.sha256(os.fsencode(video)).hexdigest()[:32]}.parquet"

    def is_done(self, video: str) -> bool:
        return self.file("poses", video).exists()


class Table:
    """A Parquet file, which takes its name only once it is whole."""

    def __init__(self, path: Path, schema: pa.Schema, video: str) -> None:
        self._path = path
        # A worker that is given up for dead may still be writing its own draft.
        self._draft = path.with_name(f".{path.stem}.{uuid.uuid4().hex}.draft")
        self._writer = pq.ParquetWriter(self._draft, schema, compression="zstd")
        self._video = os.fsencode(video).decode(errors="backslashreplace")
        self._rows: list[dict[str, Any]] = []

    def add(self, **row: Any) -> None:
        self._rows.append({"video": self._video, **row})
        if len(self._rows) == ROWS_PER_GROUP:
            self._write_rows()

    def __enter__(self) -> "Table":
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        try:
            with self._writer:
                self._write_rows()
            if error is None:
                with self._draft.open("rb") as file:
                    os.fsync(file.fileno())
                self._draft.replace(self._path)
        finally:
            self._draft.unlink(missing_ok=True)

    def _write_rows(self) -> None:
        self._writer.write_table(pa.Table.from_pylist(self._rows, self._writer.schema))
        self._rows = []


def frames_of(path: Path) -> Iterator[tuple[Any, float | None]]:
    """Each frame in RGB and upright, with its time in seconds."""
    with av.open(path) as container:
        if not container.streams.video:
            raise ValueError("the file has no video")
        stream = container.streams.video[0]
        stream.thread_count = 1
        # Otherwise a file that ends between two frames would pass for a shorter video.
        size = path.stat().st_size
        if any(entry.pos + entry.size > size for entry in stream.index_entries):
            raise ValueError("the file is cut short")
        for frame in container.decode(stream):
            yield np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90)), frame.time


def analyse(job: Job, video: str) -> None:
    tracker = sinew.Tracker(job.model, threads=1)
    rules = sinew.Rules(text=job.rules) if job.rules else None
    schema = POSES.with_metadata({"model": tracker.model, "joints": ",".join(tracker.skeleton.joints)})
    # The poses are finished last, since they mark the video as done.
    with (
        Table(job.file("poses", video), schema, video) as poses,
        Table(job.file("events", video), EVENTS, video) as events,
    ):
        for frame, (rgb, time) in enumerate(frames_of(job.videos / video)):
            people = tracker(rgb, time)
            for person in people:
                x, y, scores = person.keypoints.T
                joints = {"x": x, "y": y, "joint_score": scores}
                poses.add(
                    frame=frame, time=people.time, id=person.id, score=person.score, box=person.box, **joints
                )
            for event in rules(people) if rules else []:
                events.add(**event._asdict())
        for event in rules.finish() if rules else []:
            events.add(**event._asdict())


def run(job: Job, videos: list[str]) -> int:
    """Gives the number that failed. Ray runs a task again if its worker dies, but not if it raises."""
    task = ray.remote(num_cpus=1, max_retries=5)(analyse)
    unsent = iter(videos)
    running: dict[Any, str] = {}
    failures = 0
    for count in range(1, len(videos) + 1):
        for video in itertools.islice(unsent, MOST_TASKS_WAITING - len(running)):
            running[task.remote(job, video)] = video
        [finished], _ = ray.wait(list(running))
        line = f"[{count}/{len(videos)}] {running.pop(finished)!r}"
        try:
            ray.get(finished)
        except ray.exceptions.RayError as error:
            failures += 1
            line += f" FAILED: {getattr(error, 'cause', error)}"
        print(line, flush=True)
    return failures


def prepare(arguments: argparse.Namespace) -> Job:
    """Fails on a bad model or rule before any video is read."""
    if not arguments.videos.is_dir():
        raise NotADirectoryError(f"{arguments.videos} is not a folder")
    rules = arguments.rules.read_text(encoding="utf-8-sig") if arguments.rules else ""
    if arguments.rules:
        sinew.Rules(arguments.rules)
    # Every worker must use the same model, whatever else it has fetched.
    model = sinew.Tracker(arguments.model, threads=1).model
    model = os.path.abspath(model) if os.path.exists(model) else model
    job = Job(arguments.videos.resolve(), arguments.results.resolve(), model, rules)

    for table in ("poses", "events"):
        (job.results / table).mkdir(parents=True, exist_ok=True)
    record, settings = job.results / "settings.txt", f"model: {model}\nrules:\n{rules}"
    if not any((job.results / "poses").glob("*.parquet")):
        record.write_text(settings, encoding="utf-8")
    elif record.read_text(encoding="utf-8") != settings:
        raise FileExistsError(f"{record} names another model or other rules. Use those, or another folder")
    return job


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, help="a folder, which is searched with its subfolders")
    parser.add_argument("results", type=Path, help="a folder, which gets poses/ and events/")
    parser.add_argument(
        "--address", help="of a Ray cluster whose machines see both folders under these paths"
    )
    parser.add_argument("--model", default="auto")
    parser.add_argument("--rules", type=Path, help="a rules file, for events")
    arguments = parser.parse_args()
    try:
        job = prepare(arguments)
    except (sinew.Error, OSError, UnicodeError) as error:
        sys.exit(str(error))

    files = (path for path in job.videos.rglob("*") if path.suffix.lower() in SUFFIXES and path.is_file())
    videos = sorted(str(path.relative_to(job.videos)) for path in files)
    if not videos:
        sys.exit(f"{job.videos} holds no videos")
    left = [video for video in videos if not job.is_done(video)]
    print(f"{len(videos)} videos, of which {len(videos) - len(left)} are done", flush=True)
    failures = 0
    if left:
        ray.init(address=arguments.address)
        failures = run(job, left)
    for draft in job.results.glob("*/.*.draft"):
        draft.unlink(missing_ok=True)
    if failures:
        sys.exit(f"{failures} of the videos failed. The next run tries them again")


if __name__ == "__main__":
    main()
