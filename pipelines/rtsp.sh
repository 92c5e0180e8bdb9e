#!/bin/sh
# A network camera in a window. TCP loses no packets, and latency is the milliseconds of jitter to ride out.
: "${URL:?give an address that starts with rtsp://}" "${SINK:=autovideosink}"

# Without -q, gst-launch would print the address, with its password.
exec gst-launch-1.0 -q rtspsrc location="$URL" protocols=tcp latency=200 ! application/x-rtp,media=video \
  ! decodebin ! posedetect "$@" ! poseoverlay ! videoconvert ! $SINK
