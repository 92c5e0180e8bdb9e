"""The results, and what is made from them: pictures, angles and events."""

import dataclasses
import json
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import sinew

SQUATS = "[squats]\ntype=repetition\nangle=left_knee\nbelow=120\nabove=150\n"
ROOM = "[room]\ntype=zone\npolygon=0,0;1,0;1,1;0,1\n"


@pytest.fixture(scope="module")
def athlete(squats):
    tracker = sinew.Tracker("blazepose-lite")
    return [tracker(frame, index / 5) for index, frame in enumerate(squats)]


def test_arrays_have_a_row_for_each_person(couple):
    assert (couple.keypoints.shape, couple.keypoints.dtype) == ((2, 26, 3), np.float32)
    assert (couple.ids.tolist(), couple.scores.shape, couple.boxes.shape) == ([1, 2], (2,), (2, 4))
    assert couple.world is couple.depth is couple.masks is couple.time is None
    for person in couple:
        x, y, width, height = person.box
        assert x < person.joint("nose")[0] < x + width
        assert y < person.joint("nose")[1] < person.joint("left_hip")[1] < y + height
    assert repr(couple) == "<sinew.People: 2 people, ids [1, 2], 26 joints (halpe-26)>"


def test_people_can_be_picked(couple):
    assert couple[-1].id == 2
    for which in slice(1, None), [1], couple.ids == 2:
        assert_array_equal(couple[which].keypoints, couple.keypoints[1:])
    with pytest.raises(IndexError, match="has 2 people"):
        couple[2]
    assert couple[np.array(1)].id == 2
    with pytest.raises(TypeError, match="take a position"):
        couple[None]
    with pytest.raises(KeyError, match="left_wrist"):
        couple.joint("tail")


def test_results_can_be_pickled(photo, couple):
    copy = pickle.loads(pickle.dumps(couple))
    assert_array_equal(sinew.draw(photo, copy), sinew.draw(photo, couple))


def test_drawing_marks_the_joints_on_a_copy(photo, couple):
    drawn = sinew.draw(photo, couple[:1], line_width=4)
    x, y, _ = couple.joint("left_shoulder").astype(int).T
    assert_array_equal(drawn[y[0], x[0]], [255, 255, 255])
    assert_array_equal(drawn[y[1], x[1]], photo[y[1], x[1]])
    assert_array_equal(sinew.draw(photo[..., ::-1], couple[:1], bgr=True, line_width=4), drawn[..., ::-1])
    assert sinew.draw(Image.fromarray(photo), couple[:1], line_width=4) == Image.fromarray(drawn)


def test_drawing_refuses_what_does_not_match(photo, couple):
    with pytest.raises(ValueError, match="were found in one of"):
        sinew.draw(photo[::2, ::2], couple)
    with pytest.raises(ValueError, match=r"keypoints has the shape \[2, 5, 3\]"):
        sinew.draw(photo, dataclasses.replace(couple, keypoints=couple.keypoints[:, :5]))


def test_a_mask_covers_the_person(squats):
    people = sinew.detect(squats[0], masks=True)
    assert people.masks.shape == (1, 320, 180)
    x, y, _ = ((people[0].joint("left_hip") + people[0].joint("right_shoulder")) / 2).astype(int)
    assert (people.masks[0, y, x], people.masks[0, 0, 0]) == (255, 0)
    assert people.world.shape == (1, 33, 3)
    assert people[:0].masks.shape == (0, 320, 180)


def test_an_angle_is_that_of_its_joints(athlete):
    person = athlete[10][0]
    hip, knee, ankle = (complex(*person.joint(f"left_{name}")[:2]) for name in ("hip", "knee", "ankle"))
    assert_allclose(
        person.angles["left_knee"], abs(np.angle((hip - knee) / (ankle - knee), deg=True)), atol=0.3
    )
    assert person.world_angles["left_knee"] < 120 < 150 < athlete[0][0].world_angles["left_knee"]


def test_an_angle_with_a_hidden_joint_is_absent(athlete):
    people = athlete[10][:]
    people.joint("left_ankle")[:, 2] = 0
    assert np.isnan(people.angles["left_knee"]).all()
    assert "left_knee" not in people[0].angles


def test_rules_count_three_squats(athlete, tmp_path):
    (tmp_path / "rules.ini").write_text(SQUATS + ROOM)
    rules = sinew.Rules(tmp_path / "rules.ini")
    events = [event for people in athlete for event in rules(people)] + rules.finish()
    assert [event.count for event in events if event.event == "repetition"] == [1, 2, 3]
    assert [event.event for event in events if event.rule == "room"] == ["enter", "count"]
    assert rules.counts == {"squats": 3, "room": 1}
    assert json.loads(json.dumps(events[0]._asdict()))["id"] == 1


def test_mistakes_in_rules_are_named(couple):
    with pytest.raises(sinew.ArgumentError, match="squats.*below"):
        sinew.Rules(text=SQUATS.replace("120", "low"))
    with pytest.raises(FileNotFoundError, match="absent.ini"):
        sinew.Rules("absent.ini")
    with pytest.raises(ValueError, match="Tracker"):
        sinew.Rules(text=ROOM)(couple)


def test_a_part_belongs_to_those_on_whom_it_is_seen(photo, couple):
    # The test data has no model for parts, so the second person gets a copy of their body, moved up and left.
    keypoints = np.stack([np.full((26, 3), [np.nan, np.nan, 0]), couple.keypoints[1] - [150, 20, 0]])
    part = sinew.Part(couple.skeleton, np.array([0, 0.9]), keypoints, None)
    people = dataclasses.replace(couple, parts={"face": part})
    assert [list(person.parts) for person in people] == [[], ["face"]]
    assert people[1:].parts["face"].seen.tolist() == [True]
    assert_array_equal(sinew.draw(photo, people[:1]), sinew.draw(photo, couple[:1]))
    assert (sinew.draw(photo, people) != sinew.draw(photo, couple)).any()
