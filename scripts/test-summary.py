#!/usr/bin/env python3
"""Counts the GoogleTest cases of the last `meson test` run, and names those that failed or were skipped."""

import json
import os
import sys
from pathlib import Path
from xml.etree import ElementTree


def cases_of(program: str) -> list[ElementTree.Element]:
    """The cases in a program's report. A program that crashed has written none."""
    report = Path(f"{program}.xml")
    return list(ElementTree.parse(report).iter("testcase")) if report.is_file() else []


def main() -> int:
    os.chdir(sys.argv[1])
    passed = 0
    failed: list[str] = []
    skipped: list[str] = []
    for line in Path("meson-logs/testlog.json").read_text().splitlines():
        program = json.loads(line)
        failures_before = len(failed)
        for case in cases_of(program["name"]):
            name = f"{case.get('classname')}.{case.get('name')}"
            if case.find("failure") is not None:
                failed.append(name)
            elif case.get("result") == "skipped":
                skipped.append(name)
            else:
                passed += 1
        if program["result"] != "OK" and len(failed) == failures_before:
            failed.append(f"{program['name']} ({program['result']})")

    for name in skipped:
        print(f"skipped for lack of data in ../shared: {name}")
    for name in failed:
        print(f"FAILED: {name}")
    must_not_skip = bool(skipped) and os.environ.get("CI") == "true"
    if must_not_skip:
        print("In CI no test may be skipped.")
    print(f"{passed} passed, {len(failed)} failed" + (f", {len(skipped)} skipped" if skipped else ""))
    return 1 if failed or must_not_skip or not passed else 0


if __name__ == "__main__":
    sys.exit(main())
