#!/bin/sh
# An H.264 file, decoded, inferred, drawn on and encoded again, all in an NVIDIA GPU's memory.
: "${INPUT:?name an H.264 video file}" "${OUTPUT:=poses.mp4}"
: "${DECODER:=nvh264dec ! video/x-raw(memory:CUDAMemory)}" "${ENCODER:=nvh264enc}"
if [ "$INPUT" -ef "$OUTPUT" ]; then
  echo "$INPUT would be overwritten: set OUTPUT to another name." >&2
  exit 1
fi

exec gst-launch-1.0 -e filesrc location="$INPUT" ! parsebin ! h264parse ! $DECODER \
  ! posedetect backend=cuda "$@" ! poseoverlay ! queue \
  ! $ENCODER ! h264parse ! mp4mux ! filesink location="$OUTPUT"
