"""Layers for the portable kernels of custom operators."""

from support import custom_operators as custom
from support.costs.layers import Layers
from support.model import Quantization, Tensor, constant

CORES = ("cortex-m0plus", "cortex-m3", "cortex-m4", "cortex-m55", "rv32imc")
GOALS = ("size",)


def _detection(layers: Layers, dtype: str, regular: bool) -> None:
    """The scores are constants, since made-up inputs have long stretches of one level."""
    anchors, classes = layers.spread(60, 500), layers.spread(1, 20)
    levels = layers.rng.uniform(0, 1, (1, anchors, classes)) ** classes
    scores = constant(levels, dtype)
    if dtype == "int8":
        scores = constant(levels * 255 - 128, dtype, Quantization((1 / 256,), (-128,)))
    op = custom.detection(
        layers.tensor(dtype, [1, anchors, 4]),
        scores,
        custom.drawn_anchors(layers.rng, anchors, "float32", size=0.05),
        max_detections=layers.spread(2, 25),
        max_classes_per_detection=layers.pick(1, 1, 2),
        use_regular_nms=regular,
    )
    layers.operators.append(op)


def _pools(layers: Layers) -> None:
    taps = layers.pick((2, 2), (2, 2), (3, 3), (1, 2), (3, 1))
    options = custom.pool_options("VALID", taps, taps)
    height, width, depth = layers.between(2, 8), layers.between(2, 8), layers.channels(16)
    large = Tensor([1, height * taps[0], width * taps[1], depth])
    layers.operators.append(custom.pool_with_indices(large, options))
    small = [1, height, width, depth]
    layers.operators.append(custom.unpool(Tensor(small), Tensor(small), options))


def draw(layers: Layers) -> None:
    for _ in range(12):
        for dtype in "float32", "int8":
            _detection(layers, dtype, regular=False)
            _detection(layers, dtype, regular=True)
        _pools(layers)
        row = layers.tensor("int8", [1, 1, layers.between(1, 4), layers.channels()])
        layers.operators.append(custom.circular_buffer(row, layers.between(2, 12)))
