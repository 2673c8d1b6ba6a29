"""Layers for the tuned pools, means and softmax."""

from support.costs.layers import Layers

CORES = ("cortex-m3", "cortex-m4", "cortex-m55")
GOALS = ("size",)


def draw(layers: Layers) -> None:
    for dtype in "int8", "uint8", "int16":
        for channels in 3, 8, 13, 16, 22, 32, 64, None:
            layers.pool("MAX_POOL_2D", dtype, channels=channels)
            layers.pool("AVERAGE_POOL_2D", dtype, channels=channels)
            layers.pool("AVERAGE_POOL_2D", dtype, channels=channels, is_global=True)
        for channels in 5, 16, 43:
            shape = [1, layers.between(30, 50), layers.between(1, 4), channels]
            layers.reduction("MEAN", dtype, shape=shape)
            layers.reduction("REDUCE_MAX", dtype, shape=shape)
        for name, channels in ("MAX_POOL_2D", 16), ("MAX_POOL_2D", 22), ("AVERAGE_POOL_2D", 19):
            layers.pool(
                name, dtype, taps=(layers.between(2, 4), 1), channels=channels, size=(200, 1)
            )
        for taps, channels in (2, 48), (5, 16), (8, 32):
            layers.pool("MAX_POOL_2D", dtype, taps=(taps, 1), channels=channels, size=(140, 1))
        layers.reduction("MEAN", dtype, shape=[1, 400, 1, 19])
        layers.reduction("MEAN", dtype, axes=[3])
        layers.reduction("SUM", dtype, axes=[2])
    for dtype in "int8", "uint8":
        for shape in [1, 10], [1, 300], [40, 2], [12, 30]:
            layers.unary("SOFTMAX", dtype, shape=shape)
