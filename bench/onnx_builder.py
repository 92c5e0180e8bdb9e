"""What random_onnx.py writes its graphs with."""

import math
import random
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper


class Unfit(Exception):
    """A layer does not suit its input."""


class Builder:
    """Adds nodes to a graph, with the shapes that ONNX's own inference gives."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.opset = self.random.choice([11, 13, 13, 17, 18, 21])
        self.nodes: list[Any] = []
        self.constants: dict[str, Any] = {}
        self.types: dict[str, Any] = {}

    def pick(self, *options: Any) -> Any:
        return self.random.choice(options)

    def one_in(self, count: int) -> bool:
        return self.random.randrange(count) == 0

    def shape(self, name: str) -> list[int]:
        sides = self.types[name].tensor_type.shape.dim
        if not all(side.HasField("dim_value") for side in sides):
            raise Unfit
        return [side.dim_value for side in sides]

    def axis(self, name: str) -> int:
        return self.random.randrange(-len(self.shape(name)), len(self.shape(name)))

    def constant(self, value: Any, dtype: Any = np.float32) -> str:
        name = f"c{len(self.constants)}"
        tensor = self.constants[name] = numpy_helper.from_array(np.asarray(value, dtype), name)
        self.types[name] = helper.make_tensor_type_proto(tensor.data_type, tensor.dims)
        return name

    def ints(self, *numbers: int) -> str:
        return self.constant(numbers, np.int64)

    def weights(self, sides: Sequence[int], terms: int = 4) -> str:
        return self.constant(self.numbers.uniform(-2, 2, sides) / math.sqrt(terms))

    def node(self, op: str, *inputs: str, outputs: int = 1, **attributes: Any) -> str:
        """The first output. The others can be cut."""
        names = [f"t{len(self.nodes)}_{index}" for index in range(outputs)]
        node = helper.make_node(op, inputs, names, **attributes)
        try:
            types = onnx.shape_inference.infer_node_outputs(
                onnx.defs.get_schema(op, self.opset),
                node,
                {name: self.types[name] for name in inputs if name},
                {name: self.constants[name] for name in inputs if name in self.constants},
                opset_imports=[helper.make_opsetid("", self.opset)],
            )
        except (
            onnx.defs.SchemaError,
            onnx.shape_inference.InferenceError,
            onnx.checker.ValidationError,
        ) as error:
            raise Unfit from error
        self.types.update(types)
        self.nodes.append(node)
        return names[0]

    def with_axes(self, op: str, x: str, axes: Sequence[int], input_since: int, **attributes: Any) -> str:
        if self.opset < input_since:
            return self.node(op, x, axes=axes, **attributes)
        return self.node(op, x, self.ints(*axes), **attributes)
