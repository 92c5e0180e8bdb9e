"""Runs an inference between two calls of getppid, for count_instructions.c: arm_inference.py MODEL RUNTIME...

A RUNTIME is `litert`, or one of Sinew's precisions. The input is noise, since Sinew's time depends on it.
"""

import os
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter

import sinew


def noise(shape: Any, dtype: Any) -> Any:
    return (np.random.default_rng(1).random(shape) * (1 if dtype == np.float32 else 127)).astype(dtype)


def load(path: str, runtime: Any) -> Callable[[], object]:
    if runtime == "litert":
        interpreter = Interpreter(model_path=path, num_threads=1)
        interpreter.allocate_tensors()
        (image,) = interpreter.get_input_details()
        interpreter.set_tensor(image["index"], noise(image["shape"], image["dtype"]))
        return lambda: interpreter.invoke()
    model = sinew.Model(path, backend="cpu", threads=1, precision=runtime)
    pixels = noise([side or 1 for side in model.inputs[0].shape], model.inputs[0].dtype)
    return lambda: model(pixels)


for runtime in sys.argv[2:]:
    infer = load(sys.argv[1], runtime)
    infer()
    os.getppid()
    infer()
    os.getppid()
