"""What the Python package adds to a frame and to start-up, and its frame time beside posedetect's."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from bench.support import ROOT, Ratio, existing, print_table

WIDTH, HEIGHT, FRAMES = 480, 480, 40
TIME_IMPORT = (
    "import time, numpy; start = time.perf_counter(); import sinew; print(time.perf_counter() - start)"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", default="rtmpose-s")
    parser.add_argument("--rounds", type=int, default=5)


def run(arguments: argparse.Namespace) -> None:
    build, data = arguments.build.resolve(), arguments.data
    python = subprocess.check_output([ROOT / "scripts" / "python-env"], text=True).strip()
    os.environ["PYTHONPATH"] = str(existing(build / "python" / "sinew", "run scripts/test first").parent)
    os.environ["GST_PLUGIN_PATH"] = str(build / "gst-plugins")
    os.environ.setdefault("SINEW_MODEL_PATH", f"{data}/modern:{data}/models")
    # An installed package has its bytecode.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    video = existing(data / "videos" / "tfjs_pose_squats.mp4", "name the data folder with --data")

    with tempfile.NamedTemporaryFile() as raw:
        decode = f"-v error -frames:v {FRAMES} -s {WIDTH}x{HEIGHT} -f rawvideo -pix_fmt rgb24 -".split()
        subprocess.run(["ffmpeg", "-i", video, *decode], stdout=raw, check=True)
        script = [python, str(ROOT / "bench" / "python_frames.py"), arguments.model, raw.name]
        ours, theirs = [], []
        for _ in range(arguments.rounds):
            ours.append(json.loads(subprocess.check_output([*script, str(WIDTH), str(HEIGHT)])))
            theirs.append(posedetect_frame_time(Path(raw.name), arguments.model))
    imports = [float(subprocess.check_output([python, "-c", TIME_IMPORT])) for _ in range(arguments.rounds)]

    frames = [each["frame"] for each in ours]
    times = {
        "`import sinew`, after NumPy": imports,
        "A call with no inference in it": [each["call"] for each in ours],
        "A frame in Python": frames,
        "A frame in `posedetect`": theirs,
    }
    rows = [[name, f"{statistics.median(seconds) * 1e3:.3f}"] for name, seconds in times.items()]
    print_table(f"The Python package, with {arguments.model} on one thread", ["", "Median, ms"], rows)
    print(f"Python has {Ratio.of(theirs, frames)} times posedetect's frame rate.")


def posedetect_frame_time(raw: Path, model: str) -> float:
    """The mean time between its lines, which leaves out the start and the first frame."""
    parse = f"rawvideoparse format=rgb width={WIDTH} height={HEIGHT} framerate=5/1"
    source = f"filesrc location={raw} blocksize={WIDTH * HEIGHT * 3} ! {parse}"
    pipeline = f"{source} ! posedetect model={model} threads=1 backend=cpu ! posejson ! fdsink sync=false"
    with subprocess.Popen(["gst-launch-1.0", "-q", *pipeline.split()], stdout=subprocess.PIPE) as process:
        arrivals = [time.perf_counter() for _ in process.stdout or []]
    return (arrivals[-1] - arrivals[0]) / (len(arrivals) - 1)
