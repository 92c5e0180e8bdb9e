import re
from pathlib import Path

from PIL import Image

ROOT = Path(__file__).resolve().parents[2]


def test_the_examples_run(data, squats, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(squats[0]).save("photo.jpg")
    Path("posenet.onnx").symlink_to(data / "models/posenet_mobilenet_075.onnx")
    pages = (ROOT / "README.md").read_text() + (ROOT / "docs/python.md").read_text()
    names = {"rgb": squats[0], "frames": squats[:2]}
    for example in re.findall(r"(?ms)^```python\n(.*?)^```", pages):
        # The models for hands and faces are not among the test data.
        exec(example.replace('parts=["hands", "face"]', ""), names)
    assert names["picture"].shape == squats[0].shape
    assert names["heatmaps"].shape == (1, 17, 17, 17)
    assert "[] {'squats': 0}" in capsys.readouterr().out
