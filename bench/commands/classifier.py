"""Whether ResNet-18 gives ONNX Runtime's top label on real photos.

It downloads timm's weights from Hugging Face, and exports them to ONNX.
"""

import argparse
import array
import tempfile
from pathlib import Path

from bench.support import ROOT, BenchError, existing, print_table, python_with, run_measured

CLASSES = 1000


def logits_in(file: Path) -> list[float]:
    """The numbers of a .npy file are at its end."""
    return array.array("f", file.read_bytes()[-4 * CLASSES :]).tolist()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--backend", default="vulkan")
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--photos", type=int, default=8, help="how many of COCO's photos")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave resnet18.onnx there")


def compare(arguments: argparse.Namespace, folder: Path) -> list[tuple[str, int, int, str]]:
    sinew = existing(arguments.build / "tools" / "sinew", "build it")
    images = existing(arguments.data / "coco" / "images", "put photos there")
    photos = sorted(images.glob("*.jpg"))[: arguments.photos]
    python = python_with("huggingface_hub", "onnx", "onnxruntime", "pillow", "safetensors")
    run_measured([python, ROOT / "bench" / "resnet.py", folder, *photos])
    options = ["--backend", arguments.backend, "--precision", arguments.precision]
    rows = []
    for index, photo in enumerate(photos):
        files = [folder / "resnet18.onnx", f"--input={folder}/{index}.npy", f"--save={folder}"]
        run_measured([sinew, "run", *map(str, files), *options])
        ours, theirs = logits_in(folder / "logits.npy"), logits_in(folder / f"{index}.expected.npy")
        difference = max(abs(a - b) for a, b in zip(ours, theirs, strict=True))
        rows.append((photo.name, ours.index(max(ours)), theirs.index(max(theirs)), f"{difference:.1e}"))
    return rows


def run(arguments: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        rows = compare(arguments, folder)
    header = ["Photo", "Sinew", "ONNX Runtime", "Largest difference of a logit"]
    print_table(f"ResNet-18's top label on {arguments.backend}", header, rows)
    if any(ours != theirs for _, ours, theirs, _ in rows):
        raise BenchError("a label differs")
