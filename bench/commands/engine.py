"""Inference time, loading time and peak memory against OpenVINO, ONNX Runtime, LiteRT, ncnn and MNN.

Each peer runs the files that it can read or convert, whole. Sinew runs each model whole, and pruned to the
outputs that poses need. All run at their defaults, and again in fp32. In every round they all take a turn,
and a ratio compares times from the same round.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean, median

from bench.chart import bar_chart
from bench.engine_contest import PEERS, Contest, Model, Record, hold_contests, sinew_bench, take_our_turn
from bench.support import BenchError, print_table

GROUPS = {
    "older": [
        Model("PoseNet 0.75 at 385", "models/posenet_mobilenet_075.onnx", (1, 3, 385, 385)),
        Model(
            "BodyPix 0.5 at 385",
            "models/bodypix_mobilenet_v1_050_stride16.onnx",
            (1, 385, 385, 3),
            "heatmaps,short_offsets,displacement_fwd,displacement_bwd",
        ),
        Model("MoveNet Lightning", "models/movenet_lightning_fp16.tflite", (1, 192, 192, 3)),
        Model("MoveNet MultiPose", "models/movenet_multipose_fp16.tflite", (1, 256, 256, 3)),
        Model("BlazePose detector", "models/pose_detection.tflite", (1, 224, 224, 3)),
        Model(
            "BlazePose full",
            "models/pose_landmark_full.tflite",
            (1, 256, 256, 3),
            "Identity,Identity_1,Identity_3,Identity_4",
        ),
    ],
    "modern": [
        Model("RTMPose-s", "modern/rtmpose-s-halpe26.onnx", (1, 3, 256, 192)),
        Model("RTMDet-nano", "modern/rtmdet-nano-person.onnx", (1, 3, 320, 320)),
        Model("YOLO11n-pose at 320", "modern/yolo11n-pose-320.onnx", (1, 3, 320, 320)),
        Model("YOLOX-nano", "modern/yolox_nano.onnx", (1, 3, 416, 416)),
        Model("PP-TinyPose", "modern/tinypose_256x192.onnx", (1, 3, 256, 192)),
    ],
    "quantised": [
        Model("MoveNet Lightning int8", "models/movenet_single_pose_lightning_ptq.tflite", (1, 192, 192, 3)),
        Model("YOLO11n-pose int8", "modern/yolo11n-pose_full_integer_quant.tflite", (1, 256, 256, 3)),
    ],
}
MODELS = [model for group in GROUPS.values() for model in group]
TITLES = {"default": "Everyone at their defaults", "fp32": "Everyone in fp32"}


def core_limit(arguments: argparse.Namespace, precision: str) -> float:
    """Multiply-adds in a millisecond on one core, in a deep product that stays in the cache."""
    record = Record()
    chosen = ["--precision=fp32"] * (precision == "fp32")
    for _ in range(arguments.rounds):
        take_our_turn(sinew_bench(arguments, "--gemm=96,384,384", "--threads=1", *chosen), record)
    return record.multiply_adds / min(record.times_ms)


def print_times(title: str, contests: list[Contest], limit: float) -> None:
    def row(contest: Contest) -> list[object]:
        records = [contest.whole, contest.pruned, *(contest.peers.get(peer.name) for peer in PEERS)]
        times = [f"{median(record.times_ms):.1f}" if record else "" for record in records]
        share = contest.whole.multiply_adds / median(contest.whole.times_ms) / limit
        ratios = contest.ratio(contest.whole), f"{contest.ratio(contest.pruned).median:.2f}"
        return [contest.model.name, *times, *ratios, f"{share:.0%}"]

    rows: list[list[object]] = []
    for name, models in GROUPS.items():
        if group := [contest for contest in contests if contest.model in models]:
            whole = geometric_mean(contest.ratio(contest.whole).median for contest in group)
            pruned = geometric_mean(contest.ratio(contest.pruned).median for contest in group)
            means: list[object] = [
                f"**Geometric mean, {name}**",
                *[""] * (2 + len(PEERS)),
                f"{whole:.2f}",
                f"{pruned:.2f}",
                "",
            ]
            rows += [*map(row, group), means]
    header = [
        "Model",
        "Sinew",
        "Pruned",
        *(peer.name for peer in PEERS),
        "Speed-up",
        "Pruned",
        "Of the limit",
    ]
    print_table(title, header, rows)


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
    parser.add_argument("--precisions", choices=TITLES, nargs="+", default=list(TITLES), help="default: both")
    parser.add_argument("--rounds", type=int, default=5, help="turns for each contestant (5)")
    parser.add_argument("--seconds", type=float, default=0.15, help="the length of a turn (0.15)")
    parser.add_argument("--only", default="", help="only models whose name contains this")
    parser.add_argument("--chart", type=Path, help="also draw the first table into this SVG file")


def run(arguments: argparse.Namespace) -> None:
    models = [model for model in MODELS if arguments.only.lower() in model.name.lower()]
    if not models or arguments.rounds < 1:
        raise BenchError(f"give at least one round, and one of: {', '.join(model.name for model in MODELS)}")
    results = {n: [hold_contests(arguments, model, n) for model in models] for n in arguments.threads}
    first = [contests[arguments.precisions[0]] for contests in results[arguments.threads[0]]]
    versions = {f"{name} {record.about}" for contest in first for name, record in contest.peers.items()}
    print(f"{first[0].whole.about}; {', '.join(sorted(versions))}.\n")
    for precision in arguments.precisions:
        limit = core_limit(arguments, precision)
        print(f"{TITLES[precision]}. One core's limit is {limit / 1e6:.0f} billion multiply-adds a second.\n")
        for threads, all_contests in results.items():
            title = f"{TITLES[precision]}: milliseconds on {threads} thread{'s' * (threads > 1)}"
            print_times(title, [contests[precision] for contests in all_contests], limit * threads)
    print_costs(first)
    if arguments.chart:
        write_chart(arguments.chart, arguments.threads[0], first)
