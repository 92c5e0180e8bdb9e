#!/usr/bin/env python3
"""Times an ONNX file in a peer, for scripts/gpu-check, and prints the median in milliseconds.

As for Sinew, the input is on the GPU already, and a time ends when the outputs are on the host.
The exit status is 77 if the peer, or its GPU, is not there.
"""

import argparse
import functools
import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

ABSENT = 77


def list_nodes(model: Path) -> None:
    """Writes the graph beside the model in a form that needs only NumPy to read."""
    import numpy as np
    import onnx

    graph = onnx.load(model).graph

    def plain(attribute: Any) -> Any:
        value = onnx.helper.get_attribute_value(attribute)
        return value.decode() if isinstance(value, bytes) else value

    listing = {
        "input": graph.input[0].name,
        "shape": [side.dim_value for side in graph.input[0].type.tensor_type.shape.dim],
        "outputs": [output.name for output in graph.output],
        "constants": [tensor.name for tensor in graph.initializer],
        "nodes": [
            (node.op_type, [*node.input], [*node.output], {a.name: plain(a) for a in node.attribute})
            for node in graph.node
        ],
    }
    model.with_suffix(".json").write_text(json.dumps(listing))
    np.savez(model.with_suffix(".npz"), *map(onnx.numpy_helper.to_array, graph.initializer))


def torch_operators() -> dict[str, Callable[..., Any]]:
    """Each takes a node's inputs, and then its attributes by name."""
    import torch
    from torch.nn import functional

    def conv(x: Any, weights: Any, bias: Any = None, **given: Any) -> Any:
        top, left, bottom, right = given.get("pads", [0] * 4)
        if (top, left) != (bottom, right):
            x, top, left = functional.pad(x, (left, right, top, bottom)), 0, 0
        strides, dilations = given.get("strides", 1), given.get("dilations", 1)
        return functional.conv2d(x, weights, bias, strides, (top, left), dilations, given.get("group", 1))

    def max_pool(x: Any, kernel_shape: list[int], **given: Any) -> Any:
        return functional.max_pool2d(x, kernel_shape, given.get("strides", 1), given.get("pads", [0] * 4)[:2])

    def reduction(function: Callable[..., Any]) -> Callable[..., Any]:
        return lambda x, axes, keepdims=1, **_: function(x, axes, keepdim=bool(keepdims))

    def unsqueeze(x: Any, axes: list[int]) -> Any:
        return functools.reduce(torch.unsqueeze, sorted(axes), x)

    return {
        "Add": lambda a, b: a + b,
        "Clip": torch.clamp,
        "Concat": lambda *parts, axis: torch.cat(parts, axis),
        "Conv": conv,
        "Div": lambda a, b: a / b,
        "GlobalAveragePool": lambda x: x.mean((2, 3), keepdim=True),
        "HardSigmoid": lambda x, alpha=0.2, beta=0.5: (x * alpha + beta).clamp(0, 1),
        "Identity": lambda x: x,
        "MatMul": torch.matmul,
        "MaxPool": max_pool,
        "Mul": lambda a, b: a * b,
        "ReduceMean": reduction(torch.mean),
        "ReduceSum": reduction(torch.sum),
        "Relu": torch.relu,
        "Reshape": lambda x, shape, **_: x.reshape([side or x.shape[i] for i, side in enumerate(shape)]),
        "Sigmoid": torch.sigmoid,
        "Silu": functional.silu,
        "Split": lambda x, split, axis=0: x.split(split, axis),
        "Sqrt": torch.sqrt,
        "Squeeze": lambda x, axes: functools.reduce(torch.squeeze, sorted(axes, reverse=True), x),
        "Transpose": lambda x, perm: x.permute(perm),
        "Unsqueeze": unsqueeze,
    }


def with_silu(nodes: list[Any]) -> list[Any]:
    """ONNX spells it as a Sigmoid and a Mul, where a model in PyTorch makes one call."""
    gates = {outputs[0]: inputs[0] for op, inputs, outputs, _ in nodes if op == "Sigmoid"}
    fused = []
    for op, inputs, outputs, attributes in nodes:
        if op == "Mul" and gates.get(inputs[1]) == inputs[0]:
            op, inputs = "Silu", inputs[:1]
        fused.append((op, inputs, outputs, attributes))
    read = {name for node in fused for name in node[1]}
    replaced = {name for node in nodes for name in node[1]} - read
    return [node for node in fused if node[2][0] not in replaced]


def in_pytorch(model: Path, device: str) -> Callable[[], Any]:
    import numpy as np
    import torch

    on_gpu = device == "cuda"
    if on_gpu and not torch.cuda.is_available():
        raise ImportError("PyTorch finds no GPU")
    torch.backends.cudnn.benchmark = True
    torch.set_grad_enabled(False)

    def place(array: Any) -> Any:
        if array.dtype.kind != "f" or array.ndim == 0:
            return array.tolist()
        tensor = torch.from_numpy(array).to(device, torch.float16 if on_gpu else torch.float32)
        return tensor.contiguous(memory_format=torch.channels_last) if tensor.ndim == 4 else tensor

    listing = json.loads(model.with_suffix(".json").read_text())
    arrays = np.load(model.with_suffix(".npz"))
    given = {name: place(arrays[f"arr_{i}"]) for i, name in enumerate(listing["constants"])}
    given |= {"": None, listing["input"]: place(noise(listing["shape"]))}
    operators, nodes = torch_operators(), with_silu(listing["nodes"])

    def forward() -> list[Any]:
        values = dict(given)
        for op, inputs, outputs, attributes in nodes:
            results = operators[op](*(values[name] for name in inputs), **attributes)
            values.update(zip(outputs, results if isinstance(results, tuple) else [results], strict=True))
        return [values[name] for name in listing["outputs"]]

    if not on_gpu:
        return forward
    # cuDNN chooses its kernels in these runs, which a graph may not do while it is captured.
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(3):
            on_host = [torch.empty(out.shape, dtype=out.dtype, pin_memory=True) for out in forward()]
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for target, output in zip(on_host, forward(), strict=True):
            target.copy_(output, non_blocking=True)

    # The graph holds only the addresses of these tensors.
    def replay(held: Any = given) -> list[Any]:
        graph.replay()
        torch.cuda.synchronize()
        return on_host

    return replay


def in_onnxruntime(model: Path, device: str, provider: str, options: dict[str, str]) -> Callable[[], Any]:
    import onnxruntime

    if device == "cpu":
        provider, options = "CPUExecutionProvider", {}
    if provider not in onnxruntime.get_available_providers():
        raise ImportError(f"ONNX Runtime has no {provider}")
    session = onnxruntime.InferenceSession(model, providers=[(provider, options)])
    if session.get_providers()[0] != provider:
        raise ImportError(f"ONNX Runtime could not load its {provider}")

    def on_device(shape: list[int]) -> Any:
        return onnxruntime.OrtValue.ortvalue_from_numpy(noise(shape), device)

    binding = session.io_binding()
    source = on_device(session.get_inputs()[0].shape)
    binding.bind_ortvalue_input(session.get_inputs()[0].name, source)
    outputs = {output.name: on_device(output.shape) for output in session.get_outputs()}
    for name, value in outputs.items():
        binding.bind_ortvalue_output(name, value)

    # The binding holds only the address of the input.
    def run(held: Any = source) -> list[Any]:
        session.run_with_iobinding(binding)
        return [value.numpy() for value in outputs.values()]

    return run


def noise(shape: list[int]) -> Any:
    import numpy as np

    return np.random.default_rng(1).random(shape, np.float32)


PEERS: dict[str, Callable[[Path, str], Callable[[], Any]]] = {
    "pytorch": in_pytorch,
    "onnxruntime": functools.partial(
        in_onnxruntime, provider="CUDAExecutionProvider", options={"enable_cuda_graph": "1"}
    ),
    "tensorrt": functools.partial(
        in_onnxruntime,
        provider="TensorrtExecutionProvider",
        options={"trt_fp16_enable": "True", "trt_cuda_graph_enable": "True"},
    ),
}


def median_ms(run: Callable[[], Any], runs: int) -> float:
    times = []
    for _ in range(runs // 10 + runs):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[-runs:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=[*PEERS, "list-nodes"])
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="cpu is for a rehearsal")
    arguments = parser.parse_args()
    for model in arguments.models:
        if arguments.peer == "list-nodes":
            list_nodes(model)
            continue
        try:
            run = PEERS[arguments.peer](model, arguments.device)
        except ImportError as error:
            print(error, file=sys.stderr)
            sys.exit(ABSENT)
        print(median_ms(run, arguments.runs))


if __name__ == "__main__":
    main()
