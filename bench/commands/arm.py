"""The Arm kernels without an Arm board: instructions beside XNNPACK's, and a model of the inner loops.

These are no timings. QEMU counts the instructions of one inference on a Cortex-A76, for the wheel that
`scripts/build-wheel arm64` makes and for LiteRT's. llvm-mca estimates the cycles of each product's loop, with
all its data in the first-level cache.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.support import ROOT, BenchError, existing, print_table, progress

MODELS = {
    "MoveNet Lightning": "models/movenet_lightning_fp16.tflite",
    "BlazePose detector": "models/pose_detection.tflite",
    "BlazePose full": "models/pose_landmark_full.tflite",
    "MoveNet Lightning int8": "models/movenet_single_pose_lightning_ptq.tflite",
    "RTMPose-s": "modern/rtmpose-s-halpe26.onnx",
}
PRECISIONS = ["fp32", "auto", "int8"]
# Each has its file, its function and the multiply-adds of one instruction.
LOOPS = {
    "Floats, 6x12": ("portable", r"multiply_tiles<.*Fp32Format, 6, 3>", 4),
    "Bytes, 6x12": ("neon_dot", r"multiply_tiles<.*DotFormat, 6, 3>", 16),
    "Halves, 6x24": ("neon_fp16", r"multiply_tiles<.*Fp16Format, 6, 3>", 8),
    "Depthwise 3x3": ("portable", r"depthwise_tiles<3, 1, 8>", 4),
    "Depthwise 5x5": ("portable", r"depthwise_tiles<5, 1, 8>", 4),
}
# LLVM has no model of the A76 itself. The N1 is its twin for servers.
CORES = {"Cortex-A76": "neoverse-n1", "Cortex-A55": "cortex-a55"}
CPUINFO = """processor : {}
Features : fp asimd evtstrm aes pmull sha1 sha2 crc32 atomics fphp asimdhp cpuid asimdrdm lrcpc dcpop asimddp
CPU implementer : 0x41
CPU architecture: 8
CPU variant : 0x4
CPU part : 0xd0b
CPU revision : 1

"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--wheel", type=Path, help="default: the arm64 one in dist/")
    parser.add_argument("--mca", default="llvm-mca-19", help="from LLVM 17 or later (llvm-mca-19)")
    parser.add_argument("--only", choices=["counts", "loops"])


def output_of(*command: str | Path, text: str = "") -> str:
    result = subprocess.run(command, input=text, capture_output=True, text=True)
    if result.returncode != 0:
        raise BenchError(f"`{' '.join(map(str, command))}` failed:\n{result.stderr}")
    return result.stdout


def print_counts(arguments: argparse.Namespace, folder: Path) -> None:
    cure = "run scripts/build-wheel arm64"
    wheel = arguments.wheel or next((ROOT / "dist").glob("*aarch64.whl"), ROOT / "dist" / "a wheel")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    root = existing(cache / "sinew-dev" / "wheel-arm64", cure)
    # XNNPACK chooses its kernels by this file, and QEMU looks for it in the root first.
    (root / "proc").mkdir(exist_ok=True)
    (root / "proc" / "cpuinfo").write_text("".join(CPUINFO.format(n) for n in range(os.cpu_count() or 1)))
    plugin, python = folder / "count.so", root / "usr" / "bin" / "python3"
    output_of("cc", "-O2", "-shared", "-fPIC", ROOT / "bench" / "count_instructions.c", "-o", plugin)
    qemu: list[str | Path] = ["qemu-aarch64", "-cpu", "cortex-a76", "-L", root, "-E", f"PYTHONPATH={folder}"]
    version = output_of(*qemu, python, "-V").split()[1]
    platforms = [f"--platform=manylinux_2_{minor}_aarch64" for minor in range(17, 42)]
    pip = [sys.executable, "-m", "pip", "install", "--only-binary=:all:", f"--python-version={version}"]
    output_of(*pip, *platforms, "--target", folder, existing(wheel, cure), "ai-edge-litert")

    rows = []
    for name, file in MODELS.items():
        progress(name)
        path = existing(arguments.data / file, "give --data")
        runtimes = [*PRECISIONS, *["litert"] * (path.suffix == ".tflite")]
        printed = output_of(
            *qemu, "-plugin", plugin, python, ROOT / "bench" / "arm_inference.py", path, *runtimes
        )
        counts = [int(count) / 1e6 for count in printed.split()[1::2]]
        peer = [f"{counts[3]:.0f}", f"{counts[3] / counts[1]:.2f}"] if len(counts) > 3 else ["", ""]
        rows.append([name, *(f"{count:.0f}" for count in counts[:3]), *peer])
    header = ["Model", *(f"`{it}`" for it in PRECISIONS), "XNNPACK", "Its count over `auto`'s"]
    print_table("Millions of instructions for one inference", header, rows)


def multiplications(loop: list[str]) -> int:
    return sum(it.startswith(("fmla", "sdot")) for it in loop)


def main_loop(assembly: str, function: str) -> list[str]:
    """The loop with the largest share of multiplications."""
    start = re.search(rf"^\S.*{function}.*:$", assembly, re.MULTILINE)
    if not start:
        raise BenchError(f"the kernels have no function like {function}")
    labels: dict[str, int] = {}
    instructions: list[str] = []
    loops = []
    for line in assembly[start.end() : assembly.index(".cfi_endproc", start.end())].splitlines():
        if line.startswith(".L"):
            labels[line.rstrip(":")] = len(instructions)
        elif re.match(r"\t[a-z]", line):
            instructions.append(line.strip())
            if line.split()[-1] in labels:
                loops.append(instructions[labels[line.split()[-1]] :])
    # The loop for the last few words has fewer, and the loops round it have many other instructions.
    return max(
        (it for it in loops if multiplications(it) >= 24), key=lambda it: multiplications(it) / len(it)
    )


def print_loops(arguments: argparse.Namespace, folder: Path) -> None:
    (folder / "hwy").symlink_to("/usr/include/hwy")
    compiler = ["aarch64-linux-gnu-g++", "-std=c++20", "-O2", "-fno-math-errno", f"-I{ROOT}", f"-I{folder}"]
    assemblies = {
        file: output_of(
            "c++filt", text=output_of(*compiler, "-S", "-o-", ROOT / f"backends/cpu/simd/{file}.cpp")
        )
        for file in {file for file, _, _ in LOOPS.values()}
    }
    rows = []
    for name, (file, function, each) in LOOPS.items():
        loop = main_loop(assemblies[file], function)
        multiplies = multiplications(loop)
        rates = []
        for core in CORES.values():
            report = output_of(
                arguments.mca, "-mtriple=aarch64", f"-mcpu={core}", "-iterations=100", text="\n".join(loop)
            )
            cycles = int(report.split("Total Cycles:")[1].split()[0]) / 100
            rates.append(f"{multiplies * each / cycles:.1f}")
        rows.append([name, len(loop), multiplies, *rates])
    print_table(
        "Inner loops, in multiply-adds a cycle", ["Loop", "Instructions", "Multiplications", *CORES], rows
    )


def run(arguments: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        if arguments.only != "loops":
            print_counts(arguments, Path(folder))
        if arguments.only != "counts":
            print_loops(arguments, Path(folder))
