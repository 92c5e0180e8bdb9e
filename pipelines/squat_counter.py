#!/usr/bin/python3
"""Counts squats: squat_counter.py [VIDEO]. With no video it watches the camera."""

import json
import sys
from pathlib import Path

import gi

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

Gst.init(None)
source = f'uridecodebin uri="{Gst.filename_to_uri(sys.argv[1])}"' if sys.argv[1:] else "v4l2src ! decodebin"
# BlazePose gives joints in metres, so a knee's angle is right from any side.
pipeline = Gst.parse_launch(
    f"{source} ! posedetect model=blazepose-full ! poseevents name=counter ! fakesink"
)
pipeline.get_by_name("counter").props.rules = str(Path(__file__).resolve().with_name("squats.ini"))
pipeline.set_state(Gst.State.PLAYING)

squats = 0
while (message := pipeline.get_bus().timed_pop(Gst.CLOCK_TIME_NONE)).type != Gst.MessageType.EOS:
    if message.type == Gst.MessageType.ERROR:
        sys.exit(message.parse_error()[0].message)
    if message.has_name("sinew-event"):
        squats += 1
        event = json.loads(message.get_structure().get_string("json"))
        line = "person {id}: squat {count} at {time:.1f} s, knees at {angle:.0f} degrees"
        print(line.format_map(event | {"time": event["onset_pts"] / Gst.SECOND}), flush=True)

pipeline.set_state(Gst.State.NULL)
print(f"{squats} squats")
