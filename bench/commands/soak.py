"""Real video, round and round through the whole chain: growth in memory, descriptors, threads and result age.

Each round ends in black frames, so that people leave and come back under new ids. The exit status is 1 if
memory grows by 1 MB after the warm-up, if descriptors or threads grow, or if people were seldom found.
"""

import argparse
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from bench.pipeline import launch, quoted, use_plugin
from bench.support import BenchError, existing, print_table, progress

FPS = 30
FRAMES_PER_SAMPLE = 50
# Each end of the run is the median of this many samples, as one sample also holds the frames in flight.
SAMPLES_PER_END = 9
MOST_GROWTH_MB = 1
LEAST_SHARE_WITH_PEOPLE = 0.25
# What puts frames in each back end's own kind of memory. Others read them from the pool that they offer.
UPLOADS = {
    "vulkan": "vulkanupload !",
    "cuda": "cudaupload ! video/x-raw(memory:CUDAMemory) !",
}

Sample = dict[str, float]


@dataclass(frozen=True)
class Clip:
    path: Path
    width: int
    height: int

    @property
    def frame_bytes(self) -> int:
        return self.width * self.height * 3 // 2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("video", nargs="?", type=Path, help="with people in view (default: the squats clip)")
    parser.add_argument("--frames", type=int, default=100_000, help="after the warm-up")
    parser.add_argument("--warm-up", type=int, default=1000, help="frames")
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--model", default="blazepose-lite", help="as posedetect takes it")
    parser.add_argument("--live", action="store_true", help=f"at {FPS} fps, in live mode")
    parser.add_argument("--system-memory", action="store_true", help="do not upload frames to the device")
    parser.add_argument("--seconds", type=float, default=13, help="how much of the video to take")
    parser.add_argument("--gap", type=float, default=1.33, help="seconds of black after each round")
    parser.add_argument("--height", type=int, default=320, help="to scale the video to")
    parser.add_argument(
        "--set", action="append", default=[], metavar="NAME=VALUE", help="a property of posedetect"
    )


def decode(video: Path, clip: Path, height: int, seconds: float, gap: float) -> Clip:
    """Sides are multiples of 8, so that no row is padded."""
    upright = f"filesrc location={quoted(video)} ! decodebin ! videoconvert ! videoflip video-direction=auto"
    shown = launch(f"-v {upright} ! identity eos-after=2 ! fakesink")
    sides = re.findall(r"fakesink0.*caps = .*? width=\(int\)(\d+), height=\(int\)(\d+)", shown)
    if not sides:
        raise BenchError(f"{video} has no frames")
    height = max(8, height // 8 * 8)
    width = max(8, round(height * int(sides[-1][0]) / int(sides[-1][1]) / 8) * 8)
    launch(
        f"{upright} ! videoscale ! videoconvert ! video/x-raw,format=I420,width={width},height={height}"
        f" ! videorate ! video/x-raw,framerate={FPS}/1 ! identity eos-after={round(seconds * FPS) + 1}"
        f" ! filesink location={quoted(clip)}"
    )
    with clip.open("ab") as file:
        file.write((b"\x10" * (width * height) + b"\x80" * (width * height // 2)) * round(gap * FPS))
    return Clip(clip, width, height)


def play(arguments: argparse.Namespace, clip: Clip) -> list[Sample]:
    upload = "" if arguments.system_memory else UPLOADS.get(arguments.backend, "")
    # videoconvert writes each frame into a pool, as a camera or a decoder does.
    pipeline = (
        f"appsrc name=source format=time is-live={arguments.live}"
        f" ! video/x-raw,format=I420,width={clip.width},height={clip.height},framerate={FPS}/1"
        f" ! clocksync sync={arguments.live} ! videoconvert ! video/x-raw,format=NV12 ! {upload}"
        f' posedetect name=detector model="{arguments.model}" backend={arguments.backend} threads=1'
        f" {' '.join(arguments.set)} ! poseoverlay ! posejson ! fakesink name=sink"
    )
    loop = existing(arguments.build / "bench" / "soak-loop", "build with the tests")
    frames = arguments.warm_up + arguments.frames
    numbers = map(str, (clip.frame_bytes, FPS, frames, FRAMES_PER_SAMPLE))
    environment = {"SINEW_MODEL_PATH": str(arguments.data / "models")} | os.environ
    samples: list[Sample] = []
    with subprocess.Popen(
        [loop, pipeline, clip.path, *numbers], env=environment, stdout=subprocess.PIPE, text=True
    ) as process:
        for line in process.stdout or ():
            samples.append({name: float(value) for name, value in re.findall(r"(\w+)=(\S+)", line)})
            if samples[-1]["frames"] % 1000 == 0:
                progress(line.strip())
    if process.returncode != 0:
        raise BenchError(f"the pipeline failed: {pipeline}")
    return [sample for sample in samples if sample["frames"] >= arguments.warm_up]


def age_of(samples: list[Sample]) -> str:
    results = sum(sample["results"] for sample in samples)
    if not results:
        return "no result"
    mean = sum(sample["sum_of_ages_ms"] for sample in samples) / results
    return f"{mean:.0f} ({max(sample['worst_age_ms'] for sample in samples):.0f})"


def report(title: str, samples: list[Sample]) -> list[str]:
    """Gives what is wrong."""
    rows, faults = [], []
    for key, name, unit, decimals, too_much in (
        ("resident", "Resident memory, MB", 1e6, 3, MOST_GROWTH_MB),
        # The kernel drops pages of libraries when it is short of memory, which could hide growth.
        ("own", "Memory that no file backs, MB", 1e6, 3, MOST_GROWTH_MB),
        ("heap", "Heap in use, MB", 1e6, 3, MOST_GROWTH_MB),
        ("descriptors", "Descriptors", 1, 0, 1),
        ("threads", "Threads", 1, 0, 1),
    ):
        values = [sample[key] / unit for sample in samples]
        first, last = median(values[:SAMPLES_PER_END]), median(values[-SAMPLES_PER_END:])
        rows.append([name, *(f"{value:.{decimals}f}" for value in (first, last, last - first, max(values)))])
        if last - first >= too_much:
            faults.append(f"{name}: grew by {last - first:.{decimals}f}")
    print_table(title, ["", "After warm-up", "At the end", "Growth", "Most"], rows)

    count = {key: round(samples[-1][key] - samples[0][key]) for key in samples[0]}
    share = count["with_people"] / count["frames"]
    print(
        f"{count['frames']} frames, of which {count['inferred']} were inferred,"
        f" {count['searched']} searched by a detector and {count['downloads']} downloaded."
        f" People in {share:.0%}, under {count['ids']} ids."
    )
    quarter = len(samples) // 4
    ages = [age_of(samples[1 + index * quarter :][:quarter]) for index in range(4)]
    print(f"Result age in each quarter, mean (worst) ms: {', '.join(ages)}.")
    if share < LEAST_SHARE_WITH_PEOPLE:
        faults.append(f"people were in only {share:.0%} of the frames, so little was tried")
    return faults


def run(arguments: argparse.Namespace) -> None:
    if arguments.frames < (least := 2 * SAMPLES_PER_END * FRAMES_PER_SAMPLE):
        raise BenchError(f"--frames must be at least {least}")
    use_plugin(arguments.build)
    video = existing(arguments.video or arguments.data / "videos" / "tfjs_pose_squats.mp4", "name a video")
    with tempfile.TemporaryDirectory() as scratch:
        clip = decode(video, Path(scratch) / "clip.yuv", arguments.height, arguments.seconds, arguments.gap)
        samples = play(arguments, clip)
    mode = "live" if arguments.live else "every frame"
    title = f"{arguments.model} on {arguments.backend}, {mode}, {clip.width}x{clip.height}"
    if faults := report(title, samples):
        raise BenchError("; ".join(faults))
