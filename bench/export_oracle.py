"""Exports one model whole and cut, runs each export in ONNX Runtime and OpenVINO, and prints JSON.

export_oracle.py SINEW MODEL GOLDEN FOLDER. GOLDEN is the folder of the publisher's results, if any.
A tensor with no golden is compared with what Sinew computes from the original file.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

# OpenVINO's model converter, which is not used here, reports each import to its makers.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
import openvino  # noqa: E402

Tensors = dict[str, Any]
SURE = 0.3


def sinew_json(sinew: str, *words: str | Path) -> Any:
    return json.loads(subprocess.check_output([sinew, *words, "--json"]))


def inner_tensor(sinew: str, model: Path) -> str:
    """One of the file's own, a third of the way through."""
    kinds = {"Conv", "Clip", "Relu", "Add", "Mul"}
    tensors = sinew_json(sinew, "inspect", model, "--tensors")["tensors"]
    names = [each["name"] for each in tensors if each["operator"] in kinds and not {*"#,"} & {*each["name"]}]
    return str(names[len(names) // 3])


def size_option(golden: Path) -> list[str]:
    if not golden.exists():
        return []
    shape = np.load(golden / "input.npy").shape
    height, width = shape[2:] if shape[1] == 3 else shape[1:3]
    return [f"--input-size={width}x{height}"]


def smooth_picture(declared: Any) -> Any:
    shape = declared["shape"]
    waves = np.sin(sum(np.indices(shape)[axis] / (3 + 4 * axis) for axis in range(len(shape)))) / 2 + 0.5
    dtype = np.dtype(declared["dtype"])
    return (waves if dtype.kind == "f" else waves * 255 + np.iinfo(dtype).min).astype(dtype)


def photo(path: Path, declared: Any) -> Any:
    """For a model of bytes with channels last, whose rounding would drown what it says of no person."""
    _, height, width, _ = declared["shape"]
    raw = ["-s", f"{width}x{height}", "-pix_fmt", "rgb24", "-f", "rawvideo", "-"]
    levels = np.frombuffer(subprocess.check_output(["ffmpeg", "-v", "error", "-i", path, *raw]), np.uint8)
    dtype = np.dtype(declared["dtype"])
    return (levels.astype(int) + np.iinfo(dtype).min).astype(dtype).reshape(declared["shape"])


def run_onnxruntime(path: Path, picture: Any, optimises: bool = True) -> list[Any]:
    options = onnxruntime.SessionOptions()
    if not optimises:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.x64quantprecision", "1")
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return list(session.run(None, {session.get_inputs()[0].name: picture}))


def run_openvino(path: Path, picture: Any) -> list[Any]:
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}
    return list(openvino.Core().compile_model(path, "CPU", settings)(picture).to_tuple())


def sure_part(family: str, found: Any, wanted: Any) -> tuple[Any, Any]:
    """Where nothing stands out, arg-max and suppression go by rounding, so that part is left out."""
    if family == "movenet":
        sure = wanted[..., 2] > SURE
        return (found[sure], wanted[sure]) if sure.any() else (found[..., 2], wanted[..., 2])
    if family == "movenet-multipose":
        people = wanted[..., -1] > SURE
        joints = [each[people][:, :51].reshape(-1, 17, 3) for each in (found, wanted)]
        return sure_part("movenet", *joints)
    return found, wanted


def error(found: Any, wanted: Any, is_quantised: bool) -> float:
    """As a share of the largest number. With integers, which round apart here and there, it is the mean."""
    if found.shape != wanted.shape or found.dtype != wanted.dtype:
        return float("inf")
    found, wanted = found.astype(np.float64), wanted.astype(np.float64)
    differences = np.abs(found - wanted) / max(np.abs(wanted).max(initial=0), 1e-30)
    return float(differences.mean() if is_quantised else differences.max(initial=0))


def check(sinew: str, model: Path, golden: Path, folder: Path, outputs: list[str]) -> dict[str, Any]:
    path = folder / "cut.onnx"
    options = [*size_option(golden), *(f"--outputs={name}" for name in outputs)]
    report = sinew_json(sinew, "export", model, "-o", path, *options)
    onnx.checker.check_model(path, full_check=True)
    proto = onnx.load(path)
    is_quantised = any(node.op_type == "QuantizeLinear" for node in proto.graph.node)

    picture = np.load(golden / "input.npy") if golden.exists() else smooth_picture(report["inputs"][0])
    if is_quantised and picture.itemsize == 1:
        picture = photo(golden.parents[1] / "expected/movenet/squat.bmp", report["inputs"][0])
    np.save(folder / "input.npy", picture)
    names = [each["name"] for each in report["outputs"]]
    own = ["--backend=cpu", "--precision=fp32", "--threads=1", f"--input={folder}/input.npy"]
    ours = sinew_json(sinew, "run", model, *own, f"--save={folder}", *(f"--outputs={name}" for name in names))
    published = {file.stem: file for file in golden.glob("*.npy")}
    wanted = [np.load(published.get(it["name"].replace("/", "_"), it["file"])) for it in ours["outputs"]]
    if is_quantised:
        # Sinew does not round between layers, so the truth is the graph run node by node, as ONNX defines it.
        wanted = run_onnxruntime(path, picture, optimises=False)

    def worst(results: list[Any]) -> float:
        pairs = (sure_part(report["family"], *pair) for pair in zip(results, wanted, strict=True))
        return max(error(*pair, is_quantised) for pair in pairs)

    return {
        "outputs": names,
        "opset": proto.opset_import[0].version,
        "quantised": is_quantised,
        "errors": [worst(run(path, picture)) for run in (run_onnxruntime, run_openvino)],
    }


def main() -> None:
    sinew, model, golden, folder = sys.argv[1], *map(Path, sys.argv[2:])
    onnxruntime.set_default_logger_severity(3)
    whole = check(sinew, model, golden, folder, [])
    cut = check(sinew, model, golden, folder, [inner_tensor(sinew, model), *whole["outputs"][1:2]])
    versions = [onnxruntime.__version__, openvino.__version__.split("-")[0]]
    print(json.dumps({"whole": whole, "cut": cut, "versions": versions}))


if __name__ == "__main__":
    main()
