"""Decoded frames to BlazePose landmarks, against MediaPipe, with the model files from its own wheel."""

import argparse
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path
from statistics import median

from bench.pipeline import launch, quoted, use_plugin
from bench.support import ROOT, BenchError, Ratio, existing, print_table, python_with

MEDIAPIPE = "mediapipe==0.10.21"
WIDTH, HEIGHT = 720, 1280


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rounds", type=int, default=5)


def run_sinew(clip: Path, models: str) -> tuple[float, int]:
    """As for MediaPipe, the clock starts once the models are loaded and the first frame is through."""
    lines = clip.with_suffix(".jsonl")
    log = launch(
        f"filesrc location={clip} blocksize={WIDTH * HEIGHT * 3}"
        f" ! rawvideoparse format=rgb width={WIDTH} height={HEIGHT} framerate=30/1"
        f" ! posedetect model={models} backend=cpu max-poses=1 ! posejson ! filesink location={lines}",
        {"LC_ALL": "C"},
    )
    ended = re.search(r"Execution ended after 0:(\d+):([\d.]+)", log)
    if not ended:
        raise BenchError("gst-launch-1.0 did not say how long it ran")
    found = sum(bool(json.loads(line)["poses"]) for line in lines.read_text().splitlines())
    return 60 * int(ended[1]) + float(ended[2]), found


def run(arguments: argparse.Namespace) -> None:
    use_plugin(arguments.build)
    peer = [str(python_with(MEDIAPIPE)), str(ROOT / "bench" / "mediapipe_peer.py")]
    video = existing(arguments.data / "videos" / "tfjs_pose_squats.mp4", "give --data")
    cores = sorted(os.sched_getaffinity(0))
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        clip = Path(scratch) / "clip.rgb"
        launch(
            f"filesrc location={quoted(video)} ! decodebin ! videoconvert"
            f" ! video/x-raw,format=RGB ! filesink location={clip}"
        )
        frames = clip.stat().st_size // (WIDTH * HEIGHT * 3)
        for count in (1, 2):
            os.sched_setaffinity(0, cores[:count])
            theirs, ours = [], []
            for _ in range(arguments.rounds):
                output = subprocess.check_output(
                    [*peer, str(clip), str(WIDTH), str(HEIGHT)], stderr=subprocess.DEVNULL
                )
                result = json.loads(output)
                seconds, found = run_sinew(clip, result["models"])
                theirs.append(result["seconds"])
                ours.append(seconds)
            rates = [f"{(frames - 1) / median(times):.0f}" for times in (ours, theirs)]
            rows.append([count, *rates, Ratio.of(theirs, ours), f"{found} and {result['found']} of {frames}"])
    print_table(
        f"BlazePose full on {WIDTH}x{HEIGHT} RGB frames, frames a second",
        [
            "Cores",
            "Sinew",
            MEDIAPIPE.replace("mediapipe==", "MediaPipe "),
            "Speed-up",
            "Frames with the person",
        ],
        rows,
    )
