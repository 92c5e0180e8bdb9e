#!/bin/sh
# Infers every frame of a video, and writes it with skeletons drawn on, and its poses as JSON lines.
# With -e, Ctrl-C still finishes both files.
: "${INPUT:?name a video file}" "${OUTPUT:=poses.mp4}" "${POSES:=poses.jsonl}"

exec gst-launch-1.0 -e filesrc location="$INPUT" ! decodebin ! posedetect "$@" ! tee name=both \
  both. ! queue ! posejson ! filesink location="$POSES" async=false \
  both. ! queue ! poseoverlay ! videoconvert ! video/x-raw,format=I420 \
  ! x264enc speed-preset=veryfast ! mp4mux ! filesink location="$OUTPUT"
