#!/bin/sh
# A Raspberry Pi's camera module in a window. Needs the package gstreamer1.0-libcamera.
# The queue gives the camera a thread of its own, and drops frames that the display is too slow for.
: "${SOURCE:=libcamerasrc}" "${SINK:=autovideosink}"

exec gst-launch-1.0 $SOURCE ! video/x-raw,format=NV12,width=1280,height=720,framerate=30/1 \
  ! queue leaky=downstream max-size-buffers=1 \
  ! posedetect model=blazepose-lite "$@" ! poseoverlay ! videoconvert ! $SINK
