"""Whether random ONNX graphs, cut at random tensors, give ONNX Runtime's results."""

import argparse
import json
import tempfile
from pathlib import Path

from bench.support import ROOT, BenchError, existing, print_table, python_with, run_measured


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--graphs", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0, help="of the first graph")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the graphs that differ there")


def run(arguments: argparse.Namespace) -> None:
    sinew = existing(arguments.build / "tools" / "sinew", "build it")
    oracle = [python_with("onnx", "onnxruntime"), ROOT / "bench" / "onnx_oracle.py", sinew, arguments.backend]
    with tempfile.TemporaryDirectory() as scratch:
        options = [str(arguments.seed), str(arguments.graphs), arguments.keep or scratch]
        report = json.loads(run_measured([*oracle, *options])[0])
    counts = [report[key] for key in ("graphs", "operators", "tensors")]
    print_table(
        f"Random graphs on {arguments.backend} against ONNX Runtime {report['version']}",
        ["Graphs", "Operators", "Tensors compared", "Graphs that differ", "Largest error"],
        [[*counts, len(report["faults"]), f"{report['largest_error']:.1e}"]],
    )
    if report["faults"]:
        raise BenchError("\n".join(["results differ", *report["faults"]]))
