#!/usr/bin/env python3
"""Counts the cases of the last `meson test` run in each folder, and names those that did not pass."""

import json
import os
import sys
from pathlib import Path
from xml.etree import ElementTree


def programs_in(build: Path) -> list[dict[str, str]]:
    """A run that never started counts as one program that failed."""
    log = build / "meson-logs" / "testlog.json"
    if not log.is_file():
        return [{"name": build.name, "result": "not run"}]
    return [json.loads(line) for line in log.read_text().splitlines()]


def cases_of(build: Path, program: str) -> list[ElementTree.Element]:
    """The cases in a program's report. A program that crashed has written none."""
    report = build / f"{program}.xml"
    return list(ElementTree.parse(report).iter("testcase")) if report.is_file() else []


def reason_to_skip(case: ElementTree.Element) -> str:
    """GoogleTest puts the place in the source on the first line, and the test's own words after it."""
    lines = case.findtext("skipped", "").strip().splitlines()
    return lines[-1] if lines else "no reason given"


def main() -> int:
    passed = 0
    failed: list[str] = []
    skipped: list[str] = []
    runs = [(build, program) for build in map(Path, sys.argv[1:]) for program in programs_in(build)]
    for build, program in runs:
        failures_before = len(failed)
        for case in cases_of(build, program["name"]):
            name = f"{case.get('classname')}.{case.get('name')}"
            if case.find("failure") is not None or case.find("error") is not None:
                failed.append(name)
            elif case.get("result") == "skipped" or case.find("skipped") is not None:
                skipped.append(f"{name} ({reason_to_skip(case)})")
            else:
                passed += 1
        if program["result"] != "OK" and len(failed) == failures_before:
            failed.append(f"{program['name']} ({program['result']})")

    for name in skipped:
        print(f"skipped: {name}")
    for name in failed:
        print(f"FAILED: {name}")
    must_not_skip = bool(skipped) and os.environ.get("CI") == "true"
    if must_not_skip:
        print("In CI no test may be skipped.")
    print(f"{passed} passed, {len(failed)} failed" + (f", {len(skipped)} skipped" if skipped else ""))
    return 1 if failed or must_not_skip or not passed else 0


if __name__ == "__main__":
    sys.exit(main())
