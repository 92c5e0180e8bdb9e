"""How the time from a model's file to a prepared CPU executable grows with its nodes.

It is the processor time of `sinew inspect`, less that for a graph of ten nodes. The sizes take turns, and
each counts its fastest round.
"""

import argparse
import resource
import tempfile
from pathlib import Path

from bench.large_graphs import SHAPES
from bench.support import ROOT, existing, print_table, progress, python_with, run_measured

FEW_NODES = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--nodes", type=int, default=100_000, help="compared with a tenth as many")
    parser.add_argument("--rounds", type=int, default=5)


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def inspect(sinew: Path, model: Path) -> tuple[float, float]:
    """Seconds, and the peak memory in MB."""
    before = processor_seconds()
    megabytes = run_measured([sinew, "inspect", model, "--backend=cpu", "--threads=1"])[1]
    return processor_seconds() - before, megabytes


def measure(arguments: argparse.Namespace, shape: str, folder: Path) -> list[str]:
    sinew = existing(arguments.build / "tools" / "sinew", "build it")
    python = python_with("onnx", "onnxruntime")
    models = []
    for count in (FEW_NODES, arguments.nodes // 10, arguments.nodes):
        models.append(folder / f"{shape}-{count}.onnx")
        run_measured([python, ROOT / "bench" / "large_graphs.py", shape, str(count), models[-1]])
    progress(f"Planning {shape}")
    rounds = [[inspect(sinew, model) for model in models] for _ in range(arguments.rounds)]
    (start, _), (small, _), (large, megabytes) = (min(runs) for runs in zip(*rounds, strict=True))
    small, large = small - start, large - start
    return [shape, f"{1e3 * small:.0f}", f"{1e3 * large:.0f}", f"{large / small:.1f}", f"{megabytes:.0f}"]


def run(arguments: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        rows = [measure(arguments, shape, Path(folder)) for shape in arguments.shapes]
    sizes = [f"{count:,} nodes, ms" for count in (arguments.nodes // 10, arguments.nodes)]
    print_table("From file to CPU executable", ["Graph", *sizes, "Ratio", "Peak MB"], rows)
