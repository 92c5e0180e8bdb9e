"""The host's time to submit one inference to a GPU, from inputs on the device."""

import argparse
import json
from pathlib import Path

from bench.support import existing, print_table, run_measured


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("models", nargs="*", type=Path, metavar="MODEL", help="default: PoseNet")
    parser.add_argument("--backend", default="vulkan")
    parser.add_argument("--runs", type=int, default=21)


def run(arguments: argparse.Namespace) -> None:
    sinew = existing(arguments.build / "tools" / "sinew", "build it")
    options = ["--backend", arguments.backend, "--runs", str(arguments.runs), "--on-device", "--json"]
    rows = []
    for model in arguments.models or [arguments.data / "models" / "posenet_mobilenet_075.onnx"]:
        report = json.loads(run_measured([sinew, "bench", existing(model, "name a model"), *options])[0])
        rows.append([model.name, report["device"], report["steps"], f"{report['submit_us']:.0f}"])
    print_table("Host time for each submission", ["Model", "Device", "Dispatches", "Median, µs"], rows)
