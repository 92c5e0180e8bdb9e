"""Runs `sinew pose` on COCO's photos, and scores the results."""

import json
import os
import tempfile
from pathlib import Path

from bench.pose_runs import Record
from bench.support import ROOT, BenchError, existing, python_with, run_measured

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


def models_at_hand(sinew: Sinew) -> list[str]:
    at_hand = [line.split()[0] for line in sinew("fetch", "--list").splitlines() if " at hand " in line]
    return [name for name in catalog_stages() if name in at_hand]


class Photos:
    def __init__(self, data: Path) -> None:
        self._folder = data / "coco" / "images"
        self._labels = existing(
            data / "coco" / "person_keypoints.json", "put COCO's labels there, and its photos in images/"
        )
        self._ids = {
            photo["file_name"]: photo["id"] for photo in json.loads(self._labels.read_text())["images"]
        }

    def poses(self, sinew: Sinew, model: str, *options: str) -> list[Record]:
        """One record for each photo."""
        photos = [self._folder / name for name in self._ids]
        output = sinew("pose", "-m", model, "--poses", "-", *ONE_THREAD, *options, *photos)
        return [json.loads(line) for line in output.splitlines()]

    def score(self, frames: list[Record]) -> float:
        results = [it for frame in frames for it in as_results(self._ids[Path(frame["stream"]).name], frame)]
        return average_precision(self._labels, results)
