"""Exports timm's ResNet-18 to ONNX, and labels photos with it under ONNX Runtime.

resnet.py FOLDER PHOTO... writes FOLDER/resnet18.onnx, and for photo N its input N.npy and its
logits N.expected.npy.
"""

import hashlib
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download
from PIL import Image, ImageOps
from safetensors.numpy import load

REPOSITORY = "timm/resnet18.a1_in1k"
SHA256 = "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612"
SIDE = 224
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Exporter:
    """Writes the nodes that PyTorch would, with no need for PyTorch."""

    def __init__(self, weights: dict[str, Any]) -> None:
        self.weights = weights
        self.nodes: list[Any] = []

    def node(self, op: str, *inputs: str, **attributes: Any) -> str:
        name = "logits" if op == "Gemm" else f"{op}_{len(self.nodes)}"
        self.nodes.append(onnx.helper.make_node(op, inputs, [name], **attributes))
        return name

    def layer(self, x: str, conv: str, norm: str, stride: int = 1) -> str:
        pad = self.weights[f"{conv}.weight"].shape[-1] // 2
        x = self.node("Conv", x, f"{conv}.weight", strides=[stride] * 2, pads=[pad] * 4)
        statistics = (f"{norm}.{part}" for part in ("weight", "bias", "running_mean", "running_var"))
        return self.node("BatchNormalization", x, *statistics)

    def block(self, x: str, name: str) -> str:
        halves = f"{name}.downsample.0.weight" in self.weights
        y = self.node("Relu", self.layer(x, f"{name}.conv1", f"{name}.bn1", 2 if halves else 1))
        y = self.layer(y, f"{name}.conv2", f"{name}.bn2")
        shortcut = self.layer(x, f"{name}.downsample.0", f"{name}.downsample.1", 2) if halves else x
        return self.node("Relu", self.node("Add", y, shortcut))

    def model(self) -> Any:
        x = self.node("Relu", self.layer("image", "conv1", "bn1", 2))
        x = self.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        for stage in range(1, 5):
            for index in range(2):
                x = self.block(x, f"layer{stage}.{index}")
        x = self.node("Flatten", self.node("GlobalAveragePool", x))
        self.node("Gemm", x, "fc.weight", "fc.bias", transB=1)
        used = sorted({name for node in self.nodes for name in node.input} & self.weights.keys())
        graph = onnx.helper.make_graph(
            self.nodes,
            "resnet18",
            [onnx.helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, [1, 3, SIDE, SIDE])],
            [onnx.helper.make_tensor_value_info("logits", onnx.TensorProto.FLOAT, [1, 1000])],
            [onnx.numpy_helper.from_array(self.weights[name], name) for name in used],
        )
        return onnx.helper.make_model(graph, ir_version=8, opset_imports=[onnx.helper.make_opsetid("", 17)])


def as_input(photo: str) -> Any:
    pixels = np.asarray(ImageOps.fit(Image.open(photo).convert("RGB"), (SIDE, SIDE))) / 255
    return np.ascontiguousarray(((pixels - MEAN) / STD).transpose(2, 0, 1)[None], np.float32)


def main(folder: Path, photos: list[str]) -> None:
    published = Path(hf_hub_download(REPOSITORY, "model.safetensors")).read_bytes()
    if hashlib.sha256(published).hexdigest() != SHA256:
        sys.exit(f"the weights of {REPOSITORY} have changed")
    model = str(folder / "resnet18.onnx")
    onnx.save(Exporter(load(published)).model(), model)
    session = onnxruntime.InferenceSession(model)
    for index, photo in enumerate(photos):
        image = as_input(photo)
        np.save(folder / f"{index}.npy", image)
        np.save(folder / f"{index}.expected.npy", session.run(None, {"image": image})[0])


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
