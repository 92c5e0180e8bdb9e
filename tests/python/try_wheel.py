"""Finds two people with an installed package. It is quick enough for an emulator."""

import os
import platform
import sys
from pathlib import Path

from PIL import Image

import sinew

data = Path(os.environ.get("SINEW_TEST_DATA", Path(__file__).resolve().parents[3] / "shared/data"))
if not data.is_dir():
    print(f"The package imports. Without {data}, no model is tried.")
    sys.exit()

model = data / "modern/rtmdet-nano-person.onnx", data / "modern/rtmpose-s-halpe26.onnx"
people = sinew.detect(Image.open(data / "expected/posenet/test_couple.jpg"), model, tiles=0)
print(f"Python {platform.python_version()} on {platform.machine()}: {people}, with noses at")
print(people.joint("nose"))
assert len(people) == 2
