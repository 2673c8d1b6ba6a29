"""Layers for the 8-bit kernels for Helium."""

from support.costs.layers import Layers

CORES = ("cortex-m55",)


def draw(layers: Layers) -> None:
    layers.most_macs = 200_000
    for dtype, count in ("int8", 20), ("uint8", 5):
        for _ in range(2 * count):
            layers.conv(dtype, activation=layers.pick("NONE", "RELU", "RELU", "RELU6"))
        for _ in range(count):
            layers.depthwise(dtype, activation=layers.pick("NONE", "RELU", "RELU", "RELU6"))
        for _ in range(count // 2):
            layers.dense(dtype)
        for channels in 16, 32:
            layers.conv(dtype, taps=(3, 3), channels=channels, filters=16, size=(6, 14))
    for channels in 4, 8, 16, 24, 40, 64, 96, 128:
        layers.conv("int8", taps=(1, 1), channels=channels, activation="NONE")
    for channels in 1, 3, 3, 6:
        layers.conv("int8", taps=layers.pick((3, 3), (5, 5), (10, 4)), channels=channels)
        layers.conv("int8", taps=(1, 5), channels=channels, size=(1, 90), dilation=(1, 1))
    for width, units in (1, 9), (2, 1), (3, 40), (4, 2), (5, 12), (9, 4), (12, 3), (20, 16):
        layers.dense("int8", shape=[1, 12, width, 14], units=units)
    # These are long sequences, which come in bands.
    for index in range(36):
        layers.conv(
            "uint8" if index % 9 == 0 else "int8",
            taps=(layers.pick(1, 3, 3, 5, 9), 1),
            channels=layers.pick(1, 6, 16, 16, 32, 48),
            filters=layers.pick(8, 12, 16, 32),
            multiplier=int(index % 4 == 1),
            size=(layers.between(260, 700), 1),
            stride=(layers.pick(1, 1, 2), 1),
            dilation=(layers.pick(1, 1, 2), 1),
            activation=layers.pick("NONE", "RELU", "RELU6"),
        )
    # These are cut into slices.
    layers.conv("int8", taps=(1, 1), channels=128, filters=112, size=(4, 8))
    layers.dense("int8", shape=[10, 200], units=70)
