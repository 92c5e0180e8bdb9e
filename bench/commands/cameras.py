"""Eight live streams in one process, against one stream at full load: throughput, fairness and memory.

As a control for the memory, the eight also run with a copy of the model file each, which they cannot share.
"""

import argparse
import re
import shutil
import subprocess
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from bench.pipeline import command, quoted, use_plugin
from bench.support import BenchError, Ratio, existing, print_table

MODELS = {
    "posenet": (["posenet_mobilenet_075.onnx"], "input-size=385x385"),
    "blazepose": (["pose_detection.tflite", "pose_landmark_full.tflite"], ""),
}
SETTLING_SECONDS = 0.5


@dataclass(frozen=True)
class Run:
    # Inferences a second of each stream's last stage.
    rates: list[float]
    megabytes: float


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--streams", type=int, default=8)
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=3, help="of each run")
    parser.add_argument("--rounds", type=int, default=3)


def measure(streams: list[str], stage: str, seconds: float) -> Run:
    """Counts from the `stats` messages of each stream's stage, from when all are running."""
    counts: dict[str, list[tuple[float, int]]] = defaultdict(list)
    start = None
    with subprocess.Popen(command(" ".join(streams), "-m"), stdout=subprocess.PIPE, text=True) as process:
        try:
            for line in process.stdout or ():
                found = re.search(r'element "(\w+)".*sinew-stats.*? frames-inferred=\(\w+\)([1-9]\d*)', line)
                if not found or stage not in line:
                    continue
                now = time.monotonic()
                counts[found[1]].append((now, int(found[2])))
                if start is None and len(counts) == len(streams):
                    start = now + SETTLING_SECONDS
                if start is not None and now > start + seconds:
                    memory = re.findall(r"RssAnon:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
                    return Run(
                        [rate(series, start) for series in counts.values()], int(memory[0]) * 1024 / 1e6
                    )
        finally:
            process.kill()
    raise BenchError("the pipeline ended early")


def rate(series: list[tuple[float, int]], start: float) -> float:
    settled = [sample for sample in series if sample[0] >= start]
    if len(settled) < 2:
        return 0
    (first_time, first), (last_time, last) = settled[0], settled[-1]
    return (last - first) / (last_time - first_time)


def compare(arguments: argparse.Namespace, name: str, scratch: Path) -> list[object]:
    files, options = MODELS[name]
    photo = existing(arguments.data / "expected" / "blazepose" / "pose.jpg", "give --data")

    def copy_of_model(number: int) -> str:
        folder = scratch / f"{name}{number}"
        folder.mkdir()
        return ",".join(
            shutil.copy(existing(arguments.data / "models" / file, "give --data"), str(folder))
            for file in files
        )

    def play(models: list[str], live: bool) -> Run:
        streams = [
            f"filesrc location={quoted(photo)} ! jpegdec ! videoscale ! video/x-raw,width=640,height=426"
            f" ! imagefreeze is-live={live} ! video/x-raw,framerate=30/1 ! posedetect model={model} {options}"
            f" backend={arguments.backend} threads={arguments.threads} stats-interval=100 ! fakesink"
            for model in models
        ]
        return measure(streams, files[-1], arguments.seconds)

    copies = [copy_of_model(number) for number in range(arguments.streams)]
    rounds = [
        (play(copies[:1], live=False), play(copies[:1] * len(copies), live=True))
        for _ in range(arguments.rounds)
    ]
    alone = [sum(one.rates) for one, _ in rounds]
    together = [sum(many.rates) for _, many in rounds]
    return [
        name,
        f"{median(alone):.0f}",
        f"{median(together):.0f}",
        Ratio.of(together, alone),
        f"{min(min(many.rates) * len(copies) / sum(many.rates) for _, many in rounds):.2f}",
        *(f"{run.megabytes:.0f}" for run in (*rounds[0], play(copies, live=True))),
    ]


def run(arguments: argparse.Namespace) -> None:
    use_plugin(arguments.build)
    with tempfile.TemporaryDirectory() as scratch:
        rows = [compare(arguments, name, Path(scratch)) for name in arguments.models]
    print_table(
        f"{arguments.streams} live streams of 640x426 at 30 fps",
        [
            "Model",
            "One stream, inferences/s",
            "All streams",
            "Ratio",
            "Least share",
            "One stream, MB",
            "All streams, MB",
            "Unshared, MB",
        ],
        rows,
    )
