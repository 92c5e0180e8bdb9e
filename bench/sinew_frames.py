"""Runs Sinew's tracker over raw RGB frames, as the peers' are run: sinew_frames.py FILE WIDTH HEIGHT MODEL

Prints the seconds for all frames but the first, and the frames with a person.
"""

import json
import sys
import time

import numpy as np

import sinew

frames = np.fromfile(sys.argv[1], np.uint8).reshape(-1, int(sys.argv[3]), int(sys.argv[2]), 3)
tracker = sinew.Tracker(model=sys.argv[4], backend="cpu", max_poses=1)
found = len(tracker(frames[0]))
start = time.perf_counter()
found += sum(len(tracker(frame)) for frame in frames[1:])
print(json.dumps({"seconds": time.perf_counter() - start, "found": found}))
