"""Compares Sinew with its peers, and prints the results as Markdown."""

import argparse
import importlib
import pkgutil
import sys
from pathlib import Path

from bench import commands, support


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    subparsers = parser.add_subparsers(metavar="BENCHMARK", required=True)
    for found in pkgutil.iter_modules(commands.__path__):
        module = importlib.import_module(f"{commands.__name__}.{found.name}")
        summary = (module.__doc__ or "").splitlines()[0]
        subparser = subparsers.add_parser(
            found.name.replace("_", "-"), help=summary, description=module.__doc__
        )
        subparser.add_argument("--build", type=Path, default=support.ROOT / "build", help="the build folder")
        subparser.add_argument("--data", type=Path, default=support.DATA, help="holds models/ and videos/")
        subparser.set_defaults(run=module.run)
        module.add_arguments(subparser)
    arguments = parser.parse_args(sys.argv[1:] or ["engine"])
    try:
        arguments.run(arguments)
    except support.BenchError as error:
        sys.exit(f"bench/run: {error}")


main()
