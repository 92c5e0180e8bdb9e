"""Writes a copy of an ONNX or TFLite model that gives the same results, more slowly.

Convolutions that change nothing are put after its input: slow_model.py MODEL COPY COUNT
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np

CHANNELS = 32


def identity(outputs: int, inputs: int, taps: int) -> Any:
    """As [out, in, height, width]."""
    weights = np.zeros((outputs, inputs, taps, taps), np.float32)
    weights[:, :, taps // 2, taps // 2] = np.eye(outputs, inputs)
    return weights


def ballast(count: int) -> list[Any]:
    return [identity(CHANNELS, 3, 1), *[identity(CHANNELS, CHANNELS, 3)] * count, identity(3, CHANNELS, 1)]


def slow_onnx(source: Path, copy: Path, count: int) -> None:
    import onnx

    model = onnx.load(source)
    graph = model.graph
    image = last = graph.input[0].name
    added = []
    for index, weights in enumerate(ballast(count)):
        name = f"ballast_{index}"
        graph.initializer.append(onnx.numpy_helper.from_array(weights, f"{name}_weights"))
        pads = [weights.shape[-1] // 2] * 4
        added.append(onnx.helper.make_node("Conv", [last, f"{name}_weights"], [name], pads=pads))
        last = name
    for node in graph.node:
        node.input[:] = [last if name == image else name for name in node.input]
    for index, node in enumerate(added):
        graph.node.insert(index, node)
    onnx.save(model, copy)


def slow_tflite(source: Path, copy: Path, count: int) -> None:
    import flatbuffers
    from ai_edge_litert import schema_py_generated as schema

    model = schema.ModelT.InitFromPackedBuf(source.read_bytes(), 0)
    graph = model.subgraphs[0]

    def tensor(shape: Any, values: Any = None) -> int:
        model.buffers.append(schema.BufferT())
        if values is not None:
            model.buffers[-1].data = np.frombuffer(values.tobytes(), np.uint8)
        added = schema.TensorT()
        added.name, added.shape, added.buffer = f"ballast_{len(graph.tensors)}", shape, len(model.buffers) - 1
        graph.tensors.append(added)
        return len(graph.tensors) - 1

    codes = [max(code.builtinCode, code.deprecatedBuiltinCode) for code in model.operatorCodes]
    image = last = graph.inputs[0]
    operators = []
    for weights in ballast(count):
        channels_last, bias = weights.transpose(0, 2, 3, 1), np.zeros(len(weights), np.float32)
        operator = schema.OperatorT()
        operator.opcodeIndex = codes.index(schema.BuiltinOperator.CONV_2D)
        operator.inputs = [last, tensor(channels_last.shape, channels_last), tensor(bias.shape, bias)]
        last = tensor([*graph.tensors[image].shape[:3], len(weights)])
        operator.outputs = [last]
        operator.builtinOptionsType = schema.BuiltinOptions.Conv2DOptions
        operator.builtinOptions = schema.Conv2DOptionsT()
        operator.builtinOptions.strideW = operator.builtinOptions.strideH = 1
        operators.append(operator)
    for operator in graph.operators:
        operator.inputs = [last if index == image else index for index in operator.inputs]
    graph.operators = operators + graph.operators

    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    copy.write_bytes(builder.Output())


if __name__ == "__main__":
    original = Path(sys.argv[1])
    (slow_onnx if original.suffix == ".onnx" else slow_tflite)(original, Path(sys.argv[2]), int(sys.argv[3]))
