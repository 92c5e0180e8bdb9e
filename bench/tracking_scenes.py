"""Films people cut out of COCO photos as they move to a script: tracking_scenes.py COCO FOLDER SEED...

For each kind of scene and each seed it writes KIND-SEED.rgb, the raw frames, and KIND-SEED.json, the truth.
"""

import json
import math
import random
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter

WIDTH, HEIGHT, RATE, SECONDS = 640, 360, 15, 5
# Beyond each side of the picture, for a camera that moves.
MARGIN = 320

# Times in seconds, and where something is then. It moves steadily from one to the next.
Script = list[tuple[float, float]]


def place_at(script: Script, time: float) -> float:
    times, places = zip(*script, strict=True)
    return float(np.interp(time, times, places))


@dataclass
class Actor:
    script: Script
    # Which side of the cut they are on.
    shot: int = 0


@dataclass
class Scene:
    # From the back to the front.
    actors: list[Actor]
    camera: Script = field(default_factory=lambda: [(0, 0)])
    pillar: float | None = None
    cut: float = math.inf


def crossings(dice: random.Random) -> Scene:
    """Two cross in front of a third, and one of them may turn back just as they meet."""
    middle, meeting = dice.uniform(280, 360), dice.uniform(1.8, 2.6)
    return Scene(
        [
            Actor([(0, middle + dice.uniform(-90, 90))]),
            Actor([(0, 70), (meeting, middle), (SECONDS, dice.choice([70, 570]))]),
            Actor([(0, 570), (meeting, middle), (SECONDS, 70)]),
        ]
    )


def occlusion(dice: random.Random) -> Scene:
    """One pauses behind a pillar, and another in front of someone who stands."""
    hidden, covered = dice.uniform(0.3, 1.5), dice.uniform(0.2, 1.2)
    return Scene(
        [
            Actor([(0, 50), (1.5, 175), (1.5 + hidden, 175), (3 + hidden, dice.choice([50, 300]))]),
            Actor([(0, 470)]),
            Actor([(0, 590), (1.5, 475), (1.5 + covered, 465), (3 + covered, dice.choice([360, 590]))]),
        ],
        pillar=175,
    )


def returns(dice: random.Random) -> Scene:
    """Two leave at opposite sides. One comes back, and a stranger enters in the other's place."""

    def way_out(inside: float, outside: float) -> Script:
        return [(0, inside), (dice.uniform(0.3, 0.6), inside), (1.6, outside)]

    def way_in(outside: float, inside: float) -> Script:
        start = dice.uniform(1.8, 3)
        return [(start, outside), (start + 1.2, inside)]

    left, right = (dice.uniform(120, 220), -90), (dice.uniform(420, 520), WIDTH + 90)
    own, other = dice.sample([left, right], 2)
    return Scene(
        [Actor(way_out(*own) + way_in(*own[::-1])), Actor(way_out(*other)), Actor(way_in(*other[::-1]))]
    )


def cuts(dice: random.Random) -> Scene:
    """After the cut, others stand about where the first two stood."""
    places = [dice.uniform(120, 240), dice.uniform(400, 520)]
    return Scene(
        [Actor([(0, x), (SECONDS, x + dice.uniform(-50, 50))], shot) for shot in (0, 1) for x in places],
        cut=dice.uniform(2, 3),
    )


def moving_camera(dice: random.Random) -> Scene:
    """The camera swings to and fro, so that those at the sides go out of the picture, while one walks."""
    swing = dice.choice([-1, 1]) * dice.uniform(180, 280)
    return Scene(
        [Actor([(0, 110)]), Actor([(0, 530)]), Actor([(0, 250), (SECONDS, dice.uniform(380, 620))])],
        camera=[(0.6, 0), (1.3, swing), (2, swing), (2.9, -swing), (3.5, -swing), (4.2, 0)],
    )


KINDS: list[Callable[[random.Random], Scene]] = [crossings, occlusion, returns, cuts, moving_camera]


class Figure:
    """A person cut out of a photo, with their labelled joints."""

    def __init__(self, photo: Path, label: dict[str, Any], height: int) -> None:
        picture = Image.open(photo).convert("RGB")
        mask = Image.new("L", picture.size)
        ImageDraw.Draw(mask).polygon(label["segmentation"][0], fill=255)
        picture.putalpha(mask.filter(ImageFilter.GaussianBlur(1)))
        x, y, w, h = map(round, label["bbox"])
        self.picture = picture.crop((x, y, x + w, y + h)).resize((round(w * height / h), height))
        joints = np.reshape(label["keypoints"], (17, 3))
        self.joints = (joints[joints[:, 2] > 0, :2] - [x, y]) * height / h
        self.area = np.count_nonzero(np.array(self.picture)[..., 3] > 127)


def stands_whole(label: dict[str, Any]) -> bool:
    _, _, width, height = label["bbox"]
    limbs_are_labelled = all(label["keypoints"][3 * 5 + 2 :: 3])
    return limbs_are_labelled and height > max(200, 1.9 * width) and len(label["segmentation"]) == 1


def backdrop(dice: random.Random) -> Image.Image:
    """A wall and a floor, with panels that give an estimate of the camera's motion something to hold."""

    def colour(around: tuple[int, ...], spread: int) -> tuple[int, ...]:
        return tuple(level + dice.randint(-spread, spread) for level in around)

    wall, floor = (colour((dice.randint(70, 190),) * 3, 30) for _ in range(2))
    picture = Image.new("RGB", (WIDTH + 2 * MARGIN, HEIGHT), wall)
    draw = ImageDraw.Draw(picture)
    for _ in range(40):
        x, y = dice.randrange(picture.width), dice.randrange(HEIGHT)
        draw.rectangle((x, y, x + dice.randint(20, 90), y + dice.randint(20, 70)), colour(wall, 35))
    draw.rectangle((0, 0.8 * HEIGHT, picture.width, HEIGHT), floor)
    return picture


def film(scene: Scene, figures: list[Figure], dice: random.Random, path: Path) -> None:
    backdrops = [backdrop(dice), backdrop(dice)]
    truth = []
    with path.with_suffix(".rgb").open("wb") as clip:
        for frame in range(RATE * SECONDS):
            time = frame / RATE
            shot, camera = int(time >= scene.cut), round(place_at(scene.camera, time))
            picture = backdrops[shot].crop((MARGIN + camera, 0, MARGIN + camera + WIDTH, HEIGHT))
            owners = Image.new("L", picture.size)
            joints = {}
            for number, (actor, figure) in enumerate(zip(scene.actors, figures, strict=True), 1):
                if actor.shot != shot:
                    continue
                x = place_at(actor.script, time)
                # They bob as they walk, and the light on them differs from place to place.
                y = HEIGHT - 40 + 6 * number - figure.picture.height + 3 * math.sin(x / 15)
                lit = ImageEnhance.Brightness(figure.picture).enhance(1 + 0.15 * math.sin(x / 110))
                corner = round(x - camera - lit.width / 2), round(y)
                picture.paste(lit, corner, lit)
                owners.paste(number, corner, lit.getchannel("A").point(lambda alpha: 255 * (alpha > 127)))
                joints[number] = figure.joints + corner
            if scene.pillar is not None:
                pillar = (round(scene.pillar) - 60, 0, round(scene.pillar) + 60, HEIGHT)
                picture.paste((95, 90, 85), pillar)
                owners.paste(0, pillar)
            clip.write(picture.tobytes())
            pixels = owners.histogram()
            truth.append(
                [
                    {"id": n, "joints": points.tolist(), "visible": pixels[n] / figures[n - 1].area}
                    for n, points in joints.items()
                ]
            )
    description = {"width": WIDTH, "height": HEIGHT, "rate": RATE, "frames": truth}
    path.with_suffix(".json").write_text(json.dumps(description))


def main(coco: Path, folder: Path, seeds: list[str]) -> None:
    labels = json.loads((coco / "person_keypoints.json").read_text())
    photos = {photo["id"]: coco / "images" / photo["file_name"] for photo in labels["images"]}
    people = [label for label in labels["annotations"] if stands_whole(label)]
    for name, kind in ((f"{kind.__name__}-{seed}", kind) for kind in KINDS for seed in seeds):
        dice = random.Random(name)
        scene = kind(dice)
        cast = dice.sample(people, len(scene.actors))
        figures = [Figure(photos[label["image_id"]], label, dice.randint(210, 270)) for label in cast]
        film(scene, figures, dice, folder / name)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
