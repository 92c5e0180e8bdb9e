"""Hands and faces beside MediaPipe Holistic, with the model files from its own wheel.

It compares the joints and the frame rates on one person, and then checks whose each part is when that person
stands beside their own mirror image.
"""

import argparse
import json
import math
import os
import re
import subprocess
import tempfile
from pathlib import Path
from statistics import mean, median
from typing import Any

from bench.frame_rates import MEDIAPIPE
from bench.pipeline import launch, quoted, use_plugin
from bench.support import ROOT, BenchError, Ratio, existing, print_table, python_with

NAMES = ("left_hand", "right_hand", "face")
MIRRORED = {"left_hand": "right_hand", "right_hand": "left_hand", "face": "face"}

Points = list[list[float]]
Record = dict[str, Any]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--video", type=Path, help="of one person, in place of the squats")
    parser.add_argument("--size", default="720x1280", help="the frames are scaled to this")
    parser.add_argument("--model", default="blazepose-full", help="Sinew's body model")


def run_sinew(clip: Path, width: int, height: int, options: str) -> tuple[float, list[list[Record]]]:
    """The seconds for all frames but the first, and each frame's poses."""
    lines = clip.with_suffix(".jsonl")
    log = launch(
        f"filesrc location={clip} blocksize={width * height * 3}"
        f" ! rawvideoparse format=rgb width={width} height={height} framerate=30/1"
        f" ! posedetect backend=cpu parts=hands,face {options} ! posejson ! filesink location={lines}",
        {"LC_ALL": "C"},
    )
    ended = re.search(r"Execution ended after 0:(\d+):([\d.]+)", log)
    if not ended:
        raise BenchError("gst-launch-1.0 did not say how long it ran")
    poses = [json.loads(line)["poses"] for line in lines.read_text().splitlines()]
    return 60 * int(ended[1]) + float(ended[2]), poses


def error(ours: Points, theirs: Points) -> float:
    """The mean distance between like joints, as a share of the longer side of the box round theirs."""
    size: float = max(max(axis) - min(axis) for axis in zip(*theirs, strict=True))
    return mean(math.dist(a[:2], b) for a, b in zip(ours, theirs, strict=True)) / size


def compare_joints(ours: list[list[Record]], theirs: list[dict[str, Points]]) -> None:
    found: list[Record] = [poses[0].get("parts", {}) if poses else {} for poses in ours]
    rows = []
    for name in NAMES:
        both = zip(found, theirs, strict=True)
        errors = [error(a[name]["keypoints"], b[name]) for a, b in both if name in a and name in b]
        counts = [sum(name in frame for frame in frames) for frames in (found, theirs)]
        rows.append([name, *counts, *(f"{of(errors):.1%}" if errors else "-" for of in (mean, median))])
    print_table(
        f"One person, {len(ours)} frames",
        ["Part", "Sinew finds", "MediaPipe finds", "Mean error", "Median error"],
        rows,
    )


def write_pair(clip: Path, pair: Path, width: int) -> None:
    """Each frame, with its mirror image to its right."""
    with clip.open("rb") as source, pair.open("wb") as target:
        while row := source.read(3 * width):
            mirrored = bytearray(row[::-1])
            mirrored[0::3], mirrored[2::3] = mirrored[2::3], mirrored[0::3]
            target.write(row + mirrored)


def check_owners(ours: list[list[Record]], theirs: list[dict[str, Points]], width: int) -> None:
    """A part has the right owner if it is nearer to where MediaPipe puts that one than to any other."""
    complete = right = wrong = 0
    for poses, alone in zip(ours, theirs, strict=True):
        places = {(False, name): points for name, points in alone.items()}
        places |= {(True, MIRRORED[name]): [[2 * width - x, y] for x, y in alone[name]] for name in alone}
        complete += [len(pose.get("parts", {})) for pose in poses] == [3, 3]
        for pose in poses:
            is_image = pose["box"][0] + pose["box"][2] / 2 > width
            for name, part in pose.get("parts", {}).items():
                if (is_image, name) not in places:
                    continue
                points = part["keypoints"]
                alike = [key for key in places if len(places[key]) == len(points)]
                nearest = min((error(points, places[key]), key) for key in alike)[1]
                right += nearest == (is_image, name)
                wrong += nearest != (is_image, name)
    print_table(
        "Two people side by side",
        ["Frames with four hands and two faces", "MediaPipe has all three of one", "Right owner", "Wrong"],
        [[complete, sum(len(alone) == len(NAMES) for alone in theirs), right, wrong]],
    )


def run(arguments: argparse.Namespace) -> None:
    use_plugin(arguments.build)
    width, height = map(int, arguments.size.split("x"))
    if width % 4:
        raise BenchError("the width must be a multiple of 4, so that rows have no padding")
    peer = [str(python_with(MEDIAPIPE)), str(ROOT / "bench" / "holistic_peer.py")]
    video = existing(arguments.video or arguments.data / "videos" / "tfjs_pose_squats.mp4", "give --data")
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])
    with tempfile.TemporaryDirectory() as scratch:
        clip, pair = Path(scratch) / "clip.rgb", Path(scratch) / "pair.rgb"
        launch(
            f"filesrc location={quoted(video)} ! decodebin ! videoconvert ! videoscale"
            f" ! video/x-raw,format=RGB,width={width},height={height} ! filesink location={clip}"
        )
        their_times, our_times = [], []
        for _ in range(arguments.rounds):
            command = [*peer, str(clip), str(width), str(height)]
            theirs = json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))
            folders = [*theirs["folders"], str(arguments.data / "modern"), str(arguments.data / "models")]
            os.environ["SINEW_MODEL_PATH"] = os.pathsep.join(folders)
            seconds, ours = run_sinew(clip, width, height, f"model={quoted(arguments.model)} max-poses=1")
            their_times.append(theirs["seconds"])
            our_times.append(seconds)
        compare_joints(ours, theirs["parts"])
        rates = [f"{(len(ours) - 1) / median(times):.1f}" for times in (our_times, their_times)]
        print_table(
            f"{width}x{height} RGB frames a second, on one core",
            ["Sinew", MEDIAPIPE.replace("mediapipe==", "MediaPipe Holistic "), "Speed-up"],
            [[*rates, Ratio.of(their_times, our_times)]],
        )
        write_pair(clip, pair, width)
        _, both = run_sinew(pair, 2 * width, height, f"model={quoted(arguments.model)}")
        check_owners(both, theirs["parts"], width)
