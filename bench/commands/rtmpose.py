"""Decoded frames to poses with the default model, against MediaPipe, and rtmlib with the same files."""

import argparse
from pathlib import Path

from bench.frame_rates import Result, compare, run_mediapipe, run_peer, run_sinew
from bench.support import existing

FILES = ("rtmdet-nano-person.onnx", "rtmpose-s-halpe26.onnx")
RTMLIB = "rtmlib==0.0.16"
# Its default, and the rate of Sinew's finder.
FINDS_EVERY = {"rtmlib": 1, "rtmlib, finding twice a second": 15}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rounds", type=int, default=5)


def run(arguments: argparse.Namespace) -> None:
    pair = [str(existing(arguments.data / "modern" / file, "give --data")) for file in FILES]

    def run_round(clip: Path) -> dict[str, Result]:
        results = {"Sinew": run_sinew(clip, ",".join(pair)), "MediaPipe": run_mediapipe(clip)}
        for name, every in FINDS_EVERY.items():
            results[name] = run_peer(RTMLIB, "rtmlib_peer.py", clip, *pair, str(every))
        return results

    compare(arguments, "RTMPose-s", run_round)
