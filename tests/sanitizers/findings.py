#!/usr/bin/env python3
"""Prints what the sanitizers and GStreamer's leak tracer wrote to a folder, and fails if there is anything."""

import re
import sys
from pathlib import Path

LEAK = re.compile(r"^(?:Direct|Indirect) leak of (\d+) byte.*\n(?: +#.*\n)+", re.MULTILINE)
QUARK_BLOCK_BYTES = 2048 * 8


def is_quark_table(leak: re.Match[str]) -> bool:
    """GLib abandons its table of quarks each time it grows. No suppression can name it, as its stack ends in g_malloc."""
    frames = leak[0].splitlines()[1:]
    return int(leak[1]) % QUARK_BLOCK_BYTES == 0 and " in 1 object" in leak[0] and " g_malloc " in frames[-1]


def findings_in(report: str) -> list[str]:
    fault, _, leaks = report.partition("ERROR: LeakSanitizer: detected memory leaks")
    faults = [fault] if re.search(r"Sanitizer: |runtime error", fault) else []
    return faults + [leak[0] for leak in LEAK.finditer(leaks) if not is_quark_table(leak)]


def main() -> int:
    found = 0
    for log in sorted(Path(sys.argv[1]).iterdir()):
        text = log.read_text(errors="replace")
        is_tracer = log.name.startswith("tracer.")
        findings = re.findall(r":: (object-alive, .*)", text) if is_tracer else findings_in(text)
        found += len(findings)
        for finding in findings:
            print(f"{log.name}: {finding}")
    print(f"{found} findings by the sanitizers and the leak tracer")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
