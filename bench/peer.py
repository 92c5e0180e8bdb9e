"""Runs one model on another runtime, with its best settings for latency.

    python peer.py RUNTIME MODEL THREADS SHAPE PRECISION

It prints one line of JSON when the model is loaded. Then, for each number of seconds that it reads, it runs
for that long and prints another. SHAPE is the input's, as 1,3,256,192. PRECISION is `default` or `fp32`.
"""

import importlib.metadata
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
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


@dataclass
class Job:
    path: str
    threads: int
    shape: list[int]
    in_fp32: bool


def load_openvino(openvino: Any, job: Job) -> Infer:
    core = openvino.Core()
    model = core.read_model(job.path)
    model.reshape(job.shape)
    settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": job.threads}
    if job.in_fp32:
        settings["INFERENCE_PRECISION_HINT"] = "f32"
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    image = request.get_input_tensor(0).data
    image[...] = noise(job.shape, image.dtype)
    return lambda: request.infer(share_outputs=True)


def load_onnxruntime(onnxruntime: Any, job: Job) -> Infer:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = job.threads
    options.inter_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(job.path, options, providers=["CPUExecutionProvider"])
    (image,) = session.get_inputs()
    feed = {image.name: noise(job.shape, np.float32)}
    return lambda: session.run(None, feed)


def load_litert(litert: Any, job: Job) -> Infer:
    """XNNPACK is its default delegate."""
    interpreter = litert.Interpreter(model_path=job.path, num_threads=job.threads)
    (image,) = interpreter.get_input_details()
    if list(image["shape"]) != job.shape:
        interpreter.resize_tensor_input(image["index"], job.shape)
    interpreter.allocate_tensors()
    interpreter.set_tensor(image["index"], noise(job.shape, image["dtype"]))
    return lambda: interpreter.invoke()


def convert_for_ncnn(job: Job, folder: Path) -> str:
    """pnnx's Python package needs PyTorch, and the program within it does not."""
    pnnx = str(importlib.metadata.distribution("pnnx").locate_file("pnnx/pnnx"))
    (folder / "model.onnx").symlink_to(job.path)
    shape = str(job.shape).replace(" ", "")
    subprocess.run([pnnx, "model.onnx", f"inputshape={shape}", "fp16=0"], cwd=folder, check=True)
    return str(folder / "model.ncnn")


def load_ncnn(ncnn: Any, job: Job) -> Infer:
    net = ncnn.Net()
    net.opt.num_threads = job.threads
    if job.in_fp32:
        net.opt.use_fp16_storage = net.opt.use_fp16_packed = net.opt.use_fp16_arithmetic = False
    if net.load_param(job.path + ".param") or net.load_model(job.path + ".bin"):
        sys.exit("ncnn cannot load the converted model")
    pixels = noise(job.shape[1:], np.float32)

    def infer() -> None:
        with net.create_extractor() as extractor:
            extractor.input(net.input_names()[0], ncnn.Mat(pixels).clone())
            if any(extractor.extract(name)[0] for name in net.output_names()):
                sys.exit("ncnn cannot run the converted model")

    return infer


def convert_for_mnn(job: Job, folder: Path) -> str:
    """The `mnnconvert` command would report to its makers. The converter within it does not."""
    kind = Path(job.path).suffix[1:].upper()
    converted = str(folder / "model.mnn")
    arguments = ["mnnconvert", "-f", kind, "--modelFile", job.path, "--MNNModel", converted]
    subprocess.run([sys.executable, "-c", f"import _tools; _tools.mnnconvert({arguments})"], check=True)
    return converted


def load_mnn(mnn: Any, job: Job) -> Infer:
    interpreter = mnn.Interpreter(job.path)
    session = interpreter.createSession({"numThread": job.threads})
    image = interpreter.getSessionInput(session)
    interpreter.resizeTensor(image, tuple(job.shape))
    interpreter.resizeSession(session)
    kind = image.getDataType()
    pixels = noise(job.shape, np.float32 if kind == mnn.Halide_Type_Float else np.int32)
    host = mnn.Tensor(tuple(job.shape), kind, pixels, image.getDimensionType())

    def infer() -> None:
        image.copyFrom(host)
        if interpreter.runSession(session):
            sys.exit("MNN cannot run the converted model")

    return infer


RUNTIMES = {
    "openvino": ("openvino", load_openvino),
    "onnxruntime": ("onnxruntime", load_onnxruntime),
    "ai-edge-litert": ("ai_edge_litert.interpreter", load_litert),
    "ncnn": ("ncnn", load_ncnn),
    "MNN": ("MNN", load_mnn),
}
CONVERTERS = {"ncnn": convert_for_ncnn, "MNN": convert_for_mnn}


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
    runtime, path, threads, shape, precision = sys.argv[1:]
    job = Job(path, int(threads), [int(side) for side in shape.split(",")], precision == "fp32")
    module_name, load = RUNTIMES[runtime]
    # Some runtimes print, so replies get a descriptor of their own.
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    start_mb = memory_mb("VmRSS")
    # OpenVINO's model converter, which is not used here, reports each import to its makers.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    module = importlib.import_module(module_name)
    with tempfile.TemporaryDirectory() as folder:
        if runtime in CONVERTERS:
            job.path = CONVERTERS[runtime](job, Path(folder))
        start = time.perf_counter()
        infer = load(module, job)
        load_ms = (time.perf_counter() - start) * 1000
    infer()
    version = importlib.metadata.version(runtime)
    print(json.dumps({"load_ms": load_ms, "version": version, "start_mb": start_mb}), file=replies)
    for line in sys.stdin:
        result = {"median_ms": median_ms(infer, float(line)), "peak_mb": memory_mb("VmHWM")}
        print(json.dumps(result), file=replies)


if __name__ == "__main__":
    main()
