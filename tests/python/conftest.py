import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import sinew

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session", autouse=True)
def no_network(tmp_path_factory):
    """The built-in catalog without its sources, so that a missing model is never downloaded."""
    catalog = json.loads((ROOT / "core/describe/catalog.json").read_text())
    for file in catalog["files"].values():
        file["sources"] = []
    path = tmp_path_factory.mktemp("catalog") / "catalog.json"
    path.write_text(json.dumps(catalog))
    os.environ["SINEW_CATALOG"] = str(path)


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("SINEW_TEST_DATA", ROOT.parent / "shared/data"))
    if not folder.is_dir():
        pytest.skip(f"{folder} is missing")
    os.environ["SINEW_MODEL_PATH"] = f"{folder}/modern:{folder}/models"
    return folder


@pytest.fixture(scope="session")
def photo(data):
    """Two people. The array is read-only."""
    image = Image.open(data / "expected/posenet/test_couple.jpg").convert("RGB")
    image.thumbnail((400, 400))
    return np.asarray(image)


@pytest.fixture(scope="session")
def couple(photo):
    return sinew.detect(photo)


@pytest.fixture(scope="session")
def squats(data):
    """Three squats, at five frames a second."""
    command = ["ffmpeg", "-v", "error", "-i", data / "videos/tfjs_pose_squats.mp4"]
    command += "-vf scale=180:320 -f rawvideo -pix_fmt rgb24 -".split()
    return np.frombuffer(subprocess.check_output(command), np.uint8).reshape(-1, 320, 180, 3)


@pytest.fixture(scope="session")
def onnx_cases():
    """The models that ONNX tests its operators with."""
    return Path("/usr/share/libonnx-testdata/data/node")
