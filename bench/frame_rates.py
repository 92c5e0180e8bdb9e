"""Decoded frames to the poses of one person, beside peers on the same cores."""

import argparse
import json
import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

from bench.pipeline import launch, quoted
from bench.support import ROOT, Ratio, existing, print_table, python_with

MEDIAPIPE = "mediapipe==0.10.21"
WIDTH, HEIGHT = 720, 1280

# The `seconds` that a contestant took, and in how many frames it `found` the person.
Result = dict[str, Any]


def run_script(python: str | Path, script: str, clip: Path, *more: str) -> Result:
    command = [str(python), str(ROOT / "bench" / script), str(clip), str(WIDTH), str(HEIGHT), *more]
    return dict(json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL).splitlines()[-1]))


def run_sinew(clip: Path, models: str) -> Result:
    python = subprocess.check_output([ROOT / "scripts" / "python-env"], text=True).strip()
    return run_script(python, "sinew_frames.py", clip, models)


def run_peer(package: str, script: str, clip: Path, *more: str) -> Result:
    return run_script(python_with(package), script, clip, *more)


def run_mediapipe(clip: Path) -> Result:
    return run_peer(MEDIAPIPE, "mediapipe_peer.py", clip)


def compare(
    arguments: argparse.Namespace, title: str, run_round: Callable[[Path], dict[str, Result]]
) -> None:
    """A round gives the results of Sinew and of each peer, by name."""
    package = existing(arguments.build.resolve() / "python" / "sinew", "run scripts/test first")
    os.environ["PYTHONPATH"] = str(package.parent)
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
