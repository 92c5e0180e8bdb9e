"""Runs random graphs with random cuts in `sinew run` and in ONNX Runtime, and prints the outcome as JSON.

onnx_oracle.py SINEW BACKEND FIRST_SEED COUNT FOLDER. The graphs that differ are left in the folder.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from bench.random_onnx import Generator

LAYERS = 14
MOST_CUTS = 6
# Each is a share of the tensor's largest number, or of 1 if that is larger.
TOLERANCE = 1e-4
NUDGE = 2e-6


def difference(found: Any, wanted: Any) -> float:
    if found.shape != wanted.shape or found.dtype != wanted.dtype:
        return float("inf")
    if wanted.dtype != np.float32:
        return 0 if np.array_equal(found, wanted) else float("inf")
    if not (np.isfinite(found).all() and np.isfinite(wanted).all()):
        return float("inf")
    return float(np.abs(found - wanted).max(initial=0) / np.abs(wanted).max(initial=1))


def steady_tensors(graph: Generator) -> dict[str, Any]:
    """What ONNX Runtime gives, unoptimised, wherever a slightly different input gives nearly the same.

    Elsewhere rounding decides, as when a number lies on a threshold.
    """
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    names = [name for node in graph.nodes for name in node.output]
    session = onnxruntime.InferenceSession(graph.model(names).SerializeToString(), options)
    noise = graph.numbers.uniform(-NUDGE, NUDGE, graph.input.shape).astype(np.float32)
    runs = [session.run(names, {"x": graph.input + sign * noise}) for sign in (0, 1, -1)]
    return {
        name: result
        for name, result, *nudged in zip(names, *runs, strict=True)
        if all(difference(other, result) < TOLERANCE / 2 for other in nudged)
    }


def run_sinew(command: list[str], graph: Generator, cut: list[str], folder: Path) -> list[Any]:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.onnx").write_bytes(graph.model(graph.layers[-1:]).SerializeToString())
    np.save(folder / "x.npy", graph.input)
    files = [f"{folder}/model.onnx", f"--input={folder}/x.npy", f"--save={folder}"]
    subprocess.run(
        [*command, *files, f"--outputs={','.join(cut)}"], capture_output=True, text=True, check=True
    )
    return [np.load(folder / f"{name}.npy") for name in cut]


def compare(command: list[str], seeds: range, folder: Path) -> dict[str, Any]:
    operators: set[str] = set()
    errors: list[float] = []
    faults: list[str] = []
    graphs = 0
    for seed in seeds:
        graph = Generator(seed, LAYERS)
        try:
            expected = steady_tensors(graph)
        # Its errors share no base class.
        except Exception as error:
            print(f"seed {seed}: ONNX Runtime refuses it: {error}", file=sys.stderr)
            continue
        if not expected:
            continue
        names = list(expected)
        cut = sorted({names[-1], *graph.random.choices(names, k=graph.random.randrange(MOST_CUTS))})
        graphs += 1
        operators.update(node.op_type for node in graph.nodes)
        try:
            results = run_sinew(command, graph, cut, folder / str(seed))
        except subprocess.CalledProcessError as error:
            faults.append(f"seed {seed}: status {error.returncode}: {error.stderr.strip()}")
            continue
        found = [difference(result, expected[name]) for name, result in zip(cut, results, strict=True)]
        errors += found
        if max(found) > TOLERANCE:
            faults.append(f"seed {seed}: {cut[found.index(max(found))]} differs by {max(found):.1e}")
        else:
            shutil.rmtree(folder / str(seed))
    return {
        "version": onnxruntime.__version__,
        "graphs": graphs,
        "operators": len(operators),
        "tensors": len(errors),
        "largest_error": max(errors, default=0),
        "faults": faults,
    }


if __name__ == "__main__":
    sinew, backend, first, count, scratch = sys.argv[1:]
    onnxruntime.set_default_logger_severity(4)
    run = [sinew, "run", f"--backend={backend}", "--precision=fp32"]
    print(json.dumps(compare(run, range(int(first), int(first) + int(count)), Path(scratch))))
