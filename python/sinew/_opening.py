"""Opens the engine's objects: after fetching what they need, and once in each process."""

import importlib.util
import os
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from sinew._errors import NotFoundError
from sinew._fetching import fetch
from sinew._settings import Runtime, located

Native = TypeVar("Native")


class Handle(Generic[Native]):
    """Holds `open(runtime, *arguments)`.

    Its threads survive neither a fork nor pickling, so a copy in another process opens its own.
    """

    def __init__(self, open: Callable[..., Native], runtime: Runtime, *arguments: object) -> None:
        self._open = open
        self._runtime = runtime
        self._arguments = arguments
        self._opened: tuple[int, Native] | None = None
        self.get()
        # A copy may open in another working folder.
        self._runtime = runtime._replace(model=_located(runtime.model))

    def get(self) -> Native:
        if self._opened is None or self._opened[0] != os.getpid():
            self._opened = os.getpid(), self._open_after_fetching()
        return self._opened[1]

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_opened": None}

    def _open_after_fetching(self) -> Native:
        if self._runtime.backend == "onnxruntime" or self._runtime.provider:
            _use_onnxruntime_package()
        fetched = set()
        while True:
            try:
                return self._open(self._runtime, *self._arguments)
            except NotFoundError as error:
                entry = error.entry
                if entry is None or entry in fetched:
                    raise
            fetch(entry)
            fetched.add(entry)


def _located(model: str) -> str:
    if os.path.isfile(model):
        return located(model)
    stages = [located(name) for name in model.split(",")]
    # A comma in the folder's name would be read as the start of another stage.
    return model if any("," in name for name in stages) else ",".join(stages)


def _use_onnxruntime_package() -> None:
    package = importlib.util.find_spec("onnxruntime")
    if package and package.origin:
        os.environ.setdefault("SINEW_ONNXRUNTIME", os.path.join(os.path.dirname(package.origin), "capi"))
