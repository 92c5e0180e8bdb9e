"""Runs rtmlib's pose tracker over raw RGB frames: rtmlib_peer.py FILE WIDTH HEIGHT FINDER LANDMARKS EVERY

Its finder runs on every EVERY frames. Prints the seconds for all frames but the first, and the frames with a
person.
"""

import functools
import json
import os
import sys
import time

import numpy as np
import onnxruntime
import rtmlib

path, width, height, finder, landmarks, every = sys.argv[1:]
frames = np.fromfile(path, np.uint8).reshape(-1, int(height), int(width), 3)[..., ::-1].copy()

# Left to itself, ONNX Runtime takes every core of the machine, whichever this process was given.
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = len(os.sched_getaffinity(0))
onnxruntime.InferenceSession = functools.partial(onnxruntime.InferenceSession, sess_options=options)

models = functools.partial(
    rtmlib.Custom,
    det_class="RTMDet",
    det=finder,
    det_input_size=(320, 320),
    pose_class="RTMPose",
    pose=landmarks,
)
tracker = rtmlib.PoseTracker(models, det_frequency=int(every))
found = int(len(tracker(frames[0])[0]) > 0)
start = time.perf_counter()
found += sum(len(tracker(frame)[0]) > 0 for frame in frames[1:])
print(json.dumps({"seconds": time.perf_counter() - start, "found": found}))
