#!/usr/bin/env python3
"""Prints what the sanitizers and the leak tracer wrote to a folder, and fails if there is anything."""

import re
import sys
from pathlib import Path

LEAK = re.compile(
    r"^(?:Direct|Indirect) leak of (?P<bytes>\d+) byte.*\n +#0.*\n(?P<callers>(?: +#.*\n)*)", re.MULTILINE
)
SYSTEM_LIBRARY = re.compile(r"\((?:/usr)?/lib/.*/(?P<name>[^/]+)\.so\b")
ALLOCATES_FOR_SINEW = re.compile(r"lib(c|stdc\+\+|glib-2\.0|gobject-2\.0|gstreamer-1\.0|curl|archive|z)")
QUARK_BLOCK_BYTES = 2048 * 8
TRACER_BYTES = 256
LOG_LIST_BYTES = 48


def is_foreign(leak: re.Match[str], program: str) -> bool:
    """Whether it is a driver's or another plugin's own. Stacks end at the first system library."""
    caller = next((frame for frame in leak["callers"].splitlines() if " operator new" not in frame), "")
    # GLib abandons its table of quarks each time it grows, and the leak tracer leaves a little of itself.
    if " g_malloc " in caller:
        # GStreamer also abandons its list of log functions when that changes, as it does in the command.
        allowed = TRACER_BYTES + (LOG_LIST_BYTES if program == "sinew" else 0)
        return int(leak["bytes"]) % QUARK_BLOCK_BYTES <= allowed
    # Only this program runs GStreamer's Vulkan elements, with which GLib arrays leak. Sinew makes none.
    if program == "memory-test" and re.search(r" g_(malloc0|realloc) ", caller):
        return True
    if library := SYSTEM_LIBRARY.search(caller):
        return not ALLOCATES_FOR_SINEW.fullmatch(library["name"])
    # Drivers are unloaded, and Sinew's modules never are. The C library keeps a copy of LOCPATH.
    return "<unknown module>" in caller or "argz_add_sep" in caller


def findings_in(report: str, program: str) -> list[str]:
    fault, _, leaks = report.partition("ERROR: LeakSanitizer: detected memory leaks")
    faults = [fault] if re.search(r"Sanitizer: |runtime error", fault) else []
    return faults + [leak[0] for leak in LEAK.finditer(leaks) if not is_foreign(leak, program)]


def main() -> int:
    found = 0
    for log in sorted(Path(sys.argv[1]).iterdir()):
        text = log.read_text(errors="replace")
        if log.name.startswith("tracer."):
            findings = re.findall(r":: (object-alive, .*)", text)
        else:
            findings = findings_in(text, program=log.name.split(".")[1])
        found += len(findings)
        for finding in findings:
            print(f"{log.name}: {finding}")
    print(f"{found} findings by the sanitizers and the leak tracer")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
