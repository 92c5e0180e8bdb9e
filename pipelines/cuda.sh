#!/bin/sh
# An H.264 file, decoded, inferred, drawn on and encoded again, all in an NVIDIA GPU's memory.
: "${INPUT:?name an H.264 video file}" "${OUTPUT:=poses.mp4}"
: "${DECODER:=nvh264dec ! video/x-raw(memory:CUDAMemory)}" "${ENCODER:=nvh264enc}"
if [ -f "$OUTPUT" ] && [ -s "$OUTPUT" ] && { [ -z "${FORCE:-}" ] || [ "$OUTPUT" -ef "$INPUT" ]; }; then
  echo "$OUTPUT would be overwritten: choose another name, or set FORCE=1 if it is an earlier result." >&2
  exit 1
fi

exec gst-launch-1.0 -e filesrc location="$INPUT" ! parsebin ! h264parse ! $DECODER \
  ! posedetect backend=cuda "$@" ! poseoverlay ! queue \
  ! $ENCODER ! h264parse ! mp4mux ! filesink location="$OUTPUT"
