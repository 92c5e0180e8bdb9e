"""Whether exported models pass ONNX's checker, and give their results in ONNX Runtime and OpenVINO."""

import argparse
import json
import tempfile
from pathlib import Path

from bench.support import ROOT, BenchError, existing, print_table, progress, python_with, run_measured

TOLERANCE = 1e-3
# A mean of under three steps in 256. `bench/run onnxruntime` holds them to their publishers' own tolerances.
QUANTISED_TOLERANCE = 1e-2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("models", nargs="*", type=Path, help="by default, all in models/ and modern/")


def run(arguments: argparse.Namespace) -> None:
    sinew = existing(arguments.build / "tools" / "sinew", "build it")
    oracle = [python_with("onnx", "onnxruntime", "openvino"), ROOT / "bench" / "export_oracle.py", sinew]
    files = [
        path
        for folder in ("models", "modern")
        for path in existing(arguments.data / folder, "give --data").iterdir()
    ]
    models = arguments.models or sorted(path for path in files if path.suffix in (".onnx", ".tflite"))
    rows, faults = [], []
    for model in models:
        progress(model.name)
        with tempfile.TemporaryDirectory() as scratch:
            report = json.loads(
                run_measured([*oracle, model, arguments.data / "golden" / model.stem, scratch])[0]
            )
        whole, cut = report["whole"], report["cut"]
        errors = [*whole["errors"], *cut["errors"]]
        rows.append([model.name, whole["opset"], "QDQ" if whole["quantised"] else "float"])
        rows[-1] += [f"{error:.0e}" for error in errors]
        if not all(error <= (QUANTISED_TOLERANCE if whole["quantised"] else TOLERANCE) for error in errors):
            faults.append(model.name)
    print_table(
        "Exports in ONNX Runtime {} and OpenVINO {}".format(*report["versions"]),
        ["Model", "Opset", "Numbers", "Whole: ONNX Runtime", "OpenVINO", "Cut: ONNX Runtime", "OpenVINO"],
        rows,
    )
    if faults:
        raise BenchError(f"results differ: {', '.join(faults)}")
