"""Layers whose rows --hop keeps with Helium."""

from support.costs.layers import Layers

CORES = ("cortex-m55",)
GOALS = ("size",)
FLAGS = ("--hop", 2, "--hop-axis", 2)


def draw(layers: Layers) -> None:
    for _ in range(32):
        shape = [1, layers.pick(1, 1, 2, 3, 7), layers.pick(8, 16, 64), layers.channels(48)]
        layers.unary("RELU", "int8", shape=shape)
