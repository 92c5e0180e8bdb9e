"""Transfers one file with urllib, which spares the wheel libcurl and a second TLS library.

The engine's own fetcher chooses the sources, unpacks archives and checks the result.
"""

import base64
import http.client
import os
import shutil
import ssl
import sys
import time
import urllib.error
import urllib.request
from typing import Any
from urllib.parse import unquote, urlsplit

from sinew import _native

TIMEOUT = 60
PAUSES = (0.5, 1, 2)
CHUNK_BYTES = 1 << 18
BAR_WIDTH = 20
REDRAW_INTERVAL = 0.1


def download(url: str, proxy: str, ca_file: str, title: str) -> tuple[bytes, str]:
    """The content, and its address after redirections. Any failure is an OSError."""
    pauses = list(PAUSES)
    while True:
        try:
            return _transfer(url, _opener(proxy, ca_file), title)
        except (OSError, ValueError, http.client.HTTPException) as error:
            if not pauses or not _may_pass(error):
                is_wrapped = type(error) is urllib.error.URLError
                raise OSError(str(getattr(error, "reason", error) if is_wrapped else error)) from error
        time.sleep(pauses.pop(0))


def _may_pass(error: Exception) -> bool:
    """Whether the server was reached, but was busy or broke off. Failures to connect are URLErrors."""
    if isinstance(error, urllib.error.HTTPError):
        return error.code in (408, 429) or error.code >= 500
    return isinstance(error, ConnectionError | TimeoutError | http.client.IncompleteRead)


def _opener(proxy: str, ca_file: str) -> urllib.request.OpenerDirector:
    if os.path.isdir(ca_file):
        context = ssl.create_default_context(capath=ca_file)
    else:
        context = ssl.create_default_context(cafile=ca_file or None)
    return urllib.request.build_opener(
        urllib.request.HTTPSHandler(context=context),
        urllib.request.ProxyHandler({"http": proxy, "https": proxy} if proxy else None),
    )


def _transfer(url: str, opener: urllib.request.OpenerDirector, title: str) -> tuple[bytes, str]:
    parts = urlsplit(url)
    login, _, host = parts.netloc.rpartition("@")
    request = urllib.request.Request(
        parts._replace(netloc=host).geturl(), headers={"User-Agent": f"sinew/{_native.VERSION}"}
    )
    if login:
        pair = f"{unquote(parts.username or '')}:{unquote(parts.password or '')}"
        opener.add_handler(_Login(parts.scheme, host, pair))
    with opener.open(request, timeout=TIMEOUT) as response:
        content = _read(response, title)
        reached = urlsplit(response.url)
    # The links on an index's page need the same password.
    if (reached.scheme, reached.netloc) == (parts.scheme, host):
        reached = reached._replace(netloc=parts.netloc)
    return content, reached.geturl()


class _Login(urllib.request.BaseHandler):
    """Sends a URL's user and password to its own server, and to no other that it redirects to."""

    def __init__(self, scheme: str, host: str, pair: str) -> None:
        self._origin = f"{scheme}://{host}/"
        self._header = "Basic " + base64.b64encode(pair.encode()).decode()

    def http_request(self, request: urllib.request.Request) -> urllib.request.Request:
        if request.full_url.startswith(self._origin):
            request.add_unredirected_header("Authorization", self._header)
        return request

    https_request = http_request


def _read(response: Any, title: str) -> bytes:
    total = int(response.headers.get("Content-Length", 0))
    content = bytearray()
    with _ProgressBar(title, total) as bar:
        while chunk := response.read1(CHUNK_BYTES):
            content += chunk
            if max(total, len(content)) > _native.MAX_DOWNLOAD_BYTES:
                raise OSError(f"the server sends more than {_native.MAX_DOWNLOAD_BYTES >> 20} MiB")
            bar.show(len(content))
    if len(content) < total:
        raise ConnectionError(f"the server broke off after {len(content)} of {total} bytes")
    return bytes(content)


class _ProgressBar:
    """One line of standard error that is redrawn in place, on a terminal or in a notebook."""

    def __init__(self, title: str, total: int) -> None:
        self._title = title
        self._total = total
        self._is_visible = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self._next_time = 0.0
        self._width = 0

    def __enter__(self) -> "_ProgressBar":
        return self

    def __exit__(self, *_: object) -> None:
        if self._width:
            print("\r", " " * self._width, sep="", end="\r", file=sys.stderr, flush=True)

    def show(self, received: int) -> None:
        if not self._is_visible or time.monotonic() < self._next_time:
            return
        self._next_time = time.monotonic() + REDRAW_INTERVAL
        line = f"{received / 1e6:.1f} MB  {self._title}"
        if self._total:
            done = min(received / self._total, 1)
            line = f"[{'#' * int(done * BAR_WIDTH):.<{BAR_WIDTH}}] {done:4.0%}  {line}"
        # A line that wraps cannot be redrawn.
        line = line[: shutil.get_terminal_size().columns - 1]
        self._width = len(line)
        print("\r", line, sep="", end="", file=sys.stderr, flush=True)
