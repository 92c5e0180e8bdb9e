"""A camera on loopback: rtsp_server.py PORT FILE WIDTH serves H.264 at /camera, and prints its port.

FILE is an MP4 video, or a JPEG photo that is scaled to WIDTH.
"""

import sys

import gi

gi.require_versions({"Gst": "1.0", "GstRtsp": "1.0", "GstRtspServer": "1.0"})
from gi.repository import GLib, Gst, GstRtsp, GstRtspServer  # noqa: E402

Gst.init(None)
factory = GstRtspServer.RTSPMediaFactory(protocols=GstRtsp.RTSPLowerTrans.TCP)
photo = (
    "jpegdec ! videoscale ! imagefreeze is-live=true"
    f" ! video/x-raw,width={sys.argv[3]},pixel-aspect-ratio=1/1,framerate=10/1"
    " ! x264enc tune=zerolatency speed-preset=ultrafast key-int-max=5 threads=1"
)
frames = "qtdemux ! h264parse" if sys.argv[2].endswith(".mp4") else photo
factory.set_launch(f"( filesrc location={sys.argv[2]} ! {frames} ! rtph264pay name=pay0 config-interval=-1 )")
server = GstRtspServer.RTSPServer(address="127.0.0.1", service=sys.argv[1])
server.get_mount_points().add_factory("/camera", factory)
if not server.attach(None):
    sys.exit(f"cannot listen on port {sys.argv[1]}")
print(f"port {server.get_bound_port()}", flush=True)
GLib.MainLoop().run()
