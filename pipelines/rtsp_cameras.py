#!/usr/bin/python3
"""Says how many people each of several RTSP cameras sees, and reconnects to any that fails or stalls."""

import argparse
import os
import threading
import time

import gi

gi.require_versions({"Gst": "1.0", "Sinew": "1.0"})
from gi.repository import Gst, Sinew  # noqa: E402

PIPELINE = (
    "rtspsrc name=camera protocols=tcp latency=200 ! application/x-rtp,media=video ! decodebin"
    " ! posedetect name=detector post-messages=true stats-interval=0 ! fakesink"
)
NEWS = Gst.MessageType.ELEMENT | Gst.MessageType.ERROR | Gst.MessageType.EOS
last_said: dict[str, str] = {}


def say(name: str, text: str) -> None:
    """Only news, so that a camera which is away for weeks does not fill the log."""
    if last_said.get(name) != text:
        last_said[name] = text
        os.write(1, f"{name}: {text}\n".encode())  # in one piece, whichever threads speak at once


def watch(name: str, pipeline: Gst.Pipeline, patience: float) -> str:
    """Reports until the stream is lost, and returns why it was."""
    deadline = time.monotonic() + patience
    bus = pipeline.get_bus()
    while message := bus.timed_pop_filtered(int(max(deadline - time.monotonic(), 0) * Gst.SECOND), NEWS):
        if message.type == Gst.MessageType.EOS:
            return "the stream ended"
        if message.type == Gst.MessageType.ERROR:
            return str(message.parse_error()[0].message)
        if poses := Sinew.poses_from_message(message):
            deadline = time.monotonic() + patience
            say(name, f"{len(poses.get_people())} in view")
    return f"no frame for {patience:g} s"


def keep_connected(name: str, url: str, options: argparse.Namespace) -> None:
    """A pipeline for each camera keeps their failures apart. They still share the model."""
    while True:
        pipeline = Gst.parse_launch(PIPELINE)
        pipeline.get_by_name("camera").set_property("location", url)
        pipeline.get_by_name("detector").set_properties(model=options.model, max_rate=options.max_rate)
        pipeline.set_state(Gst.State.PLAYING)
        say(name, f"lost: {watch(name, pipeline, options.patience)}")
        pipeline.set_state(Gst.State.NULL)
        time.sleep(1)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("urls", nargs="+", metavar="URL")
parser.add_argument("--model", default="blazepose-lite")
parser.add_argument("--max-rate", type=float, default=10, help="inferences a second for each camera")
parser.add_argument("--patience", type=float, default=10, help="seconds without a frame before reconnecting")
arguments = parser.parse_args()

Gst.init(None)
for number, address in enumerate(arguments.urls, 1):
    threading.Thread(
        target=keep_connected, args=(f"camera {number}", address, arguments), daemon=True
    ).start()
try:
    threading.Event().wait()
except KeyboardInterrupt:
    os._exit(0)  # the cameras' threads are inside GStreamer, and have nothing to save
