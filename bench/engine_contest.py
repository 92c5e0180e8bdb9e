"""One model on Sinew and on each peer that can run it, in turns."""

import argparse
import json
import signal
import subprocess
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, field
from statistics import median
from typing import Any

from bench.support import ROOT, BenchError, Ratio, existing, progress, python_with, run_measured


@dataclass(frozen=True)
class Model:
    name: str
    file: str
    shape: tuple[int, ...]
    # Empty if poses need them all.
    pose_outputs: str = ""

    def size(self) -> str:
        height, width = self.shape[2:] if self.shape[1] == 3 else self.shape[1:3]
        return f"{width}x{height}"


@dataclass(frozen=True)
class Peer:
    name: str
    package: str
    suffixes: tuple[str, ...]
    environment: tuple[str, ...] = ("numpy", "openvino", "onnxruntime", "ai-edge-litert")
    # By default it computes in 16 bits on a processor that can.
    narrows: bool = False
    # It reads only a format of its own, and not every model can be converted.
    converts: bool = False


BOTH = (".onnx", ".tflite")
PEERS = [
    Peer("OpenVINO", "openvino", BOTH, narrows=True),
    Peer("ONNX Runtime", "onnxruntime", (".onnx",)),
    Peer("LiteRT", "ai-edge-litert", (".tflite",)),
    Peer("ncnn", "ncnn", (".onnx",), ("--no-deps", "numpy", "ncnn", "pnnx"), narrows=True, converts=True),
    Peer("MNN", "MNN", BOTH, ("numpy", "MNN"), converts=True),
]


@dataclass
class Record:
    times_ms: list[float] = field(default_factory=list)
    loads_ms: list[float] = field(default_factory=list)
    peak_mb: float = 0
    # What the process holds that is not the engine's: Python and NumPy, or the rest of the `sinew` command.
    start_mb: float = 0
    about: str = ""
    multiply_adds: int = 0


@dataclass
class Contest:
    """Everyone at their defaults, or everyone in fp32."""

    model: Model
    whole: Record = field(default_factory=Record)
    pruned: Record = field(default_factory=Record)
    peers: dict[str, Record] = field(default_factory=dict)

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


def sinew_bench(arguments: argparse.Namespace, *options: str) -> list[str]:
    sinew = existing(arguments.build / "tools" / "sinew", "build first, with scripts/test")
    return [str(sinew), "bench", "--json", "--backend=cpu", f"--seconds={arguments.seconds}", *options]


def take_our_turn(command: list[str], record: Record) -> None:
    output, peak_mb = run_measured(command)
    report = json.loads(output)
    record.times_ms.append(report["median_ms"])
    record.loads_ms.append(report["load_ms"] + report["prepare_ms"])
    record.peak_mb = max(record.peak_mb, peak_mb)
    record.about = report["device"]
    record.multiply_adds = report["multiply_adds"]


def start_peers(stack: ExitStack, job: list[str], contests: dict[str, Contest]) -> list[PeerProcess]:
    processes: list[PeerProcess] = []
    for peer in (peer for peer in PEERS if job[0].endswith(peer.suffixes)):
        worker = [str(python_with(*peer.environment)), str(ROOT / "bench" / "peer.py"), peer.package, *job]
        try:
            for index, (precision, contest) in enumerate(contests.items()):
                if index == 0 or peer.narrows:
                    processes.append(PeerProcess(stack, [*worker, precision]))
                contest.peers[peer.name] = processes[-1].record
        except BenchError:
            if not peer.converts:
                raise
            progress(f"  {peer.name} cannot convert or run it")
    return processes


def hold_contests(arguments: argparse.Namespace, model: Model, threads: int) -> dict[str, Contest]:
    """One contest for each precision."""
    progress(f"{model.name}, threads: {threads}")
    path = str(existing(arguments.data / model.file, "name the folder above models/ with --data").resolve())
    contests = {precision: Contest(model) for precision in arguments.precisions}
    turns = []
    for precision, contest in contests.items():
        ours = sinew_bench(arguments, path, f"--threads={threads}", f"--input-size={model.size()}")
        ours += ["--precision=fp32"] * (precision == "fp32")
        contest.whole.start_mb = run_measured([ours[0], "--version"])[1]
        turns.append((ours, contest.whole))
        if model.pose_outputs:
            turns.append(([*ours, f"--outputs={model.pose_outputs}"], contest.pruned))
        else:
            contest.pruned = contest.whole
    with ExitStack() as stack:
        peers = start_peers(stack, [path, str(threads), ",".join(map(str, model.shape))], contests)
        for _ in range(arguments.rounds):
            for command, record in turns:
                take_our_turn(command, record)
            for peer in peers:
                peer.take_turn(arguments.seconds)
    return contests
