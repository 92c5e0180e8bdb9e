"""Keypoint AP of models on COCO photos, by pycocotools, beside their time.

With no MODEL, it measures each catalog entry that is at hand. A time is the CPU time of one
inference on one thread.
"""

import argparse
import resource

from bench.coco import ONE_THREAD, Photos, Sinew, catalog_stages, models_at_hand
from bench.support import print_table, progress

TIMED_RUNS = 50


def cpu_ms(sinew: Sinew, file: str) -> str:
    """The difference between two runs leaves out loading, and CPU time leaves out other programs."""

    def seconds(runs: int) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        sinew("bench", file, "--runs", str(runs), *ONE_THREAD)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    return f"{1000 * (seconds(1 + TIMED_RUNS) - seconds(1)) / TIMED_RUNS:.0f}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "models", nargs="*", metavar="MODEL", help="a catalog name, a file or FINDER,LANDMARKS"
    )
    parser.add_argument("--min-score", help="default: the model family's")


def run(arguments: argparse.Namespace) -> None:
    photos = Photos(arguments.data)
    options = ["--min-score", arguments.min_score] if arguments.min_score else []
    sinew = Sinew(arguments.build, arguments.data)
    stages = catalog_stages()
    rows = []
    for model in arguments.models or models_at_hand(sinew):
        progress(f"Measuring {model}")
        score = photos.score(photos.poses(sinew, model, *options))
        *finder, last = stages.get(model, model.split(","))
        finder_ms = cpu_ms(sinew, stages.get(finder[0], finder)[0]) if finder else "-"
        rows.append([f"`{model}`", f"{score:.1f}", finder_ms, cpu_ms(sinew, last)])
    print_table("Keypoint AP and time", ["Model", "AP", "Finder, ms", "Poses, ms"], rows)
