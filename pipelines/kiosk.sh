#!/bin/sh
# A mirror that shows the skeletons of those in front of it. The flip comes first, as it would drop the poses,
# and mirrored=true keeps a left hand a left hand. SINK=kmssink fills the screen with no desktop.
# It starts again after any failure, and the watchdog makes one of PATIENCE seconds without a frame.
: "${SOURCE:=v4l2src device=/dev/video0}" "${SINK:=autovideosink}" "${PATIENCE:=10}"

trap 'kill $! 2>/dev/null; exit 0' INT TERM HUP
until
  # Without -q, gst-launch would print a network camera's address, with its password.
  gst-launch-1.0 -q $SOURCE ! watchdog timeout=$((PATIENCE * 1000)) \
    ! decodebin ! videoconvert ! videoflip video-direction=horiz \
    ! posedetect mirrored=true "$@" ! poseoverlay ! videoconvert ! $SINK &
  wait $!
do
  echo "The mirror is starting again." >&2
  sleep 1
done
