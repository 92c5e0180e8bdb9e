"""Any ONNX or TFLite model, on arrays."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sinew import _native, _settings
from sinew._errors import ArgumentError
from sinew._opening import Handle
from sinew._settings import Backend, ModelName, Precision, Runtime


class Input(NamedTuple):
    """What a model takes."""

    name: str
    dtype: str
    shape: tuple[int | None, ...]
    """None is a side that is free."""

    def __str__(self) -> str:
        sides = ", ".join("?" if side is None else str(side) for side in self.shape)
        return f"{self.name!r} {self.dtype} [{sides}]"


class Model:
    """Runs the part of a model that gives the chosen outputs. Any thread may call it.

    Args:
        model: An ONNX or TFLite file, or a catalog name.
        outputs: The names of any of the model's tensors, inner ones too. By default, its own outputs.

    The other arguments are those of `detect`.
    """

    path: str
    """The model's file."""
    inputs: tuple[Input, ...]
    """Those that the outputs depend on, in the model's order."""
    outputs: tuple[str, ...]
    """The outputs' names."""

    def __init__(
        self,
        model: ModelName,
        outputs: str | Iterable[str] | None = None,
        *,
        backend: Backend = "auto",
        threads: int = 0,
        precision: Precision = "auto",
        provider: str | None = None,
    ) -> None:
        runtime = _settings.runtime(_settings.text("model", model), backend, threads, precision, provider)
        names = _settings.names("outputs", () if outputs is None else outputs)
        self._handle = Handle(_open, runtime, tuple(dict.fromkeys(names)))
        native = self._handle.get()
        self.path = native.path()
        self.inputs = tuple(Input(*each) for each in native.inputs())
        self.outputs = tuple(native.outputs())

    def __call__(
        self, /, *arrays: ArrayLike | Mapping[str, ArrayLike], **named: ArrayLike
    ) -> dict[str, NDArray[Any]]:
        """Runs the model, and gives its outputs by name.

        Pass the inputs in the order of `inputs`, or by name as keywords or a dict. They have the model's own
        layout and type, but one width of float is converted to another.
        """
        given: dict[str, Any] = dict(named)
        in_order = []
        for array in arrays:
            if isinstance(array, Mapping):
                given.update(array)
            else:
                in_order.append(array)
        unnamed = [each.name for each in self.inputs if each.name not in given]
        if len(in_order) != len(unnamed) or len(given) + len(in_order) != len(self.inputs):
            got = ", ".join([f"{len(in_order)} without a name", *map(repr, given)])
            raise TypeError(f"{self.path} takes {self._described_inputs()}, and got {got}")
        given.update(zip(unnamed, in_order, strict=True))

        results = self._handle.get().run(
            {each.name: _checked(given[each.name], each) for each in self.inputs}
        )
        return dict(zip(self.outputs, results, strict=True))

    def __repr__(self) -> str:
        return (
            f"<sinew.Model {self.path}: {self._described_inputs()} -> {', '.join(map(repr, self.outputs))}>"
        )

    def _described_inputs(self) -> str:
        return ", ".join(map(str, self.inputs)) or "no input"


def _open(runtime: Runtime, outputs: tuple[str, ...]) -> _native.Model:
    return _native.Model.open(runtime, outputs)


def _checked(value: Any, wanted: Input) -> NDArray[Any]:
    is_foreign = hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray)
    array = np.from_dlpack(value) if is_foreign else np.asarray(value)
    if array.dtype.kind == np.dtype(wanted.dtype).kind == "f":
        array = array.astype(wanted.dtype, copy=False)
    if array.dtype.name != wanted.dtype:
        raise TypeError(f"the input is {wanted}, and the array holds {array.dtype}")
    sides = zip(wanted.shape, array.shape, strict=False)
    fits = array.ndim == len(wanted.shape) and all(side in (None, given) for side, given in sides)
    # A file that leaves out an input's rank reads as one that declares a scalar.
    if wanted.shape and not fits:
        raise ArgumentError(f"the input is {wanted}, and the array has the shape {array.shape}")
    return array
