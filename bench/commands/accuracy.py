"""Keypoint AP of any model on COCO photos, by pycocotools.

Each photo gets a pipeline of its own. For BlazePose, name the detector and then the landmark model.
"""

import argparse
import json
import tempfile
from pathlib import Path

from bench.pose_runs import Record, frames_of, stage
from bench.support import BenchError, existing, print_table, python_with, run_measured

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


def as_results(photo: int, frame: Record) -> list[Record]:
    if frame["skeleton"] not in COCO_JOINTS:
        raise BenchError(f"the skeleton {frame['skeleton']} lacks COCO's joints")
    return [
        {
            "image_id": photo,
            "category_id": 1,
            "score": pose["score"],
            "keypoints": [value for i in COCO_JOINTS[frame["skeleton"]] for value in pose["keypoints"][i]],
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


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("models", nargs="+", type=Path, metavar="MODEL")
    parser.add_argument("--min-score", type=float, default=-1, help="default: the model family's")


def run(arguments: argparse.Namespace) -> None:
    coco = arguments.data / "coco"
    labels = existing(coco / "person_keypoints.json", "put COCO's labels there, and its photos in images/")
    chain = [
        word for model in arguments.models for word in stage(model, parse=f"min-score={arguments.min_score}")
    ]
    photos = json.loads(labels.read_text())["images"]
    results = []
    for photo in photos:
        results += as_results(
            photo["id"], frames_of(arguments.build, coco / "images" / photo["file_name"], chain)[0]
        )
    row = [arguments.models[-1].name, len(photos), f"{average_precision(labels, results):.2f}"]
    print_table("Keypoint AP", ["Model", "Photos", "AP"], [row])
