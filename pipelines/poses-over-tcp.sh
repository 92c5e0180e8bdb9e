#!/bin/sh
# Serves a line of JSON for each frame to any number of clients. Try: nc 127.0.0.1 5000
# A client that falls 30 lines behind skips to the newest. There is no password, so think before changing ADDRESS.
: "${SOURCE:=v4l2src device=/dev/video0}" "${ADDRESS:=127.0.0.1}" "${PORT:=5000}"

# Without -q, gst-launch would print a network camera's address, with its password.
exec gst-launch-1.0 -q $SOURCE ! decodebin ! posedetect "$@" ! posejson \
  ! tcpserversink host="$ADDRESS" port="$PORT" buffers-soft-max=30 recover-policy=latest
