#!/bin/sh
# A video file in a window. After the upload, no frame leaves the GPU.
: "${INPUT:?name a video file}" "${SINK:=vulkansink}"

exec gst-launch-1.0 filesrc location="$INPUT" ! decodebin ! videoconvert ! video/x-raw,format=NV12 \
  ! vulkanupload ! vulkancolorconvert ! posedetect backend=vulkan "$@" ! poseoverlay ! $SINK
