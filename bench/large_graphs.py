"""Writes an ONNX graph of about COUNT nodes on tiny tensors: large_graphs.py SHAPE COUNT MODEL"""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

PICTURE = [1, 4, 4, 4]


class Builder:
    def __init__(self) -> None:
        import onnx

        self.onnx = onnx
        self.model = onnx.helper.make_model(
            onnx.GraphProto(name="large"), opset_imports=[onnx.helper.make_opsetid("", 13)]
        )
        self.graph = self.model.graph
        self.graph.input.append(onnx.helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, PICTURE))

    def __len__(self) -> int:
        return len(self.graph.node)

    def node(self, op: str, *inputs: str, **attributes: Any) -> str:
        name = f"t{len(self)}"
        node = self.graph.node.add(op_type=op, input=inputs, output=[name])
        node.attribute.extend(self.onnx.helper.make_attribute(*entry) for entry in attributes.items())
        return name

    def constant(self, sides: Sequence[int], **fields: Any) -> str:
        name = f"c{len(self.graph.initializer)}"
        self.graph.initializer.add(name=name, dims=sides, **fields)
        return name

    def floats(self, sides: Sequence[int], count: int) -> str:
        """No two are equal, so that none is shared."""
        first = 1 / (2 + len(self.graph.initializer))
        return self.constant(sides, data_type=self.onnx.TensorProto.FLOAT, float_data=[first] * count)

    def ints(self, *numbers: int) -> str:
        return self.constant([len(numbers)], data_type=self.onnx.TensorProto.INT64, int64_data=numbers)


def chain(net: Builder, count: int) -> list[str]:
    x = "x"
    while len(net) < count:
        x = net.node("Tanh", net.node("Neg", x))
    return [x]


def residual_convolutions(net: Builder, count: int) -> list[str]:
    def convolve(x: str) -> str:
        return net.node("Conv", x, net.floats([4, 4, 1, 1], 16), net.floats([4], 4))

    x = "x"
    while len(net) < count:
        x = net.node("Relu", net.node("Add", x, convolve(net.node("Relu", convolve(x)))))
    return [x]


def wide_concat(net: Builder, count: int) -> list[str]:
    return [net.node("Concat", *(net.node("Abs", "x") for _ in range(count - 1)), axis=1)]


def many_outputs(net: Builder, count: int) -> list[str]:
    flat = net.ints(-1)
    return [net.node("Reshape", net.node("Abs", "x"), flat) for _ in range(count // 2)]


def transposes_and_reshapes(net: Builder, count: int) -> list[str]:
    x, rows, picture = "x", net.ints(1, 16, 4), net.ints(*PICTURE)
    while len(net) < count:
        inner = net.node("Softmax", net.node("Reshape", net.node("Transpose", x, perm=[0, 2, 3, 1]), rows))
        x = net.node("Transpose", net.node("Reshape", inner, picture), perm=[0, 3, 1, 2])
    return [x]


def constants_that_fold(net: Builder, count: int) -> list[str]:
    constant = step = net.floats([4], 4)
    while len(net) < count - 1:
        constant = net.node("Add", constant, step)
    return [net.node("Add", "x", constant)]


SHAPES: dict[str, Callable[[Builder, int], list[str]]] = {
    shape.__name__.replace("_", "-"): shape
    for shape in (
        chain,
        residual_convolutions,
        wide_concat,
        many_outputs,
        transposes_and_reshapes,
        constants_that_fold,
    )
}


def write(shape: str, count: int, path: Path) -> None:
    net = Builder()
    for name in SHAPES[shape](net, count):
        net.graph.output.add(name=name).type.tensor_type.elem_type = net.onnx.TensorProto.FLOAT
    path.write_bytes(net.model.SerializeToString())


if __name__ == "__main__":
    write(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]))
