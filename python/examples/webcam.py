#!/usr/bin/env python3
"""Draws skeletons on a camera's picture until you press Q. It needs: pip install opencv-python"""

import argparse
import sys

import cv2

import sinew


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("camera", nargs="?", default="0", help="a camera's number or address")
    parser.add_argument("--model", default="auto")
    parser.add_argument("--parts", help="hands, face or hands,face")
    arguments = parser.parse_args()

    # Without waiting, the picture keeps the camera's pace however slow the model is.
    tracker = sinew.Tracker(arguments.model, parts=arguments.parts, wait=False)
    camera = cv2.VideoCapture(int(arguments.camera) if arguments.camera.isdigit() else arguments.camera)
    while cv2.waitKey(1) != ord("q"):
        has_frame, frame = camera.read()
        if not has_frame:
            sys.exit("The camera gives no picture.")
        people = tracker(frame, bgr=True)
        cv2.imshow("Sinew", sinew.draw(frame, people, bgr=True))


if __name__ == "__main__":
    main()
