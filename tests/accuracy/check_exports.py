#!/usr/bin/env python3
"""Exports pose architectures with random weights, and checks Sinew against ONNX Runtime on them.

    pip install torch torchvision ultralytics onnx onnxruntime
    meson devenv -C build python3 "$PWD/tests/accuracy/check_exports.py" FOLDER

Models already in FOLDER are not exported again.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
import torch
import ultralytics
from architectures import Rtmo, RtmPose

TOLERANCE = 1e-3


def calibrate(model: torch.nn.Module, shape: tuple[int, ...]) -> None:
    """Gives batch normalisation real statistics. Otherwise the signal dies out, and anything matches."""
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
    with torch.no_grad():
        model.train()(torch.rand(shape))
    model.eval()


def export_yolo(architecture: str, path: Path, shape: tuple[int, ...], **options: bool) -> None:
    yolo = ultralytics.YOLO(f"{architecture}.yaml")
    calibrate(yolo.model, shape)
    yolo.model.pt_path = str(path.with_suffix(".pt"))
    Path(yolo.export(format="onnx", imgsz=shape[2:], simplify=False, opset=17, **options)).rename(path)


def export_module(
    make: Callable[[], torch.nn.Module], outputs: list[str], opset: int, path: Path, shape: tuple[int, ...]
) -> None:
    model = make()
    calibrate(model, shape)
    torch.onnx.export(
        model,
        (torch.rand(shape),),
        path,
        input_names=["input"],
        output_names=outputs,
        opset_version=opset,
        dynamo=False,
    )


EXPORTS = {
    "yolov8n-pose": (partial(export_yolo, "yolov8n-pose"), (1, 3, 320, 320)),
    "yolo11n-pose": (partial(export_yolo, "yolo11n-pose"), (1, 3, 320, 320)),
    "yolo11n-pose-free-sides": (partial(export_yolo, "yolo11n-pose", dynamic=True), (1, 3, 192, 320)),
    "rtmpose": (partial(export_module, RtmPose, ["simcc_x", "simcc_y"], 11), (1, 3, 256, 192)),
    "rtmo": (partial(export_module, Rtmo, ["dets", "keypoints"], 17), (1, 3, 256, 256)),
}


def in_fixed_order(output: np.ndarray) -> np.ndarray:
    """RTMO sorts people by score, and near-ties may fall either way. Their left edges settle it."""
    return output[:, np.argsort(output.reshape(output.shape[1], -1)[:, 0])]


def largest_error(path: Path, shape: tuple[int, ...]) -> float:
    """As a share of each output's largest value."""
    image = np.random.default_rng(1).random(shape, np.float32)
    folder = path.with_suffix("")
    folder.mkdir(exist_ok=True)
    np.save(folder / "image.npy", image)
    subprocess.run(
        ["sinew", "run", path, "--input", folder / "image.npy", "--save", folder],
        check=True,
        stdout=subprocess.DEVNULL,
    )
    session = onnxruntime.InferenceSession(path)
    errors = []
    for output, expected in zip(
        session.get_outputs(), session.run(None, {session.get_inputs()[0].name: image}), strict=True
    ):
        actual = np.load(folder / f"{output.name}.npy")
        if path.stem == "rtmo":
            actual, expected = in_fixed_order(actual), in_fixed_order(expected)
        errors.append(
            np.abs(actual - expected).max() / np.abs(expected).max()
            if actual.shape == expected.shape
            else np.inf
        )
    return float(np.max(errors))


def skeleton_in_pipeline(path: Path) -> str:
    chain = "videotestsrc num-buffers=3 pattern=snow ! tensorconvert ! infer".split()
    chain += [f"model={path}", *"! poseparse ! posejson ! fdsink".split()]
    lines = subprocess.run(["gst-launch-1.0", "-q", *chain], check=True, stdout=subprocess.PIPE).stdout
    return str(json.loads(lines.splitlines()[-1])["skeleton"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    failures = 0
    for name, (export, shape) in EXPORTS.items():
        path = folder / f"{name}.onnx"
        if not path.exists():
            torch.manual_seed(1)
            export(path, shape)
        try:
            error, skeleton = largest_error(path, shape), skeleton_in_pipeline(path)
        except subprocess.CalledProcessError:
            error, skeleton = np.inf, "none"
        passed = error < TOLERANCE and skeleton == "coco-17"
        failures += not passed
        print(f"{name:26} error {error:.1e}  skeleton {skeleton}  {'ok' if passed else 'FAILED'}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
