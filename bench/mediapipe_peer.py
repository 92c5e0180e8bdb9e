"""Runs MediaPipe's pose tracking over raw RGB frames: mediapipe_peer.py FILE WIDTH HEIGHT

Prints the seconds for all frames but the first, the frames with a person, and the model files that it used.
"""

import json
import sys
import time
from pathlib import Path

import mediapipe
import numpy as np

frames = np.fromfile(sys.argv[1], np.uint8).reshape(-1, int(sys.argv[3]), int(sys.argv[2]), 3)
frames.flags.writeable = False  # lets MediaPipe take each frame without a copy
with mediapipe.solutions.pose.Pose(model_complexity=1, enable_segmentation=False) as tracker:
    found = int(tracker.process(frames[0]).pose_landmarks is not None)
    start = time.perf_counter()
    found += sum(tracker.process(frame).pose_landmarks is not None for frame in frames[1:])
    seconds = time.perf_counter() - start

modules = Path(mediapipe.__file__).parent / "modules"
models = [
    modules / "pose_detection/pose_detection.tflite",
    modules / "pose_landmark/pose_landmark_full.tflite",
]
print(json.dumps({"seconds": seconds, "found": found, "models": ",".join(map(str, models))}))
