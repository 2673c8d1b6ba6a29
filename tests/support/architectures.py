"""Small int8 networks in the styles of today's detectors, segmenters and sensor models."""

from collections.abc import Callable

from support.float_math import Window
from support.local_network import LocalNetwork
from support.model import Model
from support.network import Value


def _start(*extents: int) -> tuple[LocalNetwork, Value]:
    net = LocalNetwork("int8")
    return net, net.input(net.numbers.uniform(-1, 1, (1, *extents)))


def yolo(size: int = 192) -> Model:
    """It has a space-to-depth stem, blocks that split their channels, and two flattened heads."""
    net, x = _start(size, size, 3)

    def conv(x: Value, channels: int, taps: int = 1, stride: int = 1) -> Value:
        y = net.conv2d(x, channels, taps, stride, "NONE")
        return net.binary("MUL", y, net.logistic(y), "NONE")

    def block(x: Value, channels: int) -> Value:
        kept, worked = net.split(conv(x, channels), 2, 3)
        inner = conv(conv(worked, channels // 2, 3), channels // 2, 3)
        return conv(
            net.concat([kept, worked, net.binary("ADD", worked, inner, "NONE")], 3), channels
        )

    def head(x: Value) -> Value:
        y = net.conv2d(x, 3 * 8, after="NONE")
        return net.reshape(y, (1, 3 * y.shape[1] * y.shape[2], 8))

    x = block(conv(conv(net.space_to_depth(x, 2), 16, 3), 32, 3, 2), 32)
    fine = block(conv(x, 48, 3, 2), 48)
    coarse = block(conv(fine, 64, 3, 2), 64)
    upsampled = net.resize(coarse, (fine.shape[1], fine.shape[2]), bilinear=False)
    fine = block(net.concat([upsampled, fine], 3), 48)
    net.output(net.logistic(net.concat([head(fine), head(coarse)], 1)))
    return Model([net.graph])


def unet(size: int = 128) -> Model:
    """It has mirrored borders and transposed convolutions, and gives each pixel a class."""
    net, x = _start(size, size, 3)

    def conv(x: Value, channels: int) -> Value:
        padded = net.mirror_pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)], repeats_edge=False)
        weights = net.drawn(x, (channels, 3, 3, x.shape[3]), channels)
        return net.conv(padded, *weights, Window(padding="VALID"), "RELU")

    skips = []
    for channels in 8, 16:
        skips.append(conv(conv(x, channels), channels))
        x = net.pool(skips[-1], "MAX", (2, 2), Window((2, 2), padding="VALID"))
    x = conv(x, 32)
    for skip in reversed(skips):
        up = net.upconv(x, skip.shape[3], (2, 2), Window((2, 2), padding="SAME"))
        x = conv(net.concat([up, skip], 3), skip.shape[3])
    net.output(net.arg_max(net.softmax(net.conv2d(x, 12, after="NONE"))))
    return Model([net.graph])


def pose(size: int = 192) -> Model:
    """It shuffles channels, and finds each joint's row and column in upsampled heat maps."""
    net, x = _start(size, size, 3)
    x = net.prelu(net.conv2d(x, 24, 3, 2, "NONE"))
    for channels in 32, 64:
        x = net.conv2d(net.depthwise2d(x, stride=2), channels)
        half = channels // 2
        kept, worked = (net.slice(x, (0, 0, 0, at), (*x.shape[:3], half)) for at in (0, half))
        worked = net.conv2d(net.depthwise2d(net.conv2d(worked, half)), half)
        x = net.shuffle(net.concat([kept, worked], 3), 2)
    x = net.upconv(x, 32, (4, 4), Window((2, 2), padding="SAME"))
    heat = net.logistic(net.depth_to_space(net.conv2d(x, 4 * 17, after="NONE"), 2))
    net.output(net.largest(heat, 2, keep_dims=False))
    net.output(net.arg_max(heat, 2))
    return Model([net.graph])


def temporal(steps: int = 2048) -> Model:
    """Its residual blocks over time are dilated, and spelt as Keras exports them."""
    net, x = _start(steps, 3)
    x = net.relu(net.conv1d(x, 16, 7, Window(padding="SAME")))
    for dilation in 2, 4:
        x = net.binary("ADD", x, net.relu(net.phased_conv1d(x, 16, 3, dilation)), "NONE")
    x = net.conv1d(net.pool1d(x, "MAX", 4), 32, 3, Window(padding="VALID"))
    features = net.mean(net.relu(x), [1], keep_dims=False)
    net.output(net.dense(features, *net.drawn(features, (5, 32), 5), "NONE"))
    return Model([net.graph])


ARCHITECTURES: dict[str, Callable[..., Model]] = {
    make.__name__: make for make in (yolo, unet, pose, temporal)
}
