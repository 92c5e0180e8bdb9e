"""How near to the every-frame result interval=3 comes, with prediction and with the last pose held."""

import argparse
import math
import statistics
from dataclasses import dataclass

from bench.pose_runs import Record, frames_of, stage
from bench.support import print_table

BLAZEPOSE = ("pose_detection.tflite", "pose_landmark_full.tflite")
SURE_JOINT = 0.5


@dataclass(frozen=True)
class Case:
    video: str
    models: tuple[str, ...]
    # The error with prediction over the error without.
    target: float
    convert: str = ""


CASES = {
    "30 fps, BlazePose": Case("sports2d_demo.mp4", BLAZEPOSE, 0.8, "tiles=4"),
    "30 fps, MoveNet MultiPose": Case("sports2d_demo.mp4", ("movenet_multipose_fp16.tflite",), 0.8),
    "5 fps, BlazePose": Case("tfjs_pose_squats.mp4", BLAZEPOSE, 1.0),
    "5 fps, MoveNet": Case("tfjs_pose_squats.mp4", ("movenet_lightning_fp16.tflite",), 1.0),
}


def pose_error(truth: Record, pose: Record) -> float:
    pairs = zip(truth["keypoints"], pose["keypoints"], strict=True)
    errors = [math.dist(a[:2], b[:2]) for a, b in pairs if a[2] >= SURE_JOINT]
    return statistics.mean(errors) if errors else math.inf


def mean_errors(every: list[Record], held: list[Record], predicted: list[Record]) -> tuple[float, float]:
    """In pixels, over the people whom the sparse runs have found too. Those two runs have the same tracks."""
    errors = []
    for truths, holds, predictions in zip(every, held, predicted, strict=True):
        for truth in truths["poses"]:
            pairs = zip(holds["poses"], predictions["poses"], strict=True)
            nearest = min(
                ((pose_error(truth, a), pose_error(truth, b)) for a, b in pairs), key=sum, default=None
            )
            if nearest and min(nearest) < max(truth["box"][2:]) / 2:
                errors.append(nearest)
    return statistics.mean(e[0] for e in errors), statistics.mean(e[1] for e in errors)


def measure(arguments: argparse.Namespace, case: Case) -> list[object]:
    def frames(interval: int, prediction: str) -> list[Record]:
        properties = (case.convert, f"interval={interval}", f"prediction={prediction}")
        chain = [
            word for model in case.models for word in stage(arguments.data / "models" / model, *properties)
        ]
        return frames_of(arguments.build, arguments.data / "videos" / case.video, chain)

    held, predicted = mean_errors(frames(1, "false"), frames(3, "false"), frames(3, "true"))
    return [f"{held:.1f}", f"{predicted:.1f}", f"{predicted / held:.2f}", case.target]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--only", default="", help="only cases whose name contains this")


def run(arguments: argparse.Namespace) -> None:
    print_table(
        "Mean error against the every-frame result, in pixels",
        ["Video and model", "Held", "Predicted", "Ratio", "At most"],
        [[name, *measure(arguments, case)] for name, case in CASES.items() if arguments.only in name],
    )
