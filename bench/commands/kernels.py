"""What the vendors' compilers make of the GPU kernels that each model starts on. It fails on a spill.

It needs no GPU. A kernel's inner loop is the one with the most multiply-adds, and a model's figure is the
mean over its convolutions, weighed by their multiply-adds. Results are kept in the build folder, by the
kernel's text.
"""

import argparse
import json
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from bench.kernels.compilers import TARGETS, Compiled, output_of
from bench.support import ROOT, BenchError, existing, print_table, progress

FRAME_KERNELS = Path("frames")
QUICK_MODEL = "rtmpose-s-halpe26.onnx"
QUICK_TARGETS = ["sm_87", "rdna2", "pi"]


@dataclass(frozen=True)
class Dispatch:
    name: str
    multiply_adds: int
    # None for one that the sample has left out.
    kernel: Compiled | None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "models", nargs="*", type=Path, metavar="MODEL", help="default: the catalog's, in --data"
    )
    parser.add_argument("--targets", nargs="+", choices=TARGETS)
    parser.add_argument("--sample", action="store_true", help="compile one kernel of each kind and tile")
    parser.add_argument("--quick", action="store_true", help="a sample of RTMPose-s, on three targets")
    parser.add_argument("--details", action="store_true", help="also list each dispatch")


def catalog_models(data: Path) -> list[Path]:
    """Those of the catalog's files that are in the test data, in SINEW_MODEL_PATH or fetched."""
    catalog = json.loads((ROOT / "core" / "describe" / "catalog.json").read_text())
    fetched = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sinew" / "models"
    folders = [
        data / "modern",
        data / "models",
        *map(Path, os.environ.get("SINEW_MODEL_PATH", "").split(":")),
        fetched,
    ]
    models = []
    for name in catalog["files"]:
        if name.endswith((".onnx", ".tflite")):
            found = [folder / name for folder in folders if (folder / name).exists()]
            models += found[:1]
            if not found:
                progress(f"Left out, as it is not installed: {name}")
    return models


def dispatches_of(model: Path, target: str, settings: list[str], build: Path) -> list[Dispatch]:
    folder = build / "bench" / "compiled-kernels" / target
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as cache:
        listing = output_of(
            [build / "bench" / "default-kernels", folder, model, *settings], XDG_CACHE_HOME=cache
        )
    rows = [line.split(maxsplit=3) for line in listing.splitlines()]

    compiler = TARGETS[target][1]
    binaries = {folder / name: bindings for name, bindings, _, _ in rows if name != "-"}
    if new := {
        path: bindings for path, bindings in binaries.items() if not path.with_suffix(".txt").exists()
    }:
        for path, report in zip(new, compiler.reports(new), strict=True):
            path.with_suffix(".txt").write_text(report)
    kernels = {path.name: compiler.read(path.with_suffix(".txt").read_text()) for path in binaries}
    return [Dispatch(kind, int(multiply_adds), kernels.get(name)) for name, _, multiply_adds, kind in rows]


def cost_of(kernel: Compiled) -> float:
    """The inner loop's instructions for 128 multiply-adds."""
    return 128 * kernel.loop_instructions / kernel.loop_multiply_adds


def summary_of(dispatches: list[Dispatch]) -> list[object]:
    kernels = [dispatch.kernel for dispatch in dispatches if dispatch.kernel]
    products = [
        (d.multiply_adds, d.kernel)
        for d in dispatches
        if d.kernel and d.multiply_adds and d.kernel.loop_multiply_adds
    ]
    total = sum(weight for weight, _ in products)

    def mean(values: list[float], form: str) -> str:
        weighed = sum(weight * value for (weight, _), value in zip(products, values, strict=True))
        return format(weighed / total, form) if total else ""

    return [
        len(dispatches),
        mean([cost_of(kernel) for _, kernel in products], ".0f"),
        mean([kernel.has_tensor_cores for _, kernel in products], ".0%"),
        max(kernel.registers for kernel in kernels),
        sum(kernel.spills > 0 for kernel in kernels),
    ]


def print_details(title: str, dispatches: list[Dispatch]) -> None:
    rows = [
        [
            d.name,
            d.multiply_adds,
            f"{cost_of(k):.0f}" if d.multiply_adds and k.loop_multiply_adds else "",
            k.registers,
            k.spills,
        ]
        for d in dispatches
        if (k := d.kernel)
    ]
    print_table(title, ["Kernel", "Multiply-adds", "Instructions for 128", "Registers", "Spilled"], rows)


def run(arguments: argparse.Namespace) -> None:
    output_of([ROOT / "scripts" / "install-packages", "arm"])
    if subprocess.run(["ninja", "--quiet", "-C", arguments.build, "bench/default-kernels"]).returncode != 0:
        raise BenchError("cannot build bench/default-kernels, which needs Vulkan's headers and glslang")
    if arguments.quick:
        models = [existing(arguments.data / "modern" / QUICK_MODEL, "give --data")]
    else:
        models = arguments.models or [*catalog_models(arguments.data), FRAME_KERNELS]

    rows, spills = [], []
    for target in arguments.targets or (QUICK_TARGETS if arguments.quick else TARGETS):
        title, compiler = TARGETS[target]
        settings = [*compiler.settings(), f"sample={arguments.sample or arguments.quick:d}"]
        for model in models:
            progress(f"{title}: {model.name}")
            dispatches = dispatches_of(model, target, settings, arguments.build)
            rows.append([title, model.stem, *summary_of(dispatches)])
            spills += [f"{title}, {model.stem}: {d.name}" for d in dispatches if d.kernel and d.kernel.spills]
            if arguments.details:
                print_details(f"{title}: {model.stem}", dispatches)
    header = [
        "Dispatches",
        "Instructions for 128 multiply-adds",
        "On tensor cores",
        "Most registers",
        "Spilling",
    ]
    print_table("The default kernels", ["Target", "Model", *header], rows)
    if spills:
        raise BenchError("these kernels spill registers:\n  " + "\n  ".join(dict.fromkeys(spills)))
