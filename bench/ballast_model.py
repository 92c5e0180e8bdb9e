"""Writes a heatmap model that is nothing but COUNT equal convolutions: ballast_model.py MODEL COUNT"""

import sys
from pathlib import Path

from bench.slow_model import slow_onnx

SHAPE = [1, 3, 64, 64]
MODEL_INFO = """[modelinfo]
version=1.0
family=heatmaps
joints=red,green,blue
[image]
ranges=0,1
[heatmaps]
id=heatmaps
"""


def write(path: Path, count: int) -> None:
    import onnx

    image, heatmaps = (
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, SHAPE)
        for name in ("image", "heatmaps")
    )
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("Relu", ["image"], ["heatmaps"])], "ballast", [image], [heatmaps]
    )
    onnx.save(onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 13)]), path)
    slow_onnx(path, path, count)
    Path(f"{path}.modelinfo").write_text(MODEL_INFO)


if __name__ == "__main__":
    write(Path(sys.argv[1]), int(sys.argv[2]))
