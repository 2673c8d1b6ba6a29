"""Layers for the portable kernels with hybrid, int4 and int16 weights."""

from support.costs.layers import Layers
from support.model import Operator, Tensor
from support.reweighted import change_weights, make_hybrid, quantized, shorten_bias


def _hybrid(layers: Layers) -> None:
    def convert(op: Operator, turn: int, takes_int4: bool = True) -> None:
        dtype = "int4" if takes_int4 and turn % 4 == 3 else "int8"
        make_hybrid(op, dtype, lambda *choices: choices[turn % 2], layers.rng)

    for turn in range(24):
        convert(layers.conv("float32"), turn)
    for turn in range(16):
        convert(layers.transpose_conv("float32"), turn)
        convert(layers.dense("float32"), turn)
        convert(layers.matmul("float32"), turn, takes_int4=False)
    for turn in range(12):
        convert(layers.depthwise("float32"), turn)
        convert(layers.svdf("float32"), turn, takes_int4=False)
    for turn in range(8):
        convert(layers.lstm("float32"), turn, takes_int4=False)
    for dtype in ("int8", "int4") * 3:
        # Drawn int32 inputs lie from 0 to 3.
        reals = layers.rng.normal(size=(layers.spread(4, 30), layers.spread(2, 60)))
        indices = Tensor([layers.spread(1, 20)], "int32")
        rows = Tensor([*indices.shape, reals.shape[1]])
        layers.add("EMBEDDING_LOOKUP", [indices, quantized(reals, dtype, 0)], rows)
        layers.add("DEQUANTIZE", [quantized(reals, dtype, 0)], Tensor(reals.shape))


def _integer(layers: Layers) -> None:
    for dtype, bias_type in ("int8", "int32"), ("int16", "int32"), ("int16", "int64"):
        for layer in (layers.conv, layers.depthwise) * 7 + (layers.dense,) * 5:
            change_weights(layer(dtype, bias_type=bias_type), "int4", layers.rng)
    for _ in range(6):
        for bias_type in "int32", "int64":
            change_weights(layers.dense("int16", bias_type=bias_type), "int16", layers.rng)
        change_weights(layers.matmul("int16"), "int8", layers.rng)
        shorten_bias(layers.transpose_conv("int16"), layers.rng)


def draw(layers: Layers) -> None:
    _hybrid(layers)
    _integer(layers)
