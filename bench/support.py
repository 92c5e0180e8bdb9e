"""What the benchmarks share."""

import hashlib
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("SINEW_TEST_DATA", ROOT.parent / "shared" / "data"))


class BenchError(Exception):
    """A failure that the user can act on."""


def existing(path: Path, cure: str) -> Path:
    if not path.exists():
        raise BenchError(f"{path} is missing: {cure}")
    return path


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def python_with(*packages: str) -> Path:
    """A Python with these packages from PyPI, in an environment of their own in the user's cache."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = cache / "sinew-dev" / f"bench-{hashlib.sha256(' '.join(packages).encode()).hexdigest()[:8]}"
    python, complete = folder / "bin" / "python", folder / "complete"
    if not complete.exists():
        progress(f"Installing {', '.join(packages)} into {folder}")
        for command in (
            [sys.executable, "-m", "venv", str(folder)],
            [str(python), "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *packages],
        ):
            if subprocess.run(command, stdout=sys.stderr).returncode != 0:
                raise BenchError(f"`{' '.join(command)}` failed. It needs python3-venv and access to PyPI")
        complete.touch()
    return python


def run_measured(command: Sequence[str | Path]) -> tuple[str, float]:
    """What a command prints, and its peak memory in MB."""
    # A child's own account would start from the size of this Python.
    timer = existing(Path("/usr/bin/time"), "install the package `time`")
    with tempfile.NamedTemporaryFile("r") as kilobytes:
        result = subprocess.run(
            [timer, "-f%M", "-o", kilobytes.name, *command], stdout=subprocess.PIPE, text=True
        )
        if result.returncode != 0:
            raise BenchError(f"`{' '.join(map(str, command))}` failed")
        return result.stdout, int(kilobytes.read()) * 1024 / 1e6


@dataclass(frozen=True)
class Ratio:
    """How many times as fast we were, over rounds in which the contestants took turns."""

    median: float
    low: float
    high: float

    @staticmethod
    def of(their_times: Sequence[float], our_times: Sequence[float]) -> "Ratio":
        rounds = [theirs / ours for theirs, ours in zip(their_times, our_times, strict=True)]
        return Ratio(statistics.median(rounds), min(rounds), max(rounds))

    def __str__(self) -> str:
        return f"{self.median:.2f} ({self.low:.2f}–{self.high:.2f})"


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"### {title}\n")
    for row in (header, ["---", *["---:"] * (len(header) - 1)], *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
