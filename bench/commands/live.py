"""A 30 fps live stream past models that take 200 ms: the delay added, and whether people are still followed.

The models are slowed by real convolutions that change nothing, so inference keeps a core busy.
"""

import argparse
import json
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from statistics import median

from bench.pipeline import launch, percentile, quoted, trace, use_plugin
from bench.support import ROOT, existing, print_table, python_with

FRAME_MS = 1000 / 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--inference-ms", type=float, default=200, help="how slow to make each model")


def slowed(arguments: argparse.Namespace, name: str, folder: Path, *options: str) -> Path:
    model = existing(arguments.data / "models" / name, "give --data")

    def milliseconds_with(count: int) -> float:
        python = python_with("onnx", "ai-edge-litert")
        subprocess.run(
            [python, ROOT / "bench" / "slow_model.py", model, folder / name, str(count)], check=True
        )
        bench = [arguments.build / "tools" / "sinew", "bench", folder / name, "--json", "--backend=cpu"]
        output = subprocess.check_output([*bench, "--threads=1", "--runs=3", *options])
        return float(json.loads(output)["median_ms"])

    base = milliseconds_with(0)
    each = (milliseconds_with(4) - base) / 4
    milliseconds_with(max(0, round((arguments.inference_ms - base) / each)))
    return folder / name


def run(arguments: argparse.Namespace) -> None:
    use_plugin(arguments.build)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        clip, lines = folder / "clip.nv12", folder / "poses.jsonl"
        video = existing(arguments.data / "videos" / "tfjs_pose_squats.mp4", "give --data")
        launch(
            f"filesrc location={quoted(video)} ! decodebin ! videoconvert ! video/x-raw,format=NV12"
            f" ! videorate ! video/x-raw,framerate=30/1 ! filesink location={clip}"
        )
        camera = (
            f"filesrc location={clip} blocksize={720 * 1280 * 3 // 2}"
            " ! rawvideoparse format=nv12 width=720 height=1280 framerate=30/1 ! clocksync"
        )

        def stage(number: int, model: Path, options: str = "") -> str:
            return (
                f"tensorconvert name=convert{number}"
                f" ! infer name=infer{number} mode=live backend=cpu threads=1 model={model} {options}"
                f" ! poseparse name=parse{number}"
            )

        posenet = slowed(arguments, "posenet_mobilenet_075.onnx", folder, "--input-size=385x385")
        detector = slowed(arguments, "pose_detection.tflite", folder)
        landmarks = slowed(arguments, "pose_landmark_full.tflite", folder, "--outputs=Identity,Identity_3")
        rows = []
        for name, chain in {
            "PoseNet at 385": stage(1, posenet, "input-size=385x385"),
            "BlazePose, both stages": f"{stage(1, detector)} ! {stage(2, landmarks)}",
        }.items():
            result = trace(
                f"{camera} ! {chain} ! poseoverlay name=overlay ! posejson ! filesink location={lines}"
            )
            ours = [
                times
                for key, times in result.inside.items()
                if key.startswith(("convert", "infer", "parse", "overlay"))
            ]
            delays = [sum(frame) for frame in zip(*ours, strict=True)]
            people = [
                [pose["id"] for pose in json.loads(line)["poses"]] for line in lines.read_text().splitlines()
            ]
            first = next((index for index, ids in enumerate(people) if ids), len(people))
            followed = max(Counter(id for ids in people for id in ids).values(), default=0)
            rows.append(
                [
                    name,
                    " + ".join(
                        f"{float(stats['inference-time-ms']):.0f}"
                        for _, stats in sorted(result.stats.items())
                    ),
                    f"{len(people)} of {clip.stat().st_size // (720 * 1280 * 3 // 2)}",
                    f"{median(delays):.2f}",
                    f"{percentile(delays, 0.99):.2f}",
                    f"{percentile(delays, 0.99) / FRAME_MS:.2f}",
                    f"{first * FRAME_MS:.0f}",
                    f"{followed / max(len(people) - first, 1):.0%}",
                ]
            )
    print_table(
        "Live, 720x1280 at 30 fps",
        [
            "Model",
            "Inference, ms",
            "Frames passed",
            "Delay, median ms",
            "99th percentile",
            "Of a frame time",
            "Found after, ms",
            "Then followed, one id",
        ],
        rows,
    )
