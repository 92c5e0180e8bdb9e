"""Runs MediaPipe Holistic over raw RGB frames: holistic_peer.py FILE WIDTH HEIGHT

Prints the seconds for all frames but the first, each frame's parts in pixels, and the folders of its models.
"""

import json
import sys
import time
from pathlib import Path

import mediapipe
import numpy as np

width, height = int(sys.argv[2]), int(sys.argv[3])
frames = np.fromfile(sys.argv[1], np.uint8).reshape(-1, height, width, 3)
frames.flags.writeable = False  # lets MediaPipe take each frame without a copy
with mediapipe.solutions.holistic.Holistic(model_complexity=1) as tracker:
    results = [tracker.process(frames[0])]
    start = time.perf_counter()
    results += [tracker.process(frame) for frame in frames[1:]]
    seconds = time.perf_counter() - start

parts = [
    {
        name: [[point.x * width, point.y * height] for point in found.landmark]
        for name in ("left_hand", "right_hand", "face")
        if (found := getattr(result, f"{name}_landmarks"))
    }
    for result in results
]
folders = sorted({str(model.parent) for model in Path(mediapipe.__file__).parent.glob("modules/*/*.tflite")})
print(json.dumps({"seconds": seconds, "parts": parts, "folders": folders}))
