"""What the elements cost round inference: time against videoconvertscale, peak memory, and idle CPU time."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from bench.pipeline import command, launch, quoted, trace, use_plugin
from bench.support import Ratio, existing, print_table, run_measured

FRAMES = 40


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rounds", type=int, default=5)


def crowd(
    arguments: argparse.Namespace, folder: Path, columns: int, rows: int, width: int, height: int
) -> str:
    """A source of NV12 frames, each in memory of its own, that show a grid of copies of one person."""
    video = existing(arguments.data / "videos" / "tfjs_pose_squats.mp4", "give --data")
    frame = folder / f"{columns}x{rows}-{width}.nv12"
    cell_width, cell_height = width // columns, height // rows
    places = " ".join(
        f"sink_{i}::xpos={i % columns * cell_width} sink_{i}::ypos={i // columns * cell_height}"
        for i in range(columns * rows)
    )
    launch(
        f"filesrc location={quoted(video)} ! decodebin ! identity eos-after=2"
        " ! videocrop left=180 right=180 top=80 bottom=188 ! videoscale"
        f" ! video/x-raw,width={cell_width},height={cell_height},pixel-aspect-ratio=1/1 ! tee name=copies"
        f" compositor name=grid {places} ! video/x-raw,format=NV12,width={width},height={height}"
        f" ! filesink location={frame}" + " copies. ! queue ! grid." * (columns * rows)
    )
    os.truncate(frame, width * height * 3 // 2)
    return (
        f"multifilesrc location={frame} num-buffers={FRAMES}"
        f" ! rawvideoparse format=nv12 width={width} height={height} framerate=30/1"
    )


def element_times(description: str) -> dict[str, float]:
    return {name: median(times) for name, times in trace(description).inside.items()}


def frame_costs(arguments: argparse.Namespace, folder: Path) -> None:
    models = arguments.data / "models"
    lines = folder / "poses.jsonl"
    five = crowd(arguments, folder, 5, 1, 1920, 1080)

    def conversion(source: str) -> float:
        # PoseNet takes only sides of 16n+1, so 257 stands for 256 on both sides of the comparison.
        model = quoted(models / "posenet_mobilenet_075.onnx")
        infer = f"infer model={model} input-size=257x257 backend=cpu threads=1"
        times = element_times(f"{source} ! tensorconvert name=convert fit=stretch ! {infer} ! fakesink")
        return times["convert"]

    def parsing_and_drawing(source: str, size: str) -> tuple[float, int]:
        model = quoted(models / "posenet_mobilenet_075.onnx")
        times = element_times(
            f"{source} ! tensorconvert ! infer model={model} input-size={size} backend=cpu threads=1"
            " ! poseparse name=parse max-poses=100 ! poseoverlay name=overlay"
            f" ! posejson ! filesink location={lines}"
        )
        return times["parse"] + times["overlay"], len(json.loads(lines.read_text().splitlines()[-1])["poses"])

    theirs, converting, drawing = [], [], []
    for _ in range(arguments.rounds):
        scale = "videoconvertscale name=scale add-borders=false ! video/x-raw,format=RGB,width=257,height=257"
        theirs.append(element_times(f"{five} ! {scale} ! fakesink")["scale"])
        converting.append(conversion(five))
        milliseconds, people = parsing_and_drawing(five, "513x289")
        drawing.append(milliseconds)
    print_table(
        "One 1080p NV12 frame",
        ["Work", "ms", "Times as fast as videoconvertscale"],
        [
            ["`videoconvertscale` to 257x257 RGB", f"{median(theirs):.2f}", ""],
            ["`tensorconvert` to 257x257 floats", f"{median(converting):.2f}", Ratio.of(theirs, converting)],
            [
                f"`poseparse` and `poseoverlay`, {people} people",
                f"{median(drawing):.2f}",
                Ratio.of(theirs, drawing),
            ],
        ],
    )

    small, large = crowd(arguments, folder, 5, 1, 1200, 676), crowd(arguments, folder, 5, 1, 3800, 2136)
    few, few_people = parsing_and_drawing(crowd(arguments, folder, 2, 1, 384, 540), "97x145")
    many, many_people = parsing_and_drawing(crowd(arguments, folder, 10, 2, 1920, 1080), "481x289")
    print_table(
        "Growth",
        ["From, to", "Work", "Times the time"],
        [
            ["1200x676, 3800x2136", "`tensorconvert`", f"{conversion(large) / conversion(small):.1f}"],
            [
                "1200x676, 3800x2136",
                "`poseparse` and `poseoverlay`",
                f"{parsing_and_drawing(large, '513x289')[0] / parsing_and_drawing(small, '513x289')[0]:.1f}",
            ],
            [
                f"{few_people} people, {many_people} people",
                "`poseparse` and `poseoverlay`",
                f"{many / few:.1f}",
            ],
        ],
    )


def memory_growth(arguments: argparse.Namespace, folder: Path) -> None:
    model = quoted(arguments.data / "models" / "posenet_mobilenet_075.onnx")

    def added(source: str, size: str) -> float:
        infer = f"infer model={model} input-size={size} backend=cpu"
        chain = f"tensorconvert ! {infer} ! poseparse max-poses=100 ! poseoverlay"
        without, with_us = (
            run_measured(command(f"{source} ! {part} ! fakesink", "-q"))[1] for part in ("identity", chain)
        )
        return with_us - without

    pixels = [added(crowd(arguments, folder, 5, 1, *size), "513x289") for size in ((1200, 676), (3800, 2136))]
    few = added(crowd(arguments, folder, 2, 1, 384, 540), "97x145")
    many = added(crowd(arguments, folder, 10, 2, 1920, 1080), "481x289")
    print(f"Ten times the pixels take {pixels[1] / pixels[0]:.1f} times the added memory,", end=" ")
    print(f"and ten times the people {many / few:.1f} times.\n")


def peak_memory(arguments: argparse.Namespace, chain: str) -> None:
    source = f"filesrc location={quoted(arguments.data / 'videos' / 'tfjs_pose_squats.mp4')} ! decodebin"
    rows = []
    for name, sink in {"fakesink": "fakesink", "x264enc": "videoconvert ! x264enc ! fakesink"}.items():
        without, with_us = (
            run_measured(command(f"{source} ! {part} ! {sink}", "-q"))[1] for part in ("identity", chain)
        )
        rows.append([f"`{name}`", f"{without:.0f}", f"{with_us:.0f}", f"{with_us - without:.0f}"])
    print_table("Peak memory with PoseNet at 385, MB", ["Ending in", "Without Sinew", "With", "Added"], rows)


def idle_time(chain: str) -> None:
    """The source gives a frame every 20 s, and the pipeline is watched in between."""
    description = f"videotestsrc ! video/x-raw,framerate=1/20 ! clocksync ! {chain} ! fakesink"
    with subprocess.Popen(command(description, "-q")) as process:

        def milliseconds_run() -> float:
            threads = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
            return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e6

        time.sleep(3)
        before = milliseconds_run()
        time.sleep(3)
        print(f"An idle pipeline used {milliseconds_run() - before:.2f} ms of CPU time in 3 s.\n")
        process.terminate()


def run(arguments: argparse.Namespace) -> None:
    use_plugin(arguments.build)
    with tempfile.TemporaryDirectory() as scratch:
        frame_costs(arguments, Path(scratch))
        memory_growth(arguments, Path(scratch))
    model = quoted(arguments.data / "models" / "posenet_mobilenet_075.onnx")
    chain = f"tensorconvert ! infer model={model} input-size=385x385 backend=cpu ! poseparse ! poseoverlay"
    peak_memory(arguments, chain)
    idle_time(chain)
