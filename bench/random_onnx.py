"""Seeded random ONNX graphs. They share no code with the generator in tests/, nor with Sinew's operators."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper

from bench.onnx_builder import Builder, Unfit

MOST_ELEMENTS = 6000
FLOAT = onnx.TensorProto.FLOAT


class Generator(Builder):
    def __init__(self, seed: int, length: int) -> None:
        super().__init__(seed)
        sides = [self.pick(1, 1, 2), self.pick(1, 3, 4, 8, 17), self.pick(1, 5, 6, 12), self.pick(4, 7, 10)]
        self.input = self.numbers.uniform(-2, 2, sides).astype(np.float32)
        self.types["x"] = helper.make_tensor_type_proto(FLOAT, sides)
        self.layers = ["x"]
        while len(self.layers) <= length:
            self.grow()

    def grow(self) -> None:
        known = len(self.nodes)
        common = [self.convolve, self.activate, self.combine, self.rearrange, self.along_axis]
        rare = [self.pool, self.multiply, self.spell_out, self.reduce, self.pad, self.resize, self.normalise]
        layer = self.pick(self.convolve, *common, *common, *rare, self.select)
        try:
            result = layer(self.pick(*self.layers) if self.one_in(6) else self.layers[-1])
            shape = self.shape(result)
            if len(shape) < 2 or min(shape) < 1 or not 4 <= math.prod(shape) <= MOST_ELEMENTS:
                raise Unfit
            self.layers.append(result)
        except Unfit:
            del self.nodes[known:]

    def model(self, outputs: Sequence[str]) -> Any:
        sides = [f"side{axis}" if self.one_in(4) else side for axis, side in enumerate(self.input.shape)]
        used = {name for node in self.nodes for name in node.input}
        graph = helper.make_graph(
            self.nodes,
            "random",
            [helper.make_tensor_value_info("x", FLOAT, sides)],
            [
                helper.make_tensor_value_info(name, self.types[name].tensor_type.elem_type, None)
                for name in outputs
            ],
            [tensor for name, tensor in self.constants.items() if name in used],
        )
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", self.opset)], ir_version=10)

    def window(self, x: str, may_dilate: bool) -> dict[str, Any]:
        sides = self.shape(x)[2:]
        taps = [min(self.pick(1, 2, 3, 3, 5), side) for side in sides]
        if len(sides) not in (1, 2):
            raise Unfit
        window: dict[str, Any] = {"kernel_shape": taps, "strides": [self.pick(1, 1, 2, 3) for _ in sides]}
        if self.one_in(4):
            # With a stride past the window, runtimes differ on whether SAME padding may be negative.
            window["strides"] = list(map(min, taps, window["strides"]))
            return window | {"auto_pad": self.pick("SAME_UPPER", "SAME_LOWER", "VALID")}
        if (
            may_dilate
            and self.one_in(4)
            and all(2 * count <= side for count, side in zip(taps, sides, strict=True))
        ):
            window["dilations"] = [self.pick(1, 2) for _ in sides]
        return window | {"pads": [self.pick(count // 2, 0, count - 1) for count in 2 * taps]}

    def convolve(self, x: str) -> str:
        window, channels = self.window(x, True), self.shape(x)[1]
        groups = self.pick(1, 1, 1, channels, math.gcd(channels, 2))
        each = self.pick(channels, 4, 19) if groups == 1 else self.pick(1, 1, 2)
        op = "ConvTranspose" if self.one_in(6) else "Conv"
        leading = [groups * each, channels // groups] if op == "Conv" else [channels, each]
        if op == "ConvTranspose" and "pads" in window:
            window["output_padding"] = [self.random.randrange(stride) for stride in window["strides"]]
        taps = window["kernel_shape"]
        weights = self.weights(leading + taps, channels // groups * math.prod(taps))
        bias = [] if self.one_in(4) else [self.weights([groups * each])]
        return self.node(op, x, weights, *bias, group=groups, **window)

    def pool(self, x: str) -> str:
        op = self.pick("MaxPool", "AveragePool", "MaxPool", "AveragePool", "Global", "Block")
        window = self.window(x, False)
        if op == "Global":
            return self.node("Add", x, self.node(self.pick("GlobalAveragePool", "GlobalMaxPool"), x))
        if op == "Block":
            _, channels, *sides = self.shape(x)
            if channels % 4 == 0:
                return self.node("DepthToSpace", x, blocksize=2, mode=self.pick("DCR", "CRD"))
            if any(side % 2 for side in sides):
                raise Unfit
            return self.node("SpaceToDepth", x, blocksize=2)
        if op == "AveragePool":
            window["count_include_pad"] = self.pick(0, 1)
        return self.node(op, x, **window)

    def multiply(self, x: str) -> str:
        shape, columns = self.shape(x), self.pick(3, 8, 21)
        if self.one_in(4):
            turned = self.node("Transpose", x, perm=[*range(len(shape) - 2), len(shape) - 1, len(shape) - 2])
            return self.node("MatMul", self.node("Softmax", self.node("MatMul", x, turned), axis=-1), x)
        if self.one_in(6):
            return self.node(
                "Einsum", x, self.weights([columns, shape[-1]], shape[-1]), equation="...i,ji->...j"
            )
        if self.one_in(2):
            return self.node("MatMul", x, self.weights([shape[-1], columns], shape[-1]))
        depth, turned = math.prod(shape[1:]), self.pick(0, 1)
        weights = self.weights([columns, depth] if turned else [depth, columns], depth)
        addend = self.weights(self.pick([columns], [1], [shape[0], 1]))
        scales = {"alpha": self.pick(1.0, 0.5), "beta": self.pick(1.0, 2.0)}
        return self.node("Gemm", self.node("Flatten", x), weights, addend, transB=turned, **scales)

    def activate(self, x: str) -> str:
        if self.one_in(6):
            return self.node("Clip", x, self.pick("", self.constant(-0.5)), self.constant(self.pick(1, 6)))
        common = ["Relu", "LeakyRelu", "Sigmoid", "Tanh", "HardSigmoid", "HardSwish"]
        rare = [
            "Abs",
            "Neg",
            "Elu",
            "Selu",
            "Celu",
            "Gelu",
            "Mish",
            "Softplus",
            "Softsign",
            "Erf",
            "Sin",
            "Cos",
            "Atan",
        ]
        return self.node(self.pick(*common, *common, *rare, "Identity", "Dropout"), x)

    def spell_out(self, x: str) -> str:
        def by(op: str, operand: str, number: float) -> str:
            return self.node(op, operand, self.constant(number))

        choice = self.random.randrange(6)
        if choice == 0:
            gate = self.node("Clip", by("Add", x, 3), self.constant(0), self.constant(6))
            return self.node("Mul", x, by("Div", gate, 6))
        if choice == 1:
            return by("Mul", self.node("Mul", x, by("Add", self.node("Erf", by("Div", x, 2**0.5)), 1)), 0.5)
        if choice == 2:
            return self.node("Div", x, self.node("Sqrt", by("Add", by("Pow", x, 2), 1)))
        if choice == 3:
            return self.node("Log", by("Add", self.node("Exp", x), 1))
        return self.node("Mul", self.node("Sigmoid", x), x)

    def combine(self, x: str) -> str:
        shape = self.shape(x)
        other = self.pick(*self.layers[-5:])
        if self.one_in(2):
            other = self.weights(
                [self.pick(1, 1, side) for side in shape[self.random.randrange(len(shape) + 1) :]]
            )
            if self.one_in(8):
                return self.node("PRelu", x, other)
        if self.one_in(8):
            return self.node(self.pick("Sum", "Mean", "Max"), x, other, x)
        return self.node(
            self.pick("Add", "Add", "Add", "Mul", "Mul", "Sub", "Max", "Min"),
            *self.random.sample([x, other], 2),
        )

    def rearrange(self, x: str) -> str:
        shape = self.shape(x)
        choice = self.random.randrange(6)
        if choice < 3:
            return self.node("Transpose", x, perm=self.random.sample(range(len(shape)), len(shape)))
        if choice == 3 and len(shape) < 5:
            return self.with_axes("Unsqueeze", x, [self.axis(x)], 13)
        if choice == 4 and 1 in shape:
            return self.with_axes("Squeeze", x, [shape.index(1)], 13)
        # As exporters write a reshape that keeps free sides.
        kept, last = self.random.randrange(1, len(shape)), self.pick(1, 2, shape[-1])
        if math.prod(shape[kept:]) % last or kept > 3:
            raise Unfit
        leading = self.node("Slice", self.node("Shape", x), self.ints(0), self.ints(kept))
        result = self.node("Reshape", x, self.node("Concat", leading, self.ints(-1, last), axis=0))
        self.types[result] = helper.make_tensor_type_proto(
            FLOAT, [*shape[:kept], math.prod(shape[kept:]) // last, last]
        )
        return result

    def along_axis(self, x: str) -> str:
        axis, choice = self.axis(x), self.random.randrange(7)
        side = self.shape(x)[axis]
        if choice < 2:
            return self.node("Concat", x, self.pick(*self.layers[-4:]), axis=axis)
        if choice == 2 and side > 1:
            parts = [side - side // 2, side // 2]
            if self.opset < 13:
                return self.node("Split", x, outputs=2, axis=axis, split=parts)
            return self.node("Split", x, self.ints(*parts), outputs=2, axis=axis)
        if choice == 3:
            start, end, step = self.pick((1, 99, 1), (0, -1, 2), (-1, -99, -1), (-3, 2**62, 1))
            return self.node("Slice", x, *map(self.ints, (start, end, axis, step)))
        if choice == 4:
            indices = self.numbers.integers(-side, side, self.pick((), (3,), (2, 2)))
            return self.node("Gather", x, self.constant(indices, np.int64), axis=axis)
        if choice == 5:
            return self.node(
                "CumSum", x, self.constant(axis, np.int64), reverse=self.pick(0, 1), exclusive=self.pick(0, 1)
            )
        return self.node(self.pick("Softmax", "LogSoftmax"), x, axis=axis)

    def reduce(self, x: str) -> str:
        rank = len(self.shape(x))
        op = "Reduce" + self.pick("Mean", "Mean", "Max", "Min", "Sum", "L1", "L2", "LogSumExp", "SumSquare")
        axes = self.random.sample(range(-rank, 0), self.pick(1, 2))
        return self.with_axes(op, x, axes, 13 if op == "ReduceSum" else 18, keepdims=self.pick(0, 1))

    def pad(self, x: str) -> str:
        shape = self.shape(x)
        if self.one_in(4):
            return self.node("Tile", x, self.ints(*(self.pick(1, 1, 2) for _ in shape)))
        if self.one_in(4):
            return self.node("Expand", x, self.ints(*(self.pick(1, 3) if side == 1 else 1 for side in shape)))
        pads = [
            min(self.pick(0, 1, 2), side - 1) * (axis > 1) for _ in "ab" for axis, side in enumerate(shape)
        ]
        value = self.constant(self.pick(0, 0, 0.5))
        return self.node(
            "Pad", x, self.ints(*pads), value, mode=self.pick("constant", "constant", "edge", "reflect")
        )

    def resize(self, x: str) -> str:
        shape, none = self.shape(x), self.constant([])
        if len(shape) != 4:
            raise Unfit
        mapping = self.pick("half_pixel", "asymmetric", "pytorch_half_pixel", "align_corners")
        method = {
            "mode": self.pick("nearest", "linear", "linear", "cubic"),
            "coordinate_transformation_mode": mapping,
        }
        if self.one_in(2) or method["mode"] == "nearest":
            # Other scales put samples on the border between two pixels, where rounding decides.
            method["nearest_mode"] = self.pick("floor", "round_prefer_floor")
            if method["mode"] == "nearest" and mapping == "align_corners":
                raise Unfit
            return self.node("Resize", x, none, self.constant([1, 1, self.pick(1, 2, 3), 2]), **method)
        sizes = self.ints(*shape[:2], self.pick(2, 5, 9), self.pick(3, 8, 13))
        return self.node("Resize", x, none, none if self.opset < 13 else "", sizes, **method)

    def normalise(self, x: str) -> str:
        shape = self.shape(x)
        each = [self.weights([shape[1]]) for _ in range(3)]
        if self.one_in(2):
            return self.node(
                "BatchNormalization", x, *each, self.constant(self.numbers.uniform(0.5, 2, shape[1]))
            )
        if self.one_in(2) and len(shape) > 2:
            return self.node("InstanceNormalization", x, *each[:2], epsilon=0.1)
        return self.node(
            "LayerNormalization", x, self.weights(shape[-1:]), self.weights(shape[-1:]), epsilon=0.1
        )

    def select(self, x: str) -> str:
        """Layers with integers and booleans inside."""
        axis, choice = self.axis(x), self.random.randrange(5)
        if choice < 2:
            # Between numbers that are equal but for rounding, either rank is right.
            x = self.node("Add", x, self.weights(self.shape(x), 100))
        if choice == 0:
            best = self.node(self.pick("ArgMax", "ArgMin"), x, axis=axis)
            return self.node("GatherElements", x, best, axis=axis)
        if choice == 1:
            return self.node("TopK", x, self.ints(min(3, self.shape(x)[axis])), outputs=2, axis=axis)
        if choice == 2:
            grid = self.constant(0.037), self.constant(self.pick(0, 9), self.pick(np.int8, np.uint8))
            return self.node("DequantizeLinear", self.node("QuantizeLinear", x, *grid), *grid)
        is_high = self.node("Greater", x, self.constant(0.31))
        if choice == 3:
            self.node("GatherND", x, self.node("Transpose", self.node("NonZero", is_high)))
        return self.node("Where", is_high, x, self.node("Cast", self.node("Not", is_high), to=FLOAT))
