#!/bin/sh
# A mirror that shows the skeletons of those in front of it. The flip comes first, as it would drop the poses,
# and mirrored=true keeps a left hand a left hand. SINK=kmssink fills the screen with no desktop.
: "${SOURCE:=v4l2src device=/dev/video0}" "${SINK:=autovideosink}"

exec gst-launch-1.0 $SOURCE ! decodebin ! videoconvert ! videoflip video-direction=horiz \
  ! posedetect mirrored=true "$@" ! poseoverlay ! videoconvert ! $SINK
