"""A matrix product on OpenCL against CLBlast, as shipped and after its own tuner."""

import argparse
import hashlib
import json
import multiprocessing
import os
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench.clblast import RUNS, Clblast, median_ms
from bench.support import BenchError, Ratio, existing, print_table, progress

# The tuner has two short lists of likely settings and two vast ones, and takes the same share of each. So it
# runs on a 16th, which covers the first list before the time is up, and on smaller shares, which reach all.
TUNER_FRACTIONS = (16, 2048, 8192)
TUNER_SIDE = "512"
FINALISTS = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--side", type=int, default=1024, help="of the square matrices")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument(
        "--tuner-seconds", type=int, default=60, help="of CPU, for each of CLBlast's three searches"
    )
    parser.add_argument("--tuner-logs", type=Path, help="where their logs are kept, and found the next time")


def search(log: Path, fraction: int, seconds: int) -> None:
    if not shutil.which("clblast_tuner_xgemm"):
        raise BenchError("CLBlast's tuner is missing: install clblast-utils")
    progress(f"Running CLBlast's tuner for {seconds} s of CPU, into {log}")
    bound = ["prlimit", "--core=0", f"--cpu={seconds}", "timeout", str(10 * seconds), "stdbuf", "-oL"]
    sides = ["-m", TUNER_SIDE, "-n", TUNER_SIDE, "-k", TUNER_SIDE]
    command = [*bound, "clblast_tuner_xgemm", *sides, "-runs", "1", "-fraction", str(fraction)]
    log.parent.mkdir(parents=True, exist_ok=True)
    log.write_text(subprocess.run(command, cwd=log.parent, capture_output=True, text=True).stdout)


def tuner_results(folder: Path, seconds: int) -> list[dict[str, int]]:
    """The settings that the tuner found correct, fastest first."""
    found = []
    for fraction in TUNER_FRACTIONS:
        log = folder / f"fraction-{fraction}.log"
        if not log.exists():
            search(log, fraction, seconds)
        names: list[str] = []
        for line in log.read_text().splitlines():
            if "Parameters explored:" in line:
                names = line.split(":")[1].split()
            elif "results match" in line:
                cells = line.split("|")
                found.append(
                    (float(cells[7].split()[0]), dict(zip(names, map(int, cells[3].split()), strict=True)))
                )
    if not found:
        raise BenchError(f"CLBlast's tuner found nothing: see and then remove the logs in {folder}")
    return [settings for _, settings in sorted(found, key=lambda entry: entry[0])]


def run(arguments: argparse.Namespace) -> None:
    sinew = existing(arguments.build / "tools" / "sinew", "build it first")
    device = Clblast(1).device_name
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    key = hashlib.sha256(f"{device} {arguments.tuner_seconds}".encode()).hexdigest()[:8]
    results = tuner_results(
        arguments.tuner_logs or cache / "sinew-dev" / f"clblast-{key}", arguments.tuner_seconds
    )

    def theirs(settings: dict[str, int]) -> float:
        with multiprocessing.get_context("spawn").Pool(1) as process:
            return process.apply(median_ms, (arguments.side, settings))

    def ours(home: Path, precision: str, *command: str) -> str:
        product = ["--gemm", ",".join([str(arguments.side)] * 3), "--precision", precision]
        environment = {**os.environ, "XDG_CACHE_HOME": str(home), "SINEW_DEVICE": device}
        return subprocess.check_output(
            [sinew, *command, "--backend", "opencl", "--json", *product], env=environment, text=True
        )

    def our_ms(home: Path, precision: str) -> float:
        return float(
            json.loads(ours(home, precision, "bench", "--runs", str(RUNS), "--warmup", "1"))["median_ms"]
        )

    progress("Tuning Sinew, and timing the best of CLBlast's settings at full size")
    for precision in ("fp32", "fp16"):
        ours(cache, precision, "tune")
    best = min(results[:FINALISTS], key=theirs)
    with tempfile.TemporaryDirectory() as untuned:
        contestants: dict[str, Callable[[], float]] = {
            "CLBlast as shipped": lambda: theirs({}),
            f"CLBlast, best of {len(results)} settings": lambda: theirs(best),
            "Sinew fp32, untuned": lambda: our_ms(Path(untuned), "fp32"),
            "Sinew fp32, tuned": lambda: our_ms(cache, "fp32"),
            "Sinew fp16 storage, tuned": lambda: our_ms(cache, "fp16"),
        }
        rounds = [[measure() for measure in contestants.values()] for _ in range(arguments.rounds)]
    times = list(zip(*rounds, strict=True))
    print_table(
        f"{arguments.side}-cubed product on {device}",
        ["", "ms", "Times as fast as shipped", "Times as fast as tuned"],
        (
            [name, f"{statistics.median(own):.1f}", Ratio.of(times[0], own), Ratio.of(times[1], own)]
            for name, own in zip(contestants, times, strict=True)
        ),
    )
