"""IDF1, id switches and recall on generated scenes, beside ByteTrack and BoT-SORT on the same detections.

The scenes show people cut out of COCO photos. The peers get the boxes and scores of Sinew's unsmoothed poses.
"""

import argparse
import json
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from bench.coco import COCO_JOINTS
from bench.pipeline import launch, quoted, use_plugin
from bench.pose_runs import Record
from bench.support import ROOT, BenchError, existing, print_table, progress, python_with, run_measured

PACKAGES = ("trackers==2.6.1", "motmetrics==1.4.0")
# Seeds below 100 are for tuning, so that these stay a fair test.
SEEDS = ["101", "102"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", help="as posedetect takes it (default: the best that is installed)")
    parser.add_argument("--seeds", nargs="+", default=SEEDS, help="each gives one scene of each kind")
    parser.add_argument("--threads", type=int, default=1)


def with_coco_joints(frame: Record) -> list[Record]:
    if frame["poses"] and frame["skeleton"] not in COCO_JOINTS:
        raise BenchError(f"the skeleton {frame['skeleton']} lacks COCO's joints")
    return [
        {**pose, "joints": [pose["keypoints"][index] for index in COCO_JOINTS[frame["skeleton"]]]}
        for pose in frame["poses"]
    ]


def run_sinew(truth: Path, arguments: argparse.Namespace) -> None:
    scene = json.loads(truth.read_text())
    width, height, lines = scene["width"], scene["height"], truth.with_suffix(".jsonl")
    model = f"model={quoted(arguments.model)}" if arguments.model else ""
    launch(
        f"filesrc location={quoted(truth.with_suffix('.rgb'))} blocksize={width * height * 3}"
        f" ! rawvideoparse format=rgb width={width} height={height} framerate={scene['rate']}/1"
        f" ! posedetect {model} mode=every-frame smoothing=false threads={arguments.threads}"
        f" ! posejson ! filesink location={quoted(lines)}"
    )
    frames = [with_coco_joints(json.loads(line)) for line in lines.read_text().splitlines()]
    lines.write_text("".join(json.dumps(poses) + "\n" for poses in frames))


def report(scores: list[Record]) -> None:
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    kinds = list(dict.fromkeys(score["scene"].split("-")[0] for score in scores))
    for score in scores:
        scene, tracker = score.pop("scene"), score.pop("tracker")
        totals[tracker].update({**score, scene.split("-")[0]: score["num_switches"]})
    print_table(
        "Tracking: the totals, and the id switches in each kind of scene",
        [
            "Tracker",
            "IDF1",
            "Recall",
            "Id switches",
            *(kind.replace("_", " ").capitalize() for kind in kinds),
        ],
        [
            [
                tracker,
                f"{200 * total['idtp'] / (total['num_objects'] + total['num_predictions']):.1f}",
                f"{100 * total['num_detections'] / total['num_objects']:.1f}",
                total["num_switches"],
                *(total[kind] for kind in kinds),
            ]
            for tracker, total in totals.items()
        ],
    )
    ours = totals.pop("Sinew")["num_switches"]
    theirs = min(total["num_switches"] for total in totals.values())
    print(f"Sinew has {ours} id switches and the best peer {theirs}. The target is at most half.")


def run(arguments: argparse.Namespace) -> None:
    use_plugin(arguments.build)
    coco = existing(
        arguments.data / "coco", "put COCO's person_keypoints.json there, and its photos in images/"
    )
    python = python_with(*PACKAGES)
    with tempfile.TemporaryDirectory() as folder:
        run_measured([python, ROOT / "bench" / "tracking_scenes.py", coco, folder, *arguments.seeds])
        for truth in sorted(Path(folder).glob("*.json")):
            progress(truth.stem)
            run_sinew(truth, arguments)
        output, _ = run_measured([python, ROOT / "bench" / "tracking_peer.py", folder])
    report([json.loads(line) for line in output.splitlines()])
