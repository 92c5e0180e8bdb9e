"""Decoded frames to BlazePose landmarks, against MediaPipe, with the model files from its own wheel."""

import argparse
from pathlib import Path

from bench.frame_rates import Result, compare, run_mediapipe, run_sinew


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rounds", type=int, default=5)


def run_round(clip: Path) -> dict[str, Result]:
    theirs = run_mediapipe(clip)
    return {"Sinew": run_sinew(clip, theirs["models"]), "MediaPipe": theirs}


def run(arguments: argparse.Namespace) -> None:
    compare(arguments, "BlazePose full", run_round)
