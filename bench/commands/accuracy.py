"""Keypoint AP of models on COCO photos, by pycocotools, beside their time.

With no MODEL, it measures each catalog entry that is at hand. A time is the CPU time of one
inference on one thread.
"""

import argparse
import json
import os
import resource
import tempfile
from pathlib import Path

from bench.pose_runs import Record
from bench.support import ROOT, BenchError, existing, print_table, progress, python_with, run_measured

# Every other built-in skeleton that has COCO's joints starts with them.
COCO_JOINTS = {
    "blazepose-33": [0, 2, 5, 7, 8, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28],
    **{name: list(range(17)) for name in ("coco-17", "halpe-26", "coco-wholebody-133")},
}

EVALUATE = """
import sys
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
labels = COCO(sys.argv[1])
evaluation = COCOeval(labels, labels.loadRes(sys.argv[2]), "keypoints")
evaluation.evaluate(), evaluation.accumulate(), evaluation.summarize()
print(100 * evaluation.stats[0])
"""

TIMED_RUNS = 50
ONE_THREAD = ["--backend", "cpu", "--threads", "1"]


def as_results(photo: int, frame: Record) -> list[Record]:
    if frame["skeleton"] not in COCO_JOINTS:
        raise BenchError(f"the skeleton {frame['skeleton']} lacks COCO's joints")
    joints = COCO_JOINTS[frame["skeleton"]]
    return [
        {
            "image_id": photo,
            "category_id": 1,
            "score": pose["score"],
            "keypoints": [value for i in joints for value in pose["keypoints"][i][:3]],
        }
        for pose in frame["poses"]
    ]


def average_precision(labels: Path, results: list[Record]) -> float:
    if not results:
        return 0
    with tempfile.TemporaryDirectory() as folder:
        found = Path(folder) / "results.json"
        found.write_text(json.dumps(results))
        output, _ = run_measured([python_with("pycocotools"), "-c", EVALUATE, labels, found])
    return float(output.split()[-1])


class Sinew:
    """The command of a build, with the data folder's models at hand."""

    def __init__(self, build: Path, data: Path) -> None:
        folders = [os.environ.get("SINEW_MODEL_PATH", ""), str(data / "modern"), str(data / "models")]
        self._start: list[str | Path] = [
            "env",
            f"GST_PLUGIN_PATH={build / 'gst-plugins'}",
            f"SINEW_MODEL_PATH={os.pathsep.join(folders)}",
            existing(build / "tools" / "sinew", "build Sinew first"),
        ]

    def __call__(self, *words: str | Path) -> str:
        return run_measured([*self._start, *words])[0]


def catalog_stages() -> dict[str, list[str]]:
    """The files of each entry that gives poses."""
    entries = json.loads((ROOT / "core" / "describe" / "catalog.json").read_text())["entries"]
    finders = [entry["files"][:1] for entry in entries if len(entry["files"]) > 1]
    return {e["name"]: e["files"] for e in entries if e.get("model", True) and e["files"] not in finders}


def cpu_ms(sinew: Sinew, file: str) -> str:
    """The difference between two runs leaves out loading, and CPU time leaves out other programs."""

    def seconds(runs: int) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        sinew("bench", file, "--runs", str(runs), *ONE_THREAD)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    return f"{1000 * (seconds(1 + TIMED_RUNS) - seconds(1)) / TIMED_RUNS:.0f}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "models", nargs="*", metavar="MODEL", help="a catalog name, a file or FINDER,LANDMARKS"
    )
    parser.add_argument("--min-score", help="default: the model family's")


def run(arguments: argparse.Namespace) -> None:
    coco = arguments.data / "coco"
    labels = existing(coco / "person_keypoints.json", "put COCO's labels there, and its photos in images/")
    ids = {photo["file_name"]: photo["id"] for photo in json.loads(labels.read_text())["images"]}
    photos = [coco / "images" / name for name in ids]
    options = [*ONE_THREAD, *(["--min-score", arguments.min_score] if arguments.min_score else [])]
    sinew = Sinew(arguments.build, arguments.data)
    stages = catalog_stages()
    at_hand = [line.split()[0] for line in sinew("fetch", "--list").splitlines() if " at hand " in line]

    rows = []
    for model in arguments.models or [name for name in stages if name in at_hand]:
        progress(f"Measuring {model}")
        results = []
        for frame in map(
            json.loads, sinew("pose", "-m", model, "--poses", "-", *options, *photos).splitlines()
        ):
            results += as_results(ids[Path(frame["stream"]).name], frame)
        *finder, last = stages.get(model, model.split(","))
        finder_ms = cpu_ms(sinew, stages.get(finder[0], finder)[0]) if finder else "-"
        rows.append(
            [f"`{model}`", f"{average_precision(labels, results):.1f}", finder_ms, cpu_ms(sinew, last)]
        )
    print_table("Keypoint AP and time", ["Model", "AP", "Finder, ms", "Poses, ms"], rows)
