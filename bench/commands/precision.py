"""How far `precision=auto` or `int8` moves joints and AP from those of `fp32`, on COCO photos.

With no MODEL, it measures each catalog entry that is at hand. Distances are in pixels of the input of the
model that gives the joints.
"""

import argparse
import json
import math
from statistics import fmean, quantiles

from bench.coco import Photos, Sinew, catalog_stages, models_at_hand
from bench.pose_runs import Record
from bench.support import print_table, progress

CONFIDENT = 0.5
# A crop is at least this much larger than its person, so distances are not understated.
CROP_MARGIN = 1.1


def input_size(sinew: Sinew, file: str) -> tuple[int, int]:
    report = json.loads(sinew("inspect", "--json", file))
    # The plan has fixed the free sides. A model with a decoder of its own has no plan for the whole.
    shape = report["whole"].get("inputs", report["inputs"])[0]["shape"]
    height, width = shape[2:] if shape[1] == 3 else shape[1:3]
    return width, height


def joint_distances(exact: Record, other: Record) -> list[float]:
    pairs = zip(exact["keypoints"], other["keypoints"], strict=True)
    return [math.dist(a[:2], b[:2]) for a, b in pairs if a[2] >= CONFIDENT]


def distances(exact: Record, other: Record, size: tuple[int, int], crops: bool) -> list[float]:
    """Each person is compared with the nearest in the other run. One whom it lacks shows in the AP."""
    found = []
    for pose in exact["poses"]:
        candidates = [it for it in (joint_distances(pose, twin) for twin in other["poses"]) if it]
        seen = (
            [side * CROP_MARGIN for side in pose["box"][2:]] if crops else [exact["width"], exact["height"]]
        )
        scale = min(size[0] / seen[0], size[1] / seen[1])
        found += [distance * scale for distance in min(candidates, key=fmean, default=[])]
    return found


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "models", nargs="*", metavar="MODEL", help="a catalog name, a file or FINDER,LANDMARKS"
    )
    parser.add_argument("--precision", default="auto", help="what to compare with fp32 (auto)")


def run(arguments: argparse.Namespace) -> None:
    photos = Photos(arguments.data)
    sinew = Sinew(arguments.build, arguments.data)
    rows = []
    for model in arguments.models or models_at_hand(sinew):
        progress(f"Measuring {model}")
        *finder, last = catalog_stages().get(model, model.split(","))
        size = input_size(sinew, last)
        exact, other = (photos.poses(sinew, model, "--precision", it) for it in ("fp32", arguments.precision))
        moved = [it for a, b in zip(exact, other, strict=True) for it in distances(a, b, size, bool(finder))]
        percentiles = quantiles(moved, n=100)
        scores = [f"{photos.score(frames):.2f}" for frames in (exact, other)]
        spread = [f"{it:.3f}" for it in (percentiles[49], percentiles[98], max(moved))]
        rows.append([f"`{model}`", *scores, *spread, f"{sum(it > 0.25 for it in moved)} of {len(moved)}"])
    header = [
        "Model",
        "AP, fp32",
        f"AP, {arguments.precision}",
        "Median, px",
        "99th percentile",
        "Most",
        "Over 0.25",
    ]
    print_table(f"{arguments.precision} against fp32", header, rows)
