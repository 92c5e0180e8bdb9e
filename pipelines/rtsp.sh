#!/bin/sh
# A network camera in a window. TCP loses no packets, and latency is the milliseconds of jitter to ride out.
: "${URL:?give an address that starts with rtsp://}" "${SINK:=autovideosink}"

exec gst-launch-1.0 rtspsrc location="$URL" protocols=tcp latency=200 ! application/x-rtp,media=video \
  ! decodebin ! posedetect "$@" ! poseoverlay ! videoconvert ! $SINK
