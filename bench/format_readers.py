"""The work of `bench/run formats`, in the environment that has the readers.

Usage, in a scratch folder: format_readers.py SINEW DATA SITE_PACKAGES CHECK...
"""

import contextlib
import html
import io
import json
import os
import re
import socket
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
# What was measured, its value, and the range that it must be in.
Finding = tuple[str, float, float, float]

SINEW, DATA, SITE_PACKAGES = map(Path, sys.argv[1:4])
sys.path.append(str(SITE_PACKAGES))
RULES = "[squats]\ntype=repetition\nangle=left_knee\nbelow=120\nabove=150\n"
# BlazePose's index of each joint that is compared, with its marker and the bone that starts there.
JOINTS = {
    11: ("LShoulder", "LeftUpperArm"),
    14: ("RElbow", "RightLowerArm"),
    15: ("LWrist", "LeftHand"),
    23: ("LHip", "LeftUpperLeg"),
    24: ("RHip", "RightUpperLeg"),
    25: ("LKnee", "LeftLowerLeg"),
    27: ("LAnkle", "LeftFoot"),
    28: ("RAnkle", "RightFoot"),
}
MARKER, BONE = 0, 1


def pose(*words: str | Path) -> None:
    models = {"SINEW_MODEL_PATH": f"{DATA}/modern:{DATA}/models"}
    subprocess.run([SINEW, "pose", *words], env=os.environ | models, capture_output=True, check=True)


def saved(name: str, media: Path, model: str) -> Path:
    path = Path(f"{name}-{model}.jsonl")
    if not path.exists():
        pose(media, "--model", model, "--poses", path)
    return path


def squats(model: str = "blazepose-full") -> Path:
    return saved("squats", DATA / "videos" / "tfjs_pose_squats.mp4", model)


def field(path: Path, name: str) -> Array:
    return np.array([json.loads(line)["poses"][0][name] for line in path.read_text().splitlines()])


def inner_angle(first: Array, middle: Array, last: Array) -> Array:
    a, b = first - middle, last - middle
    cosine = (a * b).sum(-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)
    return np.asarray(np.degrees(np.arccos(cosine.clip(-1, 1))))


def true_knee() -> Array:
    world = field(squats(), "world")
    return inner_angle(world[:, 23], world[:, 25], world[:, 27])


def compare_with_world(places: dict[str, Array], kind: int, most_error: float) -> Iterator[Finding]:
    """`places` are in metres, with x to the right of the picture, y up and z towards the camera."""
    found = np.stack([places[names[kind]] for names in JOINTS.values()], 1)
    shoulder, _, _, hip, other_hip, knee, ankle, _ = found.swapaxes(0, 1)
    truth = field(squats(), "world")[:, list(JOINTS)] * [1, -1, -1]
    error = np.linalg.norm(found - (hip + other_hip)[:, None] / 2 - truth, axis=-1)
    yield "mean distance from the pose file's joints, cm", 100 * np.nanmean(error), 0, most_error
    yield (
        "mean error of the left knee's angle, degrees",
        np.nanmean(abs(inner_angle(hip, knee, ankle) - true_knee())),
        0,
        0.5,
    )
    yield "height of the shoulder when standing, m", np.nanmax(shoulder[:, 1]), 1.2, 1.6
    yield "height of the ankle at its highest, m", np.nanmax(ankle[:, 1]), 0, 0.25


def markers_by_opensim(trc: str) -> tuple[Array, dict[str, Array]]:
    import opensim

    table = opensim.TimeSeriesTableVec3(trc)
    assert table.getTableMetaDataAsString("Units") == "m"
    # A matrix is only a view, so its table must have a name to stay alive.
    flat = table.flatten()
    places = flat.getMatrix().to_numpy().reshape(table.getNumRows(), -1, 3).swapaxes(0, 1)
    return np.array(table.getIndependentColumn()), dict(zip(table.getColumnLabels(), places, strict=True))


def knee_by_opensim(trc: str, marker_set: str, setup: str) -> Array:
    """The left knee's inner angle on Pose2Sim's model, scaled and fitted with Pose2Sim's own settings."""
    import opensim

    settings = SITE_PACKAGES / "Pose2Sim" / "OpenSim_Setup"
    trc, motion = str(Path(trc).resolve()), str(Path(trc).resolve().with_suffix(".mot"))
    model = opensim.Model(str(settings / "Model_Pose2Sim_simple.osim"))
    model.set_MarkerSet(opensim.MarkerSet(str(settings / f"Markers_{marker_set}.xml")))
    model.initSystem()
    whole = opensim.ArrayDouble()
    for time in (0.0, opensim.MarkerData(trc).getLastFrameTime()):
        whole.append(time)
    tool = opensim.ScaleTool(str(settings / f"Scaling_Setup_Pose2Sim_{setup}.xml"))
    scaler = tool.getModelScaler()
    scaler.setMarkerFileName(trc)
    scaler.setTimeRange(whole)
    scaler.setPrintResultFiles(False)
    assert scaler.processModel(model, "", 70), "OpenSim could not scale its model"
    model.printToXML(str(Path(trc).with_suffix(".osim")))

    fit = opensim.InverseKinematicsTool(str(settings / f"IK_Setup_Pose2Sim_{setup}.xml"), False)
    fit.setModel(model)
    fit.setMarkerDataFileName(trc)
    fit.setStartTime(0)
    fit.setEndTime(whole.get(1))
    fit.setOutputMotionFileName(motion)
    fit.setResultsDir(os.getcwd())
    fit.run()
    angles = opensim.TimeSeriesTable(motion)
    return np.asarray(180 - abs(angles.getDependentColumn("knee_angle_l").to_numpy()))


def check_trc() -> Iterator[Finding]:
    import opensim

    opensim.Logger.setLevelString("error")
    pose(squats(), "--poses", "squats.trc")
    times, places = markers_by_opensim("squats.trc")
    yield from compare_with_world(places, MARKER, 0.1)
    yield "frames a second", 1 / np.diff(times).mean(), 4.99, 5.01
    fitted = knee_by_opensim("squats.trc", "BlazePose", "Blazepose")
    yield (
        "inverse kinematics: mean error of the left knee, degrees",
        np.mean(abs(fitted - true_knee())),
        0,
        10,
    )

    pose(squats("rtmpose-s"), "--poses", "flat.trc", "--height", "1.7")
    heads = markers_by_opensim("flat.trc")[1]["Head"][:, 1]
    yield "2D model, --height 1.7: top of the head when standing, m", np.nanquantile(heads, 0.75), 1.55, 1.85


def check_coco() -> Iterator[Finding]:
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    pose(saved("coco", DATA / "coco" / "images", "rtmpose-s"), "--format", "coco", "--poses", "coco.json")
    with contextlib.redirect_stdout(io.StringIO()):
        labels = COCO(DATA / "coco" / "person_keypoints.json")
        evaluation = COCOeval(labels, labels.loadRes("coco.json"), "keypoints")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    yield "keypoint AP of rtmpose-s", 100 * evaluation.stats[0], 60, 100


def check_openpose() -> Iterator[Finding]:
    from pose_format.utils.openpose import load_openpose_directory

    pose(squats("rtmpose-s"), "--format", "openpose", "--poses", "openpose/")
    read = load_openpose_directory("openpose")
    names = read.header.components[0].points
    in_halpe = {"Nose": 0, "REye": 2, "LWrist": 9, "RKnee": 14, "LBigToe": 20, "RSmallToe": 23, "LHeel": 24}
    found = read.body.data[:, 0, [names.index(name) for name in in_halpe]]
    truth = field(squats("rtmpose-s"), "keypoints")[:, list(in_halpe.values()), :2]
    yield "largest distance from the pose file's joints, pixels", abs(found - truth).max(), 0, 0.01


def check_bvh() -> Iterator[Finding]:
    import bvhio

    pose(squats(), "--poses", "squats.bvh")
    file, root = bvhio.readAsBvh("squats.bvh"), bvhio.readAsHierarchy("squats.bvh")
    places: dict[str, list[Any]] = {}
    for frame in range(file.FrameCount):
        for joint, _, _ in root.loadPose(frame).layout():
            places.setdefault(joint.Name, []).append(list(joint.PositionWorld))
    yield from compare_with_world({name: np.array(each) / 100 for name, each in places.items()}, BONE, 4)
    yield "frames a second", 1 / file.FrameTime, 4.99, 5.01


def parent_of(bone: str) -> str:
    """In Unity's humanoid."""
    chains = [["root", "Hips", "Spine", "Chest", "Neck", "Head"]]
    for side in ("Left", "Right"):
        chains.append(["Chest", *(side + name for name in ("Shoulder", "UpperArm", "LowerArm", "Hand"))])
        chains.append(["Hips", *(side + name for name in ("UpperLeg", "LowerLeg", "Foot", "Toes"))])
    return next(chain[chain.index(bone) - 1] for chain in chains if bone in chain[1:])


def check_vmc() -> Iterator[Finding]:
    import glm
    from pythonosc.osc_packet import OscPacket

    frames = len(true_knee())
    transforms: dict[str, Any] = {}
    places: dict[str, list[Any]] = {}
    times: list[float] = []
    with socket.socket(type=socket.SOCK_DGRAM) as marionette:
        marionette.bind(("127.0.0.1", 0))
        marionette.settimeout(60)
        address = f"127.0.0.1:{marionette.getsockname()[1]}"
        with subprocess.Popen([SINEW, "pose", squats(), "--vmc", address], stderr=subprocess.DEVNULL):
            while len(times) < frames:
                for message in (timed.message for timed in OscPacket(marionette.recv(1472)).messages):
                    if message.address == "/VMC/Ext/T":
                        times.append(message.params[0])
                    elif message.address.endswith("/Pos"):
                        name, *position, x, y, z, w = message.params
                        local = glm.translate(glm.vec3(*position)) * glm.mat4_cast(glm.quat(w, x, y, z))
                        transforms[name] = local if name == "root" else transforms[parent_of(name)] * local
                        places.setdefault(name, []).append(list(transforms[name][3])[:3])
    Path("vmc.json").write_text(json.dumps(places))
    # Unity is left-handed, and the avatar has a standard body, not the person's.
    yield from compare_with_world(
        {name: np.array(each) * [-1, 1, 1] for name, each in places.items()}, BONE, 10
    )
    yield "frames a second", (frames - 1) / (times[-1] - times[0]), 4.8, 5.1


# The report allows no script, so a page round it does the measuring, at a phone's width.
INSPECTOR = """<iframe src=report.html width=390 height=800 onload="
  const page = this.contentDocument;
  const knee = [...page.querySelectorAll('figure')].find(figure => figure.innerText.startsWith('Knee'));
  const line = knee.querySelector('.line.left'), grid = knee.querySelector('.grid').getBBox();
  const lowest = line.getBBox().y + line.getBBox().height;
  document.title = JSON.stringify({
    lowest: 180 * (1 - (lowest - grid.y) / (grid.height - 4)),
    stroke: getComputedStyle(line).stroke,
    width: line.getBoundingClientRect().width,
    marks: knee.querySelectorAll('path.mark').length,
    repetitions: page.querySelectorAll('.repetitions tbody tr').length,
    events: page.querySelectorAll('.events tbody tr').length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    requests: this.contentWindow.performance.getEntriesByType('resource').length})"></iframe>"""


def chromium(*words: str) -> str:
    quiet = ["--disable-gpu", "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    # Its sandbox does not start in a container, and it only opens what was written here.
    local = ["--no-sandbox", "--allow-file-access-from-files", "--user-data-dir=chromium"]
    command = ["chromium", "--headless", *quiet, *local, *words]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout


def check_report() -> Iterator[Finding]:
    Path("squats.ini").write_text(RULES)
    Path("inspector.html").write_text(INSPECTOR)
    pose(squats(), "--rules", "squats.ini", "--report", "report.html")
    chromium("--screenshot=report.png", "--window-size=1200,900", "report.html")
    seen = json.loads(
        html.unescape(re.findall("<title>(.*)</title>", chromium("--dump-dom", "inspector.html"))[0])
    )
    pixels = field(squats(), "keypoints")[..., :2]
    lowest = inner_angle(pixels[:, 23], pixels[:, 25], pixels[:, 27]).min()
    assert seen["stroke"] != "none"
    yield "error of the knee's curve at its lowest, degrees", abs(seen["lowest"] - lowest), 0, 0.2
    yield "width of that curve on a phone, pixels", seen["width"], 250, 390
    for name in ("marks", "repetitions", "events"):
        yield f"{name} shown", seen[name], 3, 3
    yield "pixels that do not fit a phone", seen["overflow"], 0, 0
    yield "other files loaded", seen["requests"], 0, 0


def main() -> int:
    readers = {
        "trc": ("OpenSim", check_trc),
        "coco": ("pycocotools", check_coco),
        "openpose": ("pose-format", check_openpose),
        "bvh": ("bvhio", check_bvh),
        "vmc": ("python-osc", check_vmc),
        "report": ("Chromium", check_report),
    }
    # OpenSim's own code prints to standard output, which is for the table.
    table = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    print("| Format | Reader | Measured | Value | Must be |\n|---|---|---|---:|---:|", file=table)
    status = 0
    for name in sys.argv[4:]:
        reader, check = readers[name]
        for measured, value, least, most in check():
            is_right = least <= value <= most
            verdict = "" if is_right else " WRONG"
            print(
                f"| {name} | {reader} | {measured} | {value:.2f}{verdict} | {least} to {most} |", file=table
            )
            status |= not is_right
    return status


sys.exit(main())
