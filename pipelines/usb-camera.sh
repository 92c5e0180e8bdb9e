#!/bin/sh
# A USB camera's raw frames, which are usually YUY2, in a window.
: "${SOURCE:=v4l2src device=/dev/video0}" "${SINK:=autovideosink}"

exec gst-launch-1.0 $SOURCE ! video/x-raw,width=640,height=480 \
  ! posedetect "$@" ! poseoverlay ! videoconvert ! $SINK
