"""Has other programs read the formats of `sinew pose`, and a browser show its report.

OpenSim reads the TRC and runs its inverse kinematics on it, pycocotools scores the COCO results, pose-format
reads OpenPose's JSON, bvhio plays the BVH, and python-osc receives the VMC. Chromium shows the report.
The exit status is 1 if any of them finds something else than the pose file holds.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

from bench.support import ROOT, BenchError, existing, python_with

READERS = ("opensim==4.6", "pycocotools", "bvhio", "python-osc", "tqdm")
# Only their data and their readers are used, which need none of what else they depend on.
BARE = ("--no-deps", "pose2sim==0.10.49", "pose-format==0.15.0")
CHECKS = ("trc", "coco", "openpose", "bvh", "vmc", "report")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--only", choices=CHECKS, action="append", help="may be given several times")
    parser.add_argument("--keep", type=Path, help="a folder for the files, whose poses are used again")


def run(arguments: argparse.Namespace) -> None:
    checks = arguments.only or CHECKS
    if "report" in checks:
        subprocess.run([ROOT / "scripts" / "install-packages", "browser"], stdout=2, check=True)
    sinew = existing(arguments.build / "tools" / "sinew", "build Sinew first").resolve()
    data = existing(arguments.data, "name the data folder with --data").resolve()
    bare = next(python_with(*BARE).parent.parent.glob("lib/*/site-packages"))
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        command = [python_with(*READERS), ROOT / "bench" / "format_readers.py", sinew, data, bare, *checks]
        if subprocess.run(command, cwd=folder).returncode != 0:
            raise BenchError("a reader has failed")
