"""python/examples/archive.py on a local Ray cluster of two workers. scripts/test-archive runs this."""

import contextlib
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from ray.cluster_utils import Cluster

EXAMPLE = Path(__file__).resolve().parents[2] / "python/examples/archive.py"
NAMES = ["a.mp4", "b.MP4", "day=2/a.mp4", "_c.mov", "d 'é'.mp4", "e.mp4"]
RULES = "[squats]\ntype=repetition\nangle=left_knee\nbelow=120\nabove=150\n"


@pytest.fixture
def folder(data, tmp_path):
    clip = tmp_path / "clip.mp4"
    source = data / "videos/tfjs_pose_squats.mp4"
    options = "-v error -vf scale=180:320 -movflags faststart".split()
    subprocess.run(["ffmpeg", "-i", source, *options, clip], check=True)
    for name in NAMES:
        (tmp_path / "videos" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(clip, tmp_path / "videos" / name)
    (tmp_path / "rules.ini").write_text(RULES)
    return tmp_path


def start(folder, *options):
    command = [sys.executable, EXAMPLE, "videos", "results", "--rules", "rules.ini", *options]
    command += ["--model", "blazepose-lite"]
    return subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True)


def has_draft_open(node):
    """Whether a worker process of this node is in the middle of a video."""
    raylet = node.all_processes["raylet"][0].process.pid
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        for children in Path(f"/proc/{raylet}/task").glob("*/children"):
            for child in children.read_text().split():
                if any(os.readlink(file).endswith(".draft") for file in Path(f"/proc/{child}/fd").iterdir()):
                    return True
    return False


def check_results(folder, names):
    poses = pq.read_table(folder / "results/poses").to_pylist()
    by_video = {name: [row | {"video": ""} for row in poses if row["video"] == name] for name in names}
    first = by_video[names[0]]
    assert len({(row["frame"], row["id"]) for row in first}) == len(first) > 60
    assert all(rows == first for rows in by_video.values())
    assert len(poses) == len(names) * len(first)
    events = pq.read_table(folder / "results/events").to_pylist()
    assert sorted((row["video"], row["count"]) for row in events) == [
        (name, count) for name in sorted(names) for count in (1, 2, 3)
    ]
    assert not list((folder / "results").rglob("*.draft"))


def test_a_killed_worker_loses_nothing_and_a_second_run_goes_on(folder):
    small = {"object_store_memory": 100 << 20, "node_ip_address": "127.0.0.1"}
    cluster = Cluster(
        initialize_head=True, head_node_args={"num_cpus": 0, "include_dashboard": False, **small}
    )
    try:
        doomed, _ = (cluster.add_node(num_cpus=1, **small) for _ in range(2))
        run = start(folder, "--address", cluster.address)
        while not has_draft_open(doomed):
            assert run.poll() is None
            time.sleep(0.02)
        cluster.remove_node(doomed, allow_graceful=False)
        print(run.communicate()[0])
        assert run.returncode == 0
    finally:
        cluster.shutdown()
    check_results(folder, NAMES)

    # Now without a cluster, and with one new video, one that is cut short and one that is no video.
    done = {path: path.stat().st_mtime_ns for path in (folder / "results").rglob("*.parquet")}
    clip = (folder / "clip.mp4").read_bytes()
    for name, content in {"new.mp4": clip, "cut.mp4": clip[: len(clip) // 2], "text.mp4": b"text"}.items():
        (folder / "videos" / name).write_bytes(content)
    run = start(folder)
    print(output := run.communicate()[0])
    assert run.returncode == 1
    assert "9 videos, of which 6 are done" in output
    assert "'cut.mp4' FAILED" in output and "'text.mp4' FAILED" in output
    assert all(path.stat().st_mtime_ns == before for path, before in done.items())
    check_results(folder, [*NAMES, "new.mp4"])
