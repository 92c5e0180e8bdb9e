"""Angles, repetitions, zones and falls on real video, and events through a broker that is stopped meanwhile.

The broker is a mosquitto that this command starts on a free local port.
"""

import argparse
import cmath
import getpass
import json
import math
import os
import shutil
import socket
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from bench.pose_runs import Record
from bench.support import BenchError, existing, print_table, progress

SQUATS = "[squats]\ntype=repetition\nangle=left_knee\nbelow=120\nabove=150\n"
FALL = "[fall]\ntype=fall\n"
ROOM = "[room]\ntype=zone\npolygon=0,0;1,0;1,1;0,1\n" + FALL
LEGS = {"left_knee": (23, 25, 27), "right_knee": (24, 26, 28)}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--models", nargs="+", default=["rtmpose-s", "blazepose-full"])
    parser.add_argument(
        "--falls",
        type=Path,
        metavar="FOLDER",
        help="instead, try the fall rule on the MP4 files below it, with `Fall` in the path of each fall",
    )


def lines_of(path: Path) -> list[Record]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def wait_for(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            raise BenchError(f"waited a minute for {what}")
        time.sleep(0.05)


class Runner:
    def __init__(self, arguments: argparse.Namespace, folder: Path) -> None:
        self.folder = folder
        self.poses = folder / "poses.jsonl"
        models = [
            os.environ.get("SINEW_MODEL_PATH", ""),
            arguments.data / "modern",
            arguments.data / "models",
        ]
        self.environment = os.environ | {
            "GST_PLUGIN_PATH": str(existing(arguments.build / "gst-plugins", "build Sinew first")),
            "SINEW_MODEL_PATH": os.pathsep.join(map(str, models)),
        }

    def events(self, video: Path, model: str, rules: str, broker: str = "") -> Iterator[Record]:
        """Gives each event as it comes, and leaves the poses in `self.poses`."""
        progress(f"{video.name} with {model}")
        (self.folder / "rules.ini").write_text(rules)
        watch = ["!", "poseevents", f"rules={self.folder / 'rules.ini'}"]
        command = [
            *[
                "gst-launch-1.0",
                "-q",
                "filesrc",
                f"location={existing(video, 'name the data folder with --data')}",
            ],
            *["!", "decodebin", "!", "video/x-raw", "!", "posedetect", f"model={model}"],
            *[*watch, "angles=true", "events=-"],
            *([*watch, f"events={broker}"] if broker else []),
            *["!", "posejson", "!", "filesink", f"location={self.poses}"],
        ]
        with subprocess.Popen(command, env=self.environment, stdout=subprocess.PIPE, text=True) as pipeline:
            yield from (json.loads(line) for line in pipeline.stdout or [] if line.startswith("{"))
        if pipeline.returncode != 0:
            raise BenchError(f"`{' '.join(command)}` failed")


class Broker:
    """It keeps a subscriber's session on disk, so that what is lost is lost by the publisher."""

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.stack = stack
        self.configuration = folder / f"{self.port}.conf"
        self.configuration.write_text(
            f"user {getpass.getuser()}\nlistener {self.port} 127.0.0.1\nallow_anonymous true\n"
            f"persistence true\npersistence_file {folder}/{self.port}.db\n"
        )
        self.start()
        self.subscribe("-E")

    def start(self) -> None:
        program = shutil.which("mosquitto", path=os.environ["PATH"] + ":/usr/sbin")
        if not program or not shutil.which("mosquitto_sub"):
            raise BenchError("install the packages mosquitto and mosquitto-clients")
        self.process = subprocess.Popen([program, "-c", self.configuration], stderr=subprocess.DEVNULL)
        self.stack.callback(self.stop)
        wait_for(self.is_listening, "mosquitto")

    def is_listening(self) -> bool:
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True
        return False

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()

    def subscribe(self, *options: str) -> list[Record]:
        command = f"mosquitto_sub -h 127.0.0.1 -p {self.port} -c -i bench -q 1 -t room".split()
        output = subprocess.run([*command, *options], capture_output=True, text=True).stdout
        return [json.loads(line) for line in output.splitlines()]


def knee_error(frames: list[Record], published: list[list[list[float]]]) -> float:
    errors: list[float] = []
    for frame, joints in zip(frames, published, strict=False):
        for name, leg in LEGS.items():
            hip, knee, ankle = (complex(*joints[joint][:2]) for joint in leg)
            theirs = abs(math.degrees(cmath.phase((hip - knee) / (ankle - knee))))
            errors.append(abs(frame["poses"][0]["angles"][name] - theirs))
    return statistics.mean(errors)


def visits(runner: Runner, video: Path, model: str) -> list[object]:
    """The broker is away from the second visitor's entry to the fifth's."""
    with ExitStack() as stack:
        broker = Broker(runner.folder, stack)
        events: list[Record] = []
        kinds: Counter[str] = Counter()
        for event in runner.events(video, model, ROOM, f"mqtt://127.0.0.1:{broker.port}/room"):
            events.append(event)
            kinds[event["event"]] += 1
            if event["event"] == "enter" and kinds["enter"] in (2, 5):
                (broker.stop if kinds["enter"] == 2 else broker.start)()
        received = broker.subscribe("-W", "2")
    return [
        kinds["enter"],
        kinds["leave"],
        kinds["fall"],
        f"{sum(each in received for each in events)} of {len(events)}",
    ]


def try_clips(runner: Runner, data: Path, models: list[str]) -> None:
    published = json.loads((data / "expected/blazepose/pose_squats.full.json").read_text())
    rows = []
    for model in models:
        squats = list(runner.events(data / "videos/tfjs_pose_squats.mp4", model, SQUATS))
        error = knee_error(lines_of(runner.poses), published)
        room = visits(runner, data / "videos/intel_one-by-one-person-detection.mp4", model)
        rows.append([model, len(squats), f"{error:.1f}", *room])
    header = [
        "Model",
        "Squats",
        "Knee error, degrees",
        "Entries",
        "Exits",
        "Falls",
        "Events through the broker",
    ]
    print_table("Three squats; six visitors", header, rows)


def try_falls(runner: Runner, folder: Path, models: list[str]) -> None:
    videos = sorted(existing(folder, "name a folder of videos").rglob("*.mp4"))
    falls = {video for video in videos if "Fall" in str(video.relative_to(folder))}
    rows = []
    for model in models:
        alarms = {video for video in videos if list(runner.events(video, model, FALL))}
        rows.append(
            [
                model,
                f"{len(alarms & falls)} of {len(falls)}",
                f"{len(alarms - falls)} of {len(videos) - len(falls)}",
            ]
        )
    print_table("Falls", ["Model", "Falls found", "Other clips with an alarm"], rows)


def run(arguments: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        runner = Runner(arguments, Path(folder))
        if arguments.falls:
            try_falls(runner, arguments.falls, arguments.models)
        else:
            try_clips(runner, arguments.data, arguments.models)
