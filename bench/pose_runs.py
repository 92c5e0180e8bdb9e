"""Runs pose pipelines with gst-launch-1.0 and reads their JSON lines."""

import json
from pathlib import Path
from typing import Any

from bench.support import existing, run_measured

Record = dict[str, Any]


def stage(model: Path, convert: str = "", infer: str = "", parse: str = "") -> list[str]:
    """One model's three elements, each with these properties."""
    return [
        *f"! tensorconvert {convert} ! infer mode=every-frame {infer}".split(),
        f"model={existing(model, 'give the path of a model')}",
        *f"! poseparse {parse}".split(),
    ]


def frames_of(build: Path, media: Path, chain: list[str]) -> list[Record]:
    plugins = existing(build / "gst-plugins", "build Sinew first")
    source = ["filesrc", f"location={existing(media, 'name the data folder with --data')}", "!", "decodebin"]
    sink = "! posejson ! fdsink sync=false".split()
    output, _ = run_measured(
        ["env", f"GST_PLUGIN_PATH={plugins}", "gst-launch-1.0", "-q", *source, *chain, *sink]
    )
    return [json.loads(line) for line in output.splitlines()]
