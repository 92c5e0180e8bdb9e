import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sinew

X = np.arange(60, dtype=np.float32).reshape(3, 4, 5)


@pytest.fixture
def subtract(onnx_cases):
    return sinew.Model(onnx_cases / "test_sub/model.onnx")


def test_inputs_come_in_order_or_by_name(subtract):
    y = np.asfortranarray(X[::-1]).astype(">f8")
    for outputs in subtract(X, y), subtract(y=y, x=X), subtract({"x": X, "y": y}), subtract(y, x=X):
        assert list(outputs) == ["z"]
        assert_array_equal(outputs["z"], X - y)
    assert subtract.inputs[0] == ("x", "float32", (3, 4, 5))


def test_other_inputs_are_told_what_is_expected(subtract):
    with pytest.raises(
        TypeError, match=r"takes 'x' float32 \[3, 4, 5\], 'y' .* and got 1 without a name, 'w'"
    ):
        subtract(X, w=X)
    with pytest.raises(TypeError, match="holds uint8"):
        subtract(X, X.astype(np.uint8))
    with pytest.raises(ValueError, match=r"has the shape \(4, 5\)"):
        subtract(X, X[0])


def test_only_the_chosen_outputs_are_given(data):
    golden = data / "golden/posenet_mobilenet_075"
    path = data / "models/posenet_mobilenet_075.onnx"
    outputs = sinew.Model(path, "heatmaps", precision="fp32")(np.load(golden / "input.npy"))
    assert list(outputs) == ["heatmaps"]
    assert_allclose(outputs["heatmaps"], np.load(golden / "heatmaps.npy"), atol=1e-3)
    with pytest.raises(sinew.Error, match="heatmap"):
        sinew.Model(path, "heatmap")


@pytest.mark.parametrize("backend", ["vulkan", "opencl"])
def test_gpu_back_ends_are_reached(onnx_cases, backend):
    model = sinew.Model(onnx_cases / "test_relu/model.onnx", backend=backend, precision="fp32")
    assert_array_equal(model(X - 30)["y"], np.maximum(X - 30, 0))
