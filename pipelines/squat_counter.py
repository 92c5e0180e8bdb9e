#!/usr/bin/python3
"""Counts squats: squat_counter.py [VIDEO]. With no video it watches the camera."""

import sys

import gi
import numpy as np

gi.require_versions({"Gst": "1.0", "Sinew": "1.0"})
from gi.repository import Gst, Sinew  # noqa: E402

Gst.init(None)
source = f'uridecodebin uri="{Gst.filename_to_uri(sys.argv[1])}"' if sys.argv[1:] else "v4l2src ! decodebin"
# BlazePose gives joints in metres, so a knee's angle is right from any side.
pipeline = Gst.parse_launch(
    f"{source} ! posedetect model=blazepose-full max-poses=1 post-messages=true ! fakesink"
)
pipeline.set_state(Gst.State.PLAYING)

squats, standing = 0, False
bottom: tuple[float, int] | None = None  # the deepest knee angle of this squat, and its time
while (message := pipeline.get_bus().timed_pop(Gst.CLOCK_TIME_NONE)).type != Gst.MessageType.EOS:
    if message.type == Gst.MessageType.ERROR:
        sys.exit(message.parse_error()[0].message)
    poses = Sinew.poses_from_message(message)
    if not poses or not poses.get_people():
        continue
    points = np.frombuffer(poses.get_people()[0].get_world().get_data(), np.float32).reshape(-1, 3)
    joints = dict(zip(poses.get_joint_names(), points, strict=True))
    thigh, shin = (joints[f"left_{end}"] - joints["left_knee"] for end in ("hip", "ankle"))
    angle = np.degrees(np.arccos(thigh @ shin / np.linalg.norm(thigh) / np.linalg.norm(shin)))

    standing |= angle > 140
    if standing and angle < (bottom[0] if bottom else 110):
        bottom = (angle, poses.get_source_pts())
    elif bottom and angle > bottom[0] + 5:  # rising again, so that was the bottom
        squats += 1
        print(
            f"squat {squats} at {bottom[1] / Gst.SECOND:.1f} s, knee at {bottom[0]:.0f} degrees", flush=True
        )
        standing, bottom = False, None

pipeline.set_state(Gst.State.NULL)
print(f"{squats} squats")
