"""Times the Python package on raw RGB frames, for `bench/run python`: MODEL FILE WIDTH HEIGHT"""

import json
import statistics
import sys
import time

import numpy as np

import sinew

CALLS = 1000

model, path, width, height = sys.argv[1:]
frames = np.fromfile(path, np.uint8).reshape(-1, int(height), int(width), 3)

tracker = sinew.Tracker(model, threads=1, backend="cpu")
tracker(frames[0], 0)
start = time.perf_counter()
for index in range(1, len(frames)):
    tracker(frames[index], index / 5)
frame_time = (time.perf_counter() - start) / (len(frames) - 1)

# While the model is busy, a call that does not wait is all that Python adds, and a little of the engine's.
tracker = sinew.Tracker(model, threads=1, backend="cpu", wait=False)
calls: list[float] = []
deadline = time.monotonic() + 30
while len(calls) < CALLS and time.monotonic() < deadline:
    start = time.perf_counter()
    if tracker(frames[0]):
        calls.append(time.perf_counter() - start)
print(json.dumps({"frame": frame_time, "call": statistics.median(calls)}))
