#!/bin/sh
# Infers every frame of a video, and writes it with skeletons drawn on, and its poses as JSON lines.
# With -e, Ctrl-C still finishes both files.
: "${INPUT:?name a video file}" "${OUTPUT:=poses.mp4}" "${POSES:=poses.jsonl}"
for file in "$OUTPUT" "$POSES"; do
  if [ -f "$file" ] && [ -s "$file" ] && { [ -z "${FORCE:-}" ] || [ "$file" -ef "$INPUT" ]; }; then
    echo "$file would be overwritten: choose another name, or set FORCE=1 if it is an earlier result." >&2
    exit 1
  fi
done

# Neither sink starts before both have data, and the encoder takes many frames before it gives one. The lines
# wait for that in a queue with no limit, as a full one would block the tee.
exec gst-launch-1.0 -e filesrc location="$INPUT" ! decodebin ! posedetect "$@" ! tee name=both \
  both. ! posejson ! queue max-size-buffers=0 max-size-bytes=0 max-size-time=0 ! filesink location="$POSES" \
  both. ! queue ! poseoverlay ! videoconvert ! video/x-raw,format=I420 \
  ! x264enc speed-preset=veryfast ! mp4mux ! filesink location="$OUTPUT"
