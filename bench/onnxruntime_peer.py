"""Times an ONNX file in ONNX Runtime's own Python package, on one thread, and prints the median in ms.

onnxruntime_peer.py PROVIDER MODEL RUNS
"""

import statistics
import sys
import time

import numpy as np
import onnxruntime

PROVIDERS = {
    "cpu": ("CPUExecutionProvider", {}),
    "openvino": ("OpenVINOExecutionProvider", {"precision": "FP32", "num_of_threads": "1"}),
}
WARMUP_RUNS = 3


def main() -> None:
    provider, path, runs = sys.argv[1:]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(path, options, providers=[PROVIDERS[provider]])
    (image,) = session.get_inputs()
    feed = {image.name: np.random.default_rng(0).random(image.shape, np.float32)}
    times = []
    for _ in range(WARMUP_RUNS + int(runs)):
        start = time.perf_counter()
        session.run(None, feed)
        times.append(time.perf_counter() - start)
    print(statistics.median(times[WARMUP_RUNS:]) * 1000)


if __name__ == "__main__":
    main()
