"""backend=onnxruntime on two providers: its poses, and what it adds to the runtime's own time."""

import argparse
import csv
import json
import math
import os
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

from bench.pipeline import quoted, trace, use_plugin
from bench.pose_runs import Record, frames_of, stage
from bench.support import ROOT, BenchError, Ratio, existing, print_table, progress, python_with, run_measured

PROVIDERS = ("cpu", "openvino")
# Each is a finder and a landmark model.
PAIRS = {
    "blazepose-full": ("models/pose_detection.tflite", "models/pose_landmark_full.tflite"),
    "rtmpose-s": ("modern/rtmdet-nano-person.onnx", "modern/rtmpose-s-halpe26.onnx"),
}
MOST_PIXELS = 0.1
RUNS = 30

Points = list[tuple[float, float, float]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("part", nargs="?", choices=["poses", "speed"], help="by default, both")
    parser.add_argument("--rounds", type=int, default=3)


def on(provider: str) -> str:
    return f"backend=onnxruntime provider={provider} threads=1"


def export(arguments: argparse.Namespace, model: Path, target: Path, *options: str) -> Path:
    run_measured([arguments.build / "tools" / "sinew", "export", model, "-o", target, *options])
    return target


def clip(arguments: argparse.Namespace) -> Path:
    return existing(arguments.data / "videos" / "tfjs_pose_squats.mp4", "give --data")


def people_in(frame: Record) -> list[Points]:
    return [[(x, y, score) for x, y, score in pose["keypoints"]] for pose in frame["poses"]]


def largest_distance(found: list[Points], wanted: list[Points], least_score: float = -math.inf) -> float:
    if len(found) != len(wanted):
        return math.inf
    pairs = (pair for people in zip(found, wanted, strict=True) for pair in zip(*people, strict=True))
    return max((math.dist(a[:2], b[:2]) for a, b in pairs if min(a[2], b[2]) > least_score), default=0)


def check_clip(arguments: argparse.Namespace) -> bool:
    def people(models: tuple[str, str], backend: str) -> list[Points]:
        paths = ",".join(str(arguments.data / model) for model in models)
        chain = ["!", "posedetect", f"model={paths}", "precision=fp32", *backend.split()]
        return [
            each for frame in frames_of(arguments.build, clip(arguments), chain) for each in people_in(frame)
        ]

    rows = []
    passed = True
    for name, models in PAIRS.items():
        progress(name)
        wanted = people(models, "backend=cpu threads=1")
        distances = [largest_distance(people(models, on(provider)), wanted) for provider in PROVIDERS]
        passed &= bool(wanted) and max(distances) <= MOST_PIXELS
        rows.append([name, len(wanted), *(f"{distance:.3f}" for distance in distances)])
    print_table(
        "Largest distance from backend=cpu on the squats clip, pixels", ["Model", "Poses", *PROVIDERS], rows
    )
    return passed


def published_people(table: Path) -> list[Points]:
    people: dict[str, Points] = defaultdict(list)
    for row in csv.DictReader(table.read_text().splitlines()):
        people[row["pose_id"]].append(
            (float(row["keypoint_x"]), float(row["keypoint_y"]), float(row["keypoint_score"]))
        )
    return list(people.values())


def check_quantised(arguments: argparse.Namespace, scratch: Path) -> bool:
    """Coral's own photos and tolerances: pixels of PoseNet's input, and shares of the photo for MoveNet."""
    cases = [
        (
            "posenet_mobilenet_v1_075_353_481_quant_decoder",
            "posenet/test_couple.jpg",
            "nearest",
            (481, 353),
            0,
            4,
        ),
        ("movenet_single_pose_lightning_ptq", "movenet/squat.bmp", "bilinear", (1, 1), 0.4, 0.04),
    ]
    rows = []
    passed = True
    for name, photo_name, sampling, (width, height), least_score, tolerance in cases:
        model = export(arguments, arguments.data / "models" / f"{name}.tflite", scratch / f"{name}.onnx")
        photo = arguments.data / "expected" / photo_name
        wanted = published_people(photo.parent / f"{name}_reference.csv")
        if photo.suffix == ".bmp":
            # decodebin cannot read it.
            original, photo = photo, scratch / "photo.png"
            run_measured(["ffmpeg", "-v", "error", "-i", original, photo])
        distances = []
        for backend in (*map(on, PROVIDERS), "backend=cpu"):
            chain = stage(model, f"fit=stretch filter={sampling}", backend)
            (frame,) = frames_of(arguments.build, photo, chain)
            found = [
                [(x * width / frame["width"], y * height / frame["height"], score) for x, y, score in person]
                for person in people_in(frame)
            ]
            distances.append(largest_distance(found, wanted, least_score))
        passed &= max(distances) <= tolerance
        rows.append([name, tolerance, *(f"{distance:.3g}" for distance in distances)])
    print_table(
        "Largest distance of exported quantised models from their publisher's results",
        ["Model", "Tolerance", *PROVIDERS, "backend=cpu"],
        rows,
    )
    return passed


def peer_ms(python: Path, provider: str, model: Path) -> float:
    return float(
        run_measured([python, ROOT / "bench" / "onnxruntime_peer.py", provider, model, str(RUNS)])[0]
    )


def bench_ms(arguments: argparse.Namespace, provider: str, model: Path) -> float:
    options = [f"--provider={provider}", "--precision=fp32", "--threads=1", f"--runs={RUNS}", "--json"]
    output, _ = run_measured([arguments.build / "tools" / "sinew", "bench", model, *options])
    return float(json.loads(output)["median_ms"])


def posedetect_ms(arguments: argparse.Namespace, provider: str, models: tuple[str, str]) -> float:
    """What the element reports for the landmark model: from the converted crop to the tensors on the host."""
    paths = ",".join(str(arguments.data / model) for model in models)
    stats = trace(
        f"filesrc location={quoted(clip(arguments))} ! decodebin ! identity eos-after={RUNS}"
        f" ! posedetect name=detect model={quoted(paths)} precision=fp32 max-poses=1"
        f" {on(provider)} ! fakesink"
    ).stats
    return float(stats["detect"]["inference-time-ms"])


def time_overhead(arguments: argparse.Namespace, python: Path, scratch: Path) -> None:
    rows = []
    for name, models in PAIRS.items():
        model = export(arguments, arguments.data / models[1], scratch / f"{name}.onnx", "--poses")
        for provider in PROVIDERS:
            progress(f"{name} on {provider}")
            rounds = [
                (
                    peer_ms(python, provider, model),
                    bench_ms(arguments, provider, model),
                    posedetect_ms(arguments, provider, models),
                )
                for _ in range(arguments.rounds)
            ]
            own, *ours = zip(*rounds, strict=True)
            rows.append([name, provider, f"{median(own):.2f}", *(Ratio.of(times, own) for times in ours)])
    print_table(
        "Time as a multiple of ONNX Runtime's own on the same export, one thread",
        ["Landmark model", "Provider", "ONNX Runtime, ms", "sinew bench", "posedetect"],
        rows,
    )


def time_mask(arguments: argparse.Namespace, python: Path, scratch: Path) -> None:
    model = arguments.data / PAIRS["blazepose-full"][1]
    files = (
        export(arguments, model, scratch / "whole.onnx"),
        export(arguments, model, scratch / "cut.onnx", "--poses"),
    )
    rounds = [[peer_ms(python, "cpu", file) for file in files] for _ in range(arguments.rounds)]
    whole, cut = zip(*rounds, strict=True)
    print_table(
        "BlazePose full in ONNX Runtime, one thread",
        ["Whole, ms", "Without its mask, ms", "Speed-up"],
        [[f"{median(whole):.2f}", f"{median(cut):.2f}", Ratio.of(whole, cut)]],
    )


def run(arguments: argparse.Namespace) -> None:
    use_plugin(arguments.build)
    # Intel's build has both providers.
    python = python_with("onnxruntime-openvino")
    os.environ["SINEW_ONNXRUNTIME"] = str(
        next(python.parents[1].glob("lib/*/site-packages/onnxruntime/capi"))
    )
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.part != "poses":
            time_mask(arguments, python, Path(scratch))
            time_overhead(arguments, python, Path(scratch))
        if arguments.part != "speed" and not all(
            [check_clip(arguments), check_quantised(arguments, Path(scratch))]
        ):
            raise BenchError("poses differ")
