"""`sinew fetch`, from Python."""

import sys
from pathlib import Path

from sinew import _native
from sinew._settings import text


def fetch(name: str = "auto") -> list[Path]:
    """Downloads a catalog entry, unless it is at hand, and gives the paths of its files.

    A model that is missing is fetched on first use anyway. Call this to get it ahead of time, as when
    building a container. "auto" is the best pose model that can be reached.
    """
    # Importing urllib takes longer than importing the rest of the package.
    from sinew._download import download

    paths = _native.fetch(text("name", name), download, lambda news: print(news, file=sys.stderr))
    return [Path(path) for path in paths]
