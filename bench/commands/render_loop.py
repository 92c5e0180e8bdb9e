"""A Vulkan render loop that shares its queue with a model: its frames when the model is ten times as heavy.

The loop is pipelines/render-loop, unpaced. The models are convolutions of 38 million multiply-adds each.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from statistics import median

from bench.support import ROOT, BenchError, existing, print_table, python_with

WIDTH, HEIGHT = 640, 360
TIMES_AS_HEAVY = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--layers", type=int, default=1, help="convolutions in the light model")
    parser.add_argument("--budget-ms", type=float, default=4, help="the slice budget")
    parser.add_argument("--results", type=int, default=3, help="inferences of the heavy model in a round")
    parser.add_argument("--rounds", type=int, default=3)


def frame_times(loop: Path, model: Path, video: Path, results: int, budget_ms: float) -> dict[str, float]:
    numbers = map(str, (WIDTH, HEIGHT, results, round(budget_ms * 1000)))
    result = subprocess.run([str(loop), str(model), str(video), *numbers], capture_output=True, text=True)
    if result.returncode != 0:
        raise BenchError(result.stderr.strip())
    times: dict[str, float] = json.loads(result.stdout.splitlines()[-1])
    return times


def run(arguments: argparse.Namespace) -> None:
    loop = existing(arguments.build / "tests" / "engine" / "render-loop", "build with Vulkan and the tests")
    with tempfile.TemporaryDirectory() as scratch:
        light, heavy, video = (Path(scratch) / name for name in ("light.onnx", "heavy.onnx", "black.rgba"))
        video.write_bytes(bytes(4 * WIDTH * HEIGHT))
        for model, layers in ((light, arguments.layers), (heavy, TIMES_AS_HEAVY * arguments.layers)):
            write = [str(python_with("onnx")), "-m", "bench.ballast_model", str(model), str(layers)]
            subprocess.run(write, cwd=ROOT, check=True)
        cases = {
            "Light, in slices": (light, TIMES_AS_HEAVY * arguments.results, arguments.budget_ms),
            "Heavy, in slices": (heavy, arguments.results, arguments.budget_ms),
            "Heavy, whole": (heavy, arguments.results, 0),
        }
        rounds = [
            {name: frame_times(loop, model, video, *rest) for name, (model, *rest) in cases.items()}
            for _ in range(arguments.rounds)
        ]

    def typical(name: str, figure: str) -> float:
        return median(times[name][figure] for times in rounds)

    print_table(
        f"Frame intervals in ms, with a slice budget of {arguments.budget_ms:g} ms",
        ["Model", "Frames", "Median", "99th percentile", "Longest"],
        [
            [name, round(typical(name, "frames"))]
            + [f"{typical(name, figure):.2f}" for figure in ("median_ms", "p99_ms", "longest_ms")]
            for name in cases
        ],
    )
    growth = typical("Heavy, in slices", "p99_ms") - typical("Light, in slices", "p99_ms")
    print(f"The 99th percentile grows by {growth:.2f} ms: {growth / arguments.budget_ms:.2f} of the budget.")
