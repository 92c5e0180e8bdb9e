#!/bin/sh
# A Jetson's CSI camera in a window. The frames stay in NVMM memory, where CUDA reads them and draws on them.
: "${SOURCE:=nvarguscamerasrc ! video/x-raw(memory:NVMM)}" "${SINK:=nv3dsink}"

exec gst-launch-1.0 $SOURCE ! queue ! 'video/x-raw(ANY),format=NV12,width=1280,height=720,framerate=30/1' \
  ! posedetect backend=cuda "$@" ! poseoverlay ! $SINK
