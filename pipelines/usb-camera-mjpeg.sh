#!/bin/sh
# A USB camera's MJPEG frames in a window. Over USB 2, only these reach 30 a second at 720p.
# Cameras send the odd broken frame, which max-errors=-1 skips.
: "${SOURCE:=v4l2src device=/dev/video0}" "${SINK:=autovideosink}"

exec gst-launch-1.0 $SOURCE ! image/jpeg,width=1280,height=720 ! jpegdec max-errors=-1 \
  ! posedetect "$@" ! poseoverlay ! videoconvert ! $SINK
