"""Decoded frames to the poses of one person, beside peers on the same cores."""

import argparse
import json
import os
import re
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

from bench.pipeline import launch, quoted, use_plugin
from bench.support import ROOT, BenchError, Ratio, existing, print_table, python_with

MEDIAPIPE = "mediapipe==0.10.21"
WIDTH, HEIGHT = 720, 1280

# The `seconds` that a contestant took, and in how many frames it `found` the person.
Result = dict[str, Any]


def run_sinew(clip: Path, models: str) -> Result:
    """As for the peers, the clock starts once the models are loaded and the first frame is through."""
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
    return {"seconds": 60 * int(ended[1]) + float(ended[2]), "found": found}


def run_peer(package: str, script: str, clip: Path, *more: str) -> Result:
    command = [str(python_with(package)), str(ROOT / "bench" / script), str(clip), str(WIDTH), str(HEIGHT)]
    output = subprocess.check_output([*command, *more], stderr=subprocess.DEVNULL)
    return dict(json.loads(output.splitlines()[-1]))


def run_mediapipe(clip: Path) -> Result:
    return run_peer(MEDIAPIPE, "mediapipe_peer.py", clip)


def compare(
    arguments: argparse.Namespace, title: str, run_round: Callable[[Path], dict[str, Result]]
) -> None:
    """A round gives the results of Sinew and of each peer, by name."""
    use_plugin(arguments.build)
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
            rounds = [run_round(clip) for _ in range(arguments.rounds)]
            times = {name: [it[name]["seconds"] for it in rounds] for name in rounds[0]}
            for peer in (name for name in times if name != "Sinew"):
                rates = [f"{(frames - 1) / median(times[name]):.0f}" for name in ("Sinew", peer)]
                found = f"{rounds[0]['Sinew']['found']} and {rounds[0][peer]['found']} of {frames}"
                rows.append([count, peer, *rates, Ratio.of(times[peer], times["Sinew"]), found])
    header = ["Cores", "Peer", "Sinew's rate", "Its rate", "Speed-up", "Frames with the person"]
    print_table(f"{title} on {WIDTH}x{HEIGHT} RGB frames, frames a second", header, rows)
