"""ONNX's operators that pick or rearrange elements, against ONNX Runtime."""

from support.onnx_models import assert_agrees, floats, model_of, node


def test_a_flatten_after_a_convolution_keeps_the_order_of_channels_first():
    inputs = {"x": floats(1, 3, 5, 4)}
    nodes = [node("Conv", "x w", "c"), node("Flatten", "c")]
    assert_agrees(model_of(nodes, inputs, {"w": floats(2, 3, 2, 2)}), inputs, in_c=True)
