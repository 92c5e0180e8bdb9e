"""Inference time, loading time and peak memory against OpenVINO, ONNX Runtime and LiteRT.

Each peer runs the files that it can read, whole. Sinew runs each model whole, and pruned to the outputs
that poses need. In every round they all take a turn, and a ratio compares times from the same round.
"""

import argparse
import json
import signal
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

from bench.chart import bar_chart
from bench.support import ROOT, BenchError, Ratio, existing, print_table, progress, python_with, run_measured


@dataclass(frozen=True)
class Model:
    name: str
    file: str
    side: int = 0
    # Empty if poses need them all.
    pose_outputs: str = ""
    is_float: bool = True


@dataclass(frozen=True)
class Peer:
    name: str
    package: str
    suffixes: tuple[str, ...]


MODELS = [
    Model("PoseNet 0.75 at 385", "posenet_mobilenet_075.onnx", 385),
    Model(
        "BodyPix 0.5 at 385",
        "bodypix_mobilenet_v1_050_stride16.onnx",
        385,
        "heatmaps,short_offsets,displacement_fwd,displacement_bwd",
    ),
    Model("MoveNet Lightning", "movenet_lightning_fp16.tflite"),
    Model("MoveNet MultiPose", "movenet_multipose_fp16.tflite"),
    Model("BlazePose detector", "pose_detection.tflite"),
    Model("BlazePose full", "pose_landmark_full.tflite", 0, "Identity,Identity_1,Identity_3,Identity_4"),
    Model("MoveNet Lightning int8", "movenet_single_pose_lightning_ptq.tflite", is_float=False),
]
PEERS = [
    Peer("OpenVINO", "openvino", (".onnx", ".tflite")),
    Peer("ONNX Runtime", "onnxruntime", (".onnx",)),
    Peer("LiteRT", "ai-edge-litert", (".tflite",)),
]


@dataclass
class Record:
    times_ms: list[float] = field(default_factory=list)
    loads_ms: list[float] = field(default_factory=list)
    peak_mb: float = 0
    # What the process holds that is not the engine's: Python and NumPy, or the rest of the `sinew` command.
    start_mb: float = 0
    about: str = ""


@dataclass
class Contest:
    model: Model
    whole: Record
    pruned: Record
    peers: dict[str, Record]

    def ratio(self, ours: Record) -> Ratio:
        return Ratio.of(min((peer.times_ms for peer in self.peers.values()), key=median), ours.times_ms)


class PeerProcess:
    """A peer with a model loaded. It is stopped between its turns, or its threads would spin through ours."""

    def __init__(self, stack: ExitStack, command: list[str]) -> None:
        self.log = stack.enter_context(tempfile.TemporaryFile("w+"))
        pipe = subprocess.PIPE
        self.process = stack.enter_context(
            subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=self.log, text=True, bufsize=1)
        )
        stack.callback(self.process.kill)
        loaded = self.read_reply()
        self.record = Record(
            loads_ms=[loaded["load_ms"]], start_mb=loaded["start_mb"], about=loaded["version"]
        )

    def read_reply(self) -> Any:
        assert self.process.stdout
        line = self.process.stdout.readline()
        if not line:
            self.log.seek(0)
            raise BenchError(f"{self.process.args!r} failed:\n{self.log.read()}")
        self.process.send_signal(signal.SIGSTOP)
        return json.loads(line)

    def take_turn(self, seconds: float) -> None:
        self.process.send_signal(signal.SIGCONT)
        print(seconds, file=self.process.stdin)
        reply = self.read_reply()
        self.record.times_ms.append(reply["median_ms"])
        self.record.peak_mb = reply["peak_mb"]


def take_our_turn(command: list[str], record: Record) -> None:
    output, peak_mb = run_measured(command)
    report = json.loads(output)
    record.times_ms.append(report["median_ms"])
    record.loads_ms.append(report["load_ms"] + report["prepare_ms"])
    record.peak_mb = max(record.peak_mb, peak_mb)
    record.about = report["device"]


def hold_contest(arguments: argparse.Namespace, model: Model, threads: int) -> Contest:
    progress(f"{model.name}, threads: {threads}")
    path = existing(arguments.data / "models" / model.file, "name the folder above models/ with --data")
    sinew = existing(arguments.build / "tools" / "sinew", "build first, with scripts/test")
    ours = [str(sinew), "bench", str(path), "--json", "--backend=cpu", "--precision=fp32"]
    ours += [f"--threads={threads}", f"--seconds={arguments.seconds}"]
    if model.side:
        ours.append(f"--input-size={model.side}x{model.side}")
    worker = [str(python_with("numpy", *(peer.package for peer in PEERS))), str(ROOT / "bench" / "peer.py")]

    whole = Record(start_mb=run_measured([sinew, "--version"])[1])
    pruned = Record() if model.pose_outputs else whole
    with ExitStack() as stack:
        peers = {
            peer.name: PeerProcess(stack, [*worker, peer.package, str(path), str(threads), str(model.side)])
            for peer in PEERS
            if path.suffix in peer.suffixes
        }
        for _ in range(arguments.rounds):
            take_our_turn(ours, whole)
            if model.pose_outputs:
                take_our_turn([*ours, f"--outputs={model.pose_outputs}"], pruned)
            for peer in peers.values():
                peer.take_turn(arguments.seconds)
    return Contest(model, whole, pruned, {name: peer.record for name, peer in peers.items()})


def print_times(threads: int, contests: list[Contest]) -> None:
    def row(contest: Contest) -> list[object]:
        records = [contest.whole, contest.pruned, *(contest.peers.get(peer.name) for peer in PEERS)]
        times = [f"{median(record.times_ms):.2f}" if record else "" for record in records]
        return [contest.model.name, *times, contest.ratio(contest.whole), contest.ratio(contest.pruned)]

    rows = [row(contest) for contest in contests]
    if floats := [contest for contest in contests if contest.model.is_float]:
        whole = geometric_mean(contest.ratio(contest.whole).median for contest in floats)
        pruned = geometric_mean(contest.ratio(contest.pruned).median for contest in floats)
        rows.append(
            ["Geometric mean, float models", *[""] * (2 + len(PEERS)), f"{whole:.2f}", f"{pruned:.2f}"]
        )
    header = ["Model", "Sinew", "Pruned", *(peer.name for peer in PEERS), "Speed-up", "Speed-up, pruned"]
    print_table(f"Milliseconds per inference on {threads} thread{'s' * (threads > 1)}", header, rows)


def print_costs(contests: list[Contest]) -> None:
    def table(title: str, cell: Callable[[Record], str]) -> None:
        def row(contest: Contest) -> list[str]:
            records = [contest.whole, *(contest.peers.get(peer.name) for peer in PEERS)]
            return [contest.model.name, *(cell(record) if record else "" for record in records)]

        print_table(title, ["Model", "Sinew", *(peer.name for peer in PEERS)], map(row, contests))

    table("Milliseconds to load and plan", lambda it: f"{median(it.loads_ms):.0f}")
    table(
        "Peak memory in MB: added by the engine (whole process)",
        lambda it: f"{it.peak_mb - it.start_mb:.0f} ({it.peak_mb:.0f})",
    )


def write_chart(path: Path, threads: int, contests: list[Contest]) -> None:
    groups = {
        it.model.name: {
            name: median(record.times_ms) for name, record in {"Sinew": it.pruned, **it.peers}.items()
        }
        for it in contests
    }
    path.write_text(bar_chart(f"Milliseconds to compute what poses need (threads: {threads})", groups))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2], help="default: 1 2")
    parser.add_argument("--rounds", type=int, default=7, help="turns for each contestant (7)")
    parser.add_argument("--seconds", type=float, default=0.25, help="the length of a turn (0.25)")
    parser.add_argument("--only", default="", help="only models whose name contains this")
    parser.add_argument("--chart", type=Path, help="also draw the first table into this SVG file")


def run(arguments: argparse.Namespace) -> None:
    models = [model for model in MODELS if arguments.only.lower() in model.name.lower()]
    if not models or arguments.rounds < 1:
        raise BenchError(f"give at least one round, and one of: {', '.join(model.name for model in MODELS)}")
    results = {n: [hold_contest(arguments, model, n) for model in models] for n in arguments.threads}
    first_threads, first = next(iter(results.items()))
    versions = {f"{name} {record.about}" for contest in first for name, record in contest.peers.items()}
    print(f"{first[0].whole.about}; {', '.join(sorted(versions))}.\n")
    for threads, contests in results.items():
        print_times(threads, contests)
    print_costs(first)
    if arguments.chart:
        write_chart(arguments.chart, first_threads, first)
