#!/usr/bin/env python3
"""Finds names that are private to one file, and that another file of its target could get by mistake.

A target's files are compiled several at a time, so they share one unnamed namespace. A name there hides a
header's from the files that follow, with no word from the compiler.
Usage: check-private-names.py BUILD
"""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

UNNAMED_NAMESPACE = re.compile(r"^namespace \{\n(.*?)^\}  // namespace$", re.MULTILINE | re.DOTALL)
# clang-format starts a line with a declaration only at the scope of a namespace.
DECLARATION = re.compile(
    r"^(?!using|template|namespace)\w[\w:<>,&* ]*?[ &*](\w+)(?:\(| =|\[| final| : | ?\{)", re.MULTILINE
)
# GoogleTest finds this by the type of its argument.
FOUND_BY_ARGUMENT = {"PrintTo"}
INCLUDE = re.compile(r'^#include ?["<](.+)[">]', re.MULTILINE)
COMMENT_OR_TEXT = re.compile(r'//.*|"(?:\\.|[^"\\\n])*"')


@cache
def code_of(file: Path) -> str:
    return COMMENT_OR_TEXT.sub("", file.read_text())


@cache
def public_names(file: Path) -> frozenset[str]:
    """Those of a file, and of all the project's headers that it includes."""
    headers = [Path(name) for name in INCLUDE.findall(file.read_text()) if name.endswith(".h")]
    own = frozenset(DECLARATION.findall(COMMENT_OR_TEXT.sub("", UNNAMED_NAMESPACE.sub("", file.read_text()))))
    return own.union(*(public_names(header) for header in headers if header.is_file()))


def clashes_in(files: list[Path]) -> Iterator[str]:
    for file in files:
        private = COMMENT_OR_TEXT.sub("", "".join(UNNAMED_NAMESPACE.findall(file.read_text())))
        for name in sorted(set(DECLARATION.findall(private)) - FOUND_BY_ARGUMENT):
            use = re.compile(rf"(?<![\w.>:]){name}\b")
            for other in files:
                if other != file and name in public_names(other) and use.search(code_of(other)):
                    yield f"{file}: rename `{name}`, which means something else in {other}"
                    break


def main() -> int:
    targets: dict[Path, list[Path]] = defaultdict(list)
    for unit in Path(sys.argv[1]).rglob("*-unity*.cpp"):
        files = [Path(os.path.relpath(name)) for name in INCLUDE.findall(unit.read_text())]
        targets[unit.parent] += [file for file in files if file.is_file()]
    clashes = sorted({clash for files in targets.values() for clash in clashes_in(files)})
    for clash in clashes:
        print(clash)
    return 1 if clashes else 0


if __name__ == "__main__":
    sys.exit(main())
