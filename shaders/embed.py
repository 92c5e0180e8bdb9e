#!/usr/bin/env python3
"""Writes text files as the rows of a C++ table: embed.py FOLDER OUTPUT FILE..."""

import sys
from pathlib import Path

folder, output, *files = (Path(argument).resolve() for argument in sys.argv[1:])
rows = [f'{{"{file.relative_to(folder)}", R"embedded({file.read_text()})embedded"}},\n' for file in files]
output.write_text("".join(rows))
