"""Runs gst-launch pipelines, and times their buffers with GStreamer's own latency tracer."""

import os
import re
import shlex
import subprocess
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from bench.support import BenchError, existing


@dataclass(frozen=True)
class Trace:
    """Milliseconds for each buffer: from source to sink, and inside each named element."""

    end_to_end: list[float]
    inside: dict[str, list[float]]
    # The last `stats` of each infer, by its name.
    stats: dict[str, dict[str, str]]


def use_plugin(build: Path) -> None:
    os.environ["GST_PLUGIN_PATH"] = str(
        existing(build / "gst-plugins" / "libgstsinew.so", "build first").parent
    )


def quoted(path: Path | str) -> str:
    return shlex.quote(str(path))


def command(description: str, *options: str) -> list[str]:
    return ["gst-launch-1.0", *options, *shlex.split(description)]


def launch(description: str, environment: dict[str, str] | None = None) -> str:
    """Runs to the end, and gives the bus messages."""
    result = subprocess.run(
        command(description, "-m"), env=os.environ | (environment or {}), capture_output=True, text=True
    )
    if result.returncode != 0:
        raise BenchError(f"`gst-launch-1.0 {description}` failed:\n{result.stderr}")
    return result.stdout


def trace(description: str) -> Trace:
    with tempfile.NamedTemporaryFile("r") as log:
        messages = launch(
            description,
            {
                "GST_TRACERS": "latency(flags=pipeline+element)",
                "GST_DEBUG": "GST_TRACER:7",
                "GST_DEBUG_FILE": log.name,
            },
        )
        text = log.read()
    inside = defaultdict(list)
    for name, time in re.findall(
        r"element-latency, .*? element=\(string\)(\w+),.*? time=\(guint64\)(\d+)", text
    ):
        inside[name].append(int(time) / 1e6)
    return Trace(
        [int(time) / 1e6 for time in re.findall(r" latency, src-element-id.*? time=\(guint64\)(\d+)", text)],
        inside,
        {
            name: dict(re.findall(r"([\w-]+)=\(\w+\)([^,;]*)", fields))
            for name, fields in re.findall(r'from element "(\w+)" \(element\): sinew-stats, (.*)', messages)
        },
    )


def percentile(values: list[float], share: float) -> float:
    return sorted(values)[min(int(len(values) * share), len(values) - 1)]
