#!/usr/bin/env python3
"""Checks the includes of the C and C++ files named: no folders may depend on each other in a circle, and each
may use only the layers below it. Run it from the project's root, with every file."""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path

GSTREAMER = "GStreamer"
CORE = ["core/stream", "core/motion", "core/export"]

# Each layer, with its subfolders, may use those listed and whatever they may use.
LAYERS: dict[str, list[str]] = {
    "core/base": [],
    "core/ops": ["core/base"],
    "core/model": ["core/ops"],
    "core/compile": ["core/model"],
    "core/runtime": ["core/compile"],
    "core/export": ["core/compile"],
    "core/image": ["core/base"],
    "core/describe": ["core/model", "core/image"],
    "core/pose": ["core/describe", "core/image"],
    "core/stream": ["core/pose", "core/runtime"],
    "core/motion": ["core/pose"],
    "shaders": [],
    "backends": [*CORE, "shaders"],
    "engine": ["backends"],
    "tools/terminal": ["backends"],
    "tools/fetch": ["tools/terminal"],
    "python": ["tools/fetch"],
    "gst-plugins": ["backends", GSTREAMER],
    "tools": ["gst-plugins", "tools/fetch"],
    GSTREAMER: [],
}
# These are no part of the product, and may use anything.
USERS = ["bench", "pipelines", "tests"]

INCLUDE = re.compile(r'^\s*#\s*include\s*(?:"([^"]+)"|<(gst/[^>]+)>)')

# For each folder, the others that it uses, each with the first place that does.
Uses = dict[str, dict[str, str]]


def folder_of_header(header: str, file: Path) -> str:
    """A header is found beside the file that includes it, or else from the root."""
    beside = file.parent / header
    is_local = beside.is_file() or "/" not in header
    return os.path.dirname(os.path.normpath(beside if is_local else header))


def uses_in(files: list[Path]) -> Uses:
    uses: Uses = defaultdict(dict)
    for file in files:
        folder = str(file.parent)
        used = uses[folder]
        for number, line in enumerate(file.read_text(errors="replace").splitlines(), 1):
            if include := INCLUDE.match(line):
                header = include[1] or include[2]
                other = folder_of_header(header, file) if include[1] else GSTREAMER
                if other != folder:
                    used.setdefault(other, f"{file}:{number}: includes {header}")
    return uses


def layer_of(folder: str) -> str | None:
    return next((layer for layer in [*LAYERS, *USERS] if Path(folder).is_relative_to(layer)), None)


def usable_from(layer: str) -> set[str]:
    return {layer}.union(*map(usable_from, LAYERS[layer]))


def layer_faults(uses: Uses) -> Iterator[str]:
    for folder, used in uses.items():
        layer = layer_of(folder)
        if layer is None:
            yield f"{folder} is in no layer: give it a row in scripts/check-folders.py"
        elif layer not in USERS:
            for other, place in used.items():
                if layer_of(other) not in usable_from(layer):
                    yield f"{place}, but {layer} may not use {layer_of(other) or other}"


def circles(uses: Uses) -> Iterator[str]:
    left = {folder: dict(used) for folder, used in uses.items()}
    while True:
        try:
            TopologicalSorter(left).prepare()
            return
        except CycleError as error:
            folders = error.args[1][::-1]
            places = [left[folder][other] for folder, other in pairwise(folders)]
            yield "\n  ".join(["a circle: " + " -> ".join(folders), *places])
            # Opening this circle shows the next.
            del left[folders[0]][folders[1]]


def main() -> int:
    uses = uses_in([Path(name) for name in sys.argv[1:]])
    faults = [*layer_faults(uses), *circles(uses)]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
