"""Gives Sinew's detections to ByteTrack and BoT-SORT, and scores all three: tracking_peer.py FOLDER

The folder has each scene's frames, its truth, and Sinew's poses in KIND-SEED.jsonl. Prints a JSON line of
counts for each scene and tracker.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import motmetrics
import numpy as np
import supervision
import trackers

Record = dict[str, Any]

# Someone less visible than this is neither missed nor a false find.
VISIBLE = 0.5
LEAST_OVERLAP = 0.5
COUNTS = ["num_switches", "num_objects", "num_predictions", "num_detections", "idtp"]

# Every detection has passed Sinew's threshold already, so any may start a track, and at once.
LENIENT = {"track_activation_threshold": 0.1, "high_conf_det_threshold": 0.1, "minimum_consecutive_frames": 1}
PEERS = {"ByteTrack": trackers.ByteTrackTracker, "BoT-SORT": trackers.BoTSORTTracker}
# Their own default, and as long as Sinew's.
MEMORIES = (1, 5)


def box_round(joints: Any) -> list[float]:
    """It is padded, since the joints of someone seen from the side lie nearly on a line."""
    points = np.array(joints)[:, :2]
    pad = 0.1 * np.ptp(points, axis=0).max()
    return [*(points.min(axis=0) - pad), *(points.max(axis=0) + pad)]


def peer_ids(tracker: Any, frames: Any, results: list[list[Record]]) -> Iterator[dict[int, int]]:
    """For each frame, the ids of the poses that the tracker reports, by their index."""
    for frame, poses in zip(frames, results, strict=True):
        boxes = np.array([pose["box"] for pose in poses], float).reshape(-1, 4)
        boxes[:, 2:] += boxes[:, :2]
        scores = np.array([pose["score"] for pose in poses], float)
        detections = supervision.Detections(boxes, confidence=scores, data={"index": np.arange(len(poses))})
        sees_frames = isinstance(tracker, trackers.BoTSORTTracker)
        found = tracker.update(detections, frame[..., ::-1].copy() if sees_frames else None)
        pairs = zip(found.data["index"], found.tracker_id, strict=True) if len(found) else ()
        yield {int(index): int(number) for index, number in pairs if number >= 0}


def score(
    truths: list[list[Record]], results: list[list[Record]], ids: list[dict[int, int]]
) -> dict[str, int]:
    events = motmetrics.MOTAccumulator(auto_id=True)
    for people, poses, id_of in zip(truths, results, ids, strict=True):
        overlaps = supervision.box_iou_batch(
            np.reshape([box_round(person["joints"]) for person in people], (-1, 4)),
            np.reshape([box_round(poses[index]["joints"]) for index in id_of], (-1, 4)),
        ).reshape(len(people), len(id_of))
        visible = np.array([person["visible"] >= VISIBLE for person in people], bool)
        counted = np.array(
            [column.max() < LEAST_OVERLAP or visible[column.argmax()] for column in overlaps.T], bool
        )
        events.update(
            np.array([person["id"] for person in people])[visible],
            np.array(list(id_of.values()))[counted],
            np.where(overlaps >= LEAST_OVERLAP, 1 - overlaps, np.nan)[visible][:, counted],
        )
    counts = motmetrics.metrics.create().compute(events, metrics=COUNTS, return_dataframe=False)
    return {name: int(counts[name]) for name in COUNTS}


def main(folder: Path) -> None:
    for path in sorted(folder.glob("*.json")):
        scene = json.loads(path.read_text())
        results = [json.loads(line) for line in path.with_suffix(".jsonl").read_text().splitlines()]
        frames = np.fromfile(path.with_suffix(".rgb"), np.uint8).reshape(
            -1, scene["height"], scene["width"], 3
        )
        ids = {"Sinew": [{index: pose["id"] for index, pose in enumerate(poses)} for poses in results]}
        for name, peer in PEERS.items():
            for seconds in MEMORIES:
                # The buffer is counted in frames at 30 a second, whatever the rate.
                tracker = peer(lost_track_buffer=30 * seconds, frame_rate=scene["rate"], **LENIENT)
                ids[f"{name}, {seconds} s"] = list(peer_ids(tracker, frames, results))
        for name, given in ids.items():
            print(json.dumps({"scene": path.stem, "tracker": name, **score(scene["frames"], results, given)}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
