"""Runs one model on another runtime, with its best settings for fp32 latency.

    python peer.py RUNTIME MODEL THREADS SIDE

It prints one line of JSON when the model is loaded. Then, for each number of seconds that it reads, it runs
for that long and prints another. SIDE fills the free sides of the input.
"""

import importlib.metadata
import json
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

Infer = Callable[[], object]
WARMUP_RUNS = 3


def noise(shape: Sequence[int], dtype: Any) -> Any:
    scale = 1 / 128 if np.issubdtype(dtype, np.floating) else 1
    return (
        ((np.arange(np.prod(shape), dtype=np.uint32) * 2654435761 >> 25) * scale).astype(dtype).reshape(shape)
    )


def fixed(shape: Sequence[object], side: int) -> list[int]:
    return [n if isinstance(n, int) and n > 0 else side if axis else 1 for axis, n in enumerate(shape)]


def load_openvino(openvino: Any, path: str, threads: int, side: int) -> Infer:
    core = openvino.Core()
    model = core.read_model(path)
    shape = fixed([n.get_length() if n.is_static else None for n in model.input(0).partial_shape], side)
    model.reshape(shape)
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",
    }
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    image = request.get_input_tensor(0).data
    image[...] = noise(shape, image.dtype)
    return lambda: request.infer(share_outputs=True)


def load_onnxruntime(onnxruntime: Any, path: str, threads: int, side: int) -> Infer:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    (image,) = session.get_inputs()
    feed = {image.name: noise(fixed(image.shape, side), np.float32)}
    return lambda: session.run(None, feed)


def load_litert(litert: Any, path: str, threads: int, side: int) -> Infer:
    """XNNPACK is its default delegate."""
    interpreter = litert.Interpreter(model_path=path, num_threads=threads)
    interpreter.allocate_tensors()
    (image,) = interpreter.get_input_details()
    interpreter.set_tensor(image["index"], noise(image["shape"], image["dtype"]))
    return lambda: interpreter.invoke()


RUNTIMES = {
    "openvino": ("openvino", load_openvino),
    "onnxruntime": ("onnxruntime", load_onnxruntime),
    "ai-edge-litert": ("ai_edge_litert.interpreter", load_litert),
}


def memory_mb(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def median_ms(infer: Infer, seconds: float) -> float:
    for _ in range(WARMUP_RUNS):
        infer()
    times: list[float] = []
    while len(times) < 5 or sum(times) < seconds:
        start = time.perf_counter()
        infer()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1000


def main() -> None:
    runtime, path, threads, side = sys.argv[1:]
    module_name, load = RUNTIMES[runtime]
    start_mb = memory_mb("VmRSS")
    # OpenVINO's model converter, which is not used here, reports each import to its makers.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    module = importlib.import_module(module_name)
    start = time.perf_counter()
    infer = load(module, path, int(threads), int(side))
    load_ms = (time.perf_counter() - start) * 1000
    version = importlib.metadata.version(runtime)
    print(json.dumps({"load_ms": load_ms, "version": version, "start_mb": start_mb}), flush=True)
    for line in sys.stdin:
        result = {"median_ms": median_ms(infer, float(line)), "peak_mb": memory_mb("VmHWM")}
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
