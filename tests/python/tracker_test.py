import json
import pickle
import subprocess
import time

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sinew


@pytest.mark.parametrize("model", ["auto", "blazepose-lite"])
def test_numbers_are_those_of_posedetect(squats, model):
    frames = squats[:8]
    pipeline = (
        "gst-launch-1.0 -q fdsrc ! rawvideoparse format=rgb width=180 height=320 framerate=5/1"
        f" ! posedetect model={model} ! posejson ! fdsink sync=false"
    )
    lines = subprocess.check_output(pipeline.split(), input=frames.tobytes()).splitlines()
    tracker = sinew.Tracker(model)
    for frame, line in zip(frames, map(json.loads, lines), strict=True):
        people = tracker(frame, line["pts"] / 1e9)
        assert people.ids.tolist() == [pose["id"] for pose in line["poses"]]
        for person, pose in zip(people, line["poses"], strict=True):
            # The JSON has hundredths of a pixel.
            assert_allclose(person.keypoints, pose["keypoints"], atol=0.0051)
            assert_allclose(person.box, pose["box"], atol=0.0051)
    assert len(people) == 1


def test_results_outlive_the_tracker(squats):
    with sinew.Tracker("blazepose-lite") as tracker:
        first = tracker(squats[0])
        kept = first.keypoints.copy()
        assert tracker(squats[10]).time == 1 / 30
    assert kept.shape == (1, 33, 3)
    assert_array_equal(first.keypoints, kept)
    with pytest.raises(ValueError, match="closed"):
        tracker(squats[0])


def test_a_reset_forgets_everyone(squats):
    tracker = sinew.Tracker("blazepose-lite")
    first = tracker(squats[0], 0)
    tracker(squats[1], 0.2)
    tracker.reset()
    assert not tracker.people_at(0.3)
    assert_array_equal(tracker(squats[0], 0.4).keypoints, first.keypoints)


def test_without_waiting_people_move_on_to_the_time_asked_for(squats):
    tracker = sinew.Tracker("blazepose-lite", wait=False)
    deadline = time.monotonic() + 60
    for index in range(12):
        now = index / 30
        # The person moves right by four pixels a frame.
        frame = np.roll(squats[0], 4 * index - 24, axis=1)
        while (people := tracker(frame, now)).source_time != now:
            assert time.monotonic() < deadline
            time.sleep(0.005)
    ahead = tracker.people_at(now + 1 / 30)
    assert ahead.source_time == pytest.approx(now)
    assert 1 < (ahead.joint("left_hip") - people.joint("left_hip"))[0, 0] < 6


def test_detect_notices_that_a_name_leads_to_another_file(data, squats, tmp_path):
    link = tmp_path / "model.tflite"
    for name, joints in ("movenet_single_pose_lightning_ptq", 17), ("pose_landmark_lite", 33):
        link.unlink(missing_ok=True)
        link.symlink_to(data / f"models/{name}.tflite")
        assert sinew.detect(squats[0], link).keypoints.shape == (1, joints, 3)


def test_a_limit_that_leaves_someone_out_is_a_warning(photo):
    for _ in range(2):
        with pytest.warns(RuntimeWarning, match="more people"):
            assert len(sinew.detect(photo, max_poses=1)) == 1


def test_a_repeated_time_counts_as_the_next_frame(squats):
    steady, stuck = sinew.Tracker("blazepose-lite"), sinew.Tracker("blazepose-lite")
    for frame in squats[:8]:
        assert_allclose(stuck(frame, 5).keypoints, steady(frame).keypoints, atol=0.5)
    assert stuck.people_at(5).source_time == 5


def test_a_copy_finds_its_model_from_another_folder(squats, data, monkeypatch):
    monkeypatch.chdir(data / "models")
    saved = pickle.dumps(sinew.Tracker("./movenet_lightning_fp16.tflite"))
    monkeypatch.chdir(data)
    assert len(pickle.loads(saved)(squats[0])) == 1


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"model": ("rtmdet-nano", "a,b.onnx")}, ValueError, "cannot hold a comma"),
        ({"model": "absent"}, FileNotFoundError, "neither a file nor one of the catalog's"),
        ({"model": __file__}, sinew.ModelError, "tracker_test.py"),
        ({"model": "blazepose-heavy"}, sinew.NotFoundError, "cannot fetch pose_landmark_heavy"),
        ({"backend": "abacus"}, ValueError, "no back end named 'abacus'"),
        ({"precision": "fp8"}, ValueError, "Choose from auto, fp32"),
        ({"parts": "feet"}, sinew.Error, "feet"),
        ({"min_score": 2}, ValueError, "from 0 to 1"),
        ({"threads": 1.5}, TypeError, "whole number"),
    ],
)
def test_bad_settings_fail_at_once(data, options, error, words):
    with pytest.raises(error, match=words):
        sinew.Tracker(**options)


@pytest.mark.parametrize("seconds", [float("nan"), 1e18, "now"])
def test_a_bad_time_is_refused(squats, seconds):
    with pytest.raises((TypeError, ValueError), match="in seconds"):
        sinew.Tracker()(squats[0], seconds)
