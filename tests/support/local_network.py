"""More layers for a Network: those of detectors, segmenters and networks over time."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from support.float_math import Activation, Floats, Pair, Window
from support.model import Operator, Options, Quantization, Tensor, constant
from support.network import Network, Value

_SHARES = Quantization((1 / 256,), (-128,))


class LocalNetwork(Network):
    """It draws weights that keep each result near unit size."""

    def __init__(self, dtype: Literal["int8", "float32"], seed: int = 0) -> None:
        super().__init__(dtype)
        self.numbers = np.random.default_rng(seed)

    def drawn(self, x: Value, shape: Sequence[int], channels: int) -> tuple[Floats, Floats]:
        power = max(float(np.mean(x.samples**2)), 1e-6)
        gain = 1 / np.sqrt(np.prod(shape) / channels * power)
        return self.numbers.normal(0, gain, shape), self.numbers.normal(0, 0.2, channels)

    def conv2d(
        self, x: Value, channels: int, size: int = 1, stride: int = 1, after: Activation = "RELU"
    ) -> Value:
        weights = self.drawn(x, (channels, size, size, x.shape[3]), channels)
        return self.conv(x, *weights, Window((stride, stride), padding="SAME"), after)

    def depthwise2d(self, x: Value, size: int = 3, stride: int = 1) -> Value:
        weights = self.drawn(x, (1, size, size, x.shape[3]), x.shape[3])
        return self.depthwise(x, *weights, Window((stride, stride), padding="SAME"), "RELU")

    def upconv(self, x: Value, channels: int, size: Pair, window: Window) -> Value:
        weights = self.drawn(x, (channels, *size, x.shape[3]), channels)
        return self.transpose_conv(x, *weights, window)

    def conv1d(self, x: Value, channels: int, taps: int, window: Window) -> Value:
        """As Keras exports it: time is the width, between two views."""
        row = self.reshape(x, (1, 1, *x.shape[1:]))
        y = self.conv(
            row, *self.drawn(x, (channels, 1, taps, x.shape[2]), channels), window, "NONE"
        )
        return self.reshape(y, (1, *y.shape[2:]))

    def pool1d(self, x: Value, kind: Literal["MAX", "AVERAGE"], size: int) -> Value:
        row = self.reshape(x, (1, 1, *x.shape[1:]))
        y = self.pool(row, kind, (1, size), Window((1, size), padding="VALID"))
        return self.reshape(y, (1, *y.shape[2:]))

    def phased_conv1d(self, x: Value, channels: int, taps: int, dilation: int) -> Value:
        """A dilated convolution with SAME padding, as an ordinary one on the input's phases."""
        first = len(self.graph.operators)
        y = self.conv1d(x, channels, taps, Window(dilation=(1, dilation), padding="SAME"))
        layer = self.graph.operators[first + 1]
        del self.graph.operators[first:]
        reach = (taps - 1) * dilation
        spare = -(x.shape[1] + reach) % dilation
        steps = (x.shape[1] + reach + spare) // dilation
        block = constant([dilation], "int32")

        def moved(name: str, source: Tensor, shape: Sequence[int], *tables: Tensor) -> Tensor:
            return self.graph.add(name, [source, *tables], replace(source, shape=shape, name=""))

        margins = constant([[reach // 2, reach - reach // 2 + spare]], "int32")
        phases = moved("SPACE_TO_BATCH_ND", x.tensor, (dilation, steps, x.shape[2]), block, margins)
        rows = moved("EXPAND_DIMS", phases, (dilation, 1, steps, x.shape[2]), constant(1, "int32"))
        shape = (dilation, steps - taps + 1, channels)
        made = replace(y.tensor, shape=(dilation, 1, *shape[1:]), name="")
        options = Options("Conv2D", padding="VALID", stride_h=1, stride_w=1)
        self.graph.add("CONV_2D", [rows, *layer.inputs[1:]], made, options)
        flat = moved("RESHAPE", made, shape, constant(shape, "int32"))
        self.graph.add(
            "BATCH_TO_SPACE_ND", [flat, block, constant([[0, spare]], "int32")], y.tensor
        )
        return y

    def dense_on_channels(self, x: Value, units: int) -> Value:
        weights, bias = self.drawn(x, (units, x.shape[-1]), units)
        inputs = [x.tensor, *self._weights(x, weights, bias, None)]
        options = Options("FullyConnected", keep_num_dims=True)
        return self._add("FULLY_CONNECTED", inputs, x.samples @ weights.T + bias, options)

    def relu(self, x: Value) -> Value:
        return self._add("RELU", [x.tensor], np.maximum(x.samples, 0), None)

    def logistic(self, x: Value) -> Value:
        return self._add("LOGISTIC", [x.tensor], 1 / (1 + np.exp(-x.samples)), None, _SHARES)

    def prelu(self, x: Value) -> Value:
        slopes = self.constant(self.numbers.uniform(0, 0.5, (1, x.shape[-1])))
        slopes.tensor.shape = (x.shape[-1],)
        y = np.where(x.samples < 0, x.samples * slopes.samples[0], x.samples)
        return self._add("PRELU", [x.tensor, slopes.tensor], y, None)

    def slice(self, x: Value, starts: Sequence[int], sizes: Sequence[int]) -> Value:
        cuts = [slice(a, a + n) for a, n in zip(starts[1:], sizes[1:], strict=True)]
        return self._moved("SLICE", x, x.samples[(slice(None), *cuts)], None, starts, sizes)

    def strided_slice(self, x: Value, cuts: Sequence[tuple[int | None, int | None, int]]) -> Value:
        """Each axis but the first has a start, an end and a step, as in Python."""
        cuts = [(None, None, 1), *cuts]
        starts, ends, steps = zip(*cuts, strict=True)
        masks = [sum((at is None) << i for i, at in enumerate(side)) for side in (starts, ends)]
        options = Options("StridedSlice", begin_mask=masks[0], end_mask=masks[1])
        tables = [[at or 0 for at in side] for side in (starts, ends, steps)]
        y = x.samples[tuple(slice(*cut) for cut in cuts)]
        return self._moved("STRIDED_SLICE", x, y, options, *tables)

    def split_sizes(self, x: Value, sizes: Sequence[int], axis: int) -> list[Value]:
        parts = np.split(x.samples, np.cumsum(sizes)[:-1], axis)
        tables = [constant(sizes, "int32"), constant(axis, "int32")]
        return self._parts("SPLIT_V", x, parts, Options("SplitV", num_splits=len(sizes)), *tables)

    def unpack(self, x: Value, axis: int) -> list[Value]:
        parts = list(np.moveaxis(x.samples, axis, 0))
        return self._parts("UNPACK", x, parts, Options("Unpack", num=len(parts), axis=axis))

    def pack_twice(self, x: Value, axis: int) -> Value:
        options = Options("Pack", values_count=2, axis=axis)
        y = np.stack([x.samples] * 2, axis)
        return self._add("PACK", [x.tensor] * 2, y, options, x.tensor.quantization)

    def mirror_pad(self, x: Value, margins: Sequence[Pair], repeats_edge: bool) -> Value:
        y = np.pad(x.samples, margins, "symmetric" if repeats_edge else "reflect")
        return self._moved(
            "MIRROR_PAD", x, y, Options("MirrorPad", mode=int(repeats_edge)), margins
        )

    def tile(self, x: Value, repeats: Sequence[int]) -> Value:
        return self._moved("TILE", x, np.tile(x.samples, repeats), None, repeats)

    def reverse(self, x: Value, axis: int) -> Value:
        return self._moved("REVERSE_V2", x, np.flip(x.samples, axis), None, [axis])

    def gather(self, x: Value, indices: Sequence[int], axis: int) -> Value:
        y = np.take(x.samples, indices, axis)
        return self._moved("GATHER", x, y, Options("Gather", axis=axis), indices)

    def depth_to_space(self, x: Value, block: int) -> Value:
        _, rows, columns, _ = x.shape
        y = x.samples.reshape(len(x.samples), rows, columns, block, block, -1).swapaxes(2, 3)
        y = y.reshape(len(y), rows * block, columns * block, -1)
        return self._moved("DEPTH_TO_SPACE", x, y, Options("DepthToSpace", block_size=block))

    def space_to_depth(self, x: Value, block: int) -> Value:
        rows, columns = x.shape[1] // block, x.shape[2] // block
        y = x.samples.reshape(len(x.samples), rows, block, columns, block, -1).swapaxes(2, 3)
        y = y.reshape(len(y), rows, columns, -1)
        return self._moved("SPACE_TO_DEPTH", x, y, Options("SpaceToDepth", block_size=block))

    def shuffle(self, x: Value, groups: int) -> Value:
        """ShuffleNet's, through rank 5."""
        grouped = self.reshape(x, (*x.shape[:3], groups, x.shape[3] // groups))
        return self.reshape(self.transpose(grouped, (0, 1, 2, 4, 3)), x.shape)

    def resize(self, x: Value, size: Pair, bilinear: bool, **fields: bool) -> Value:
        """The samples are the nearest ones either way, which is enough for the scales."""
        rows, columns = (np.arange(n) * old // n for n, old in zip(size, x.shape[1:3], strict=True))
        name = "ResizeBilinear" if bilinear else "ResizeNearestNeighbor"
        code = "RESIZE_BILINEAR" if bilinear else "RESIZE_NEAREST_NEIGHBOR"
        y = x.samples[:, rows][:, :, columns]
        return self._moved(code, x, y, Options(name, **fields), size)

    def largest(self, x: Value, axis: int, keep_dims: bool) -> Value:
        y = x.samples.max(axis, keepdims=keep_dims)
        return self._moved("REDUCE_MAX", x, y, Options("Reducer", keep_dims=keep_dims), [axis])

    def arg_max(self, x: Value, axis: int = -1) -> Value:
        """This layer and the next two make results that only an output or a cast can take."""
        y = x.samples.argmax(axis).astype(np.float64)
        options = Options("ArgMax", output_type=2)  # That is int32.
        return self._typed("ARG_MAX", [x.tensor, constant([axis], "int32")], y, "int32", options)

    def cast(self, x: Value, dtype: str) -> Value:
        return self._typed("CAST", [x.tensor], x.samples, dtype)

    def dequantize(self, x: Value) -> Value:
        return self._typed("DEQUANTIZE", [x.tensor], x.samples, "float32")

    def _typed(
        self, name: str, inputs: list[Tensor], y: Floats, dtype: str, options: Options | None = None
    ) -> Value:
        return Value(self.graph.add(name, inputs, Tensor((1, *y.shape[1:]), dtype), options), y)

    def _moved(
        self,
        name: str,
        x: Value,
        y: Floats,
        options: Options | None,
        *tables: Sequence[int] | Sequence[Pair],
    ) -> Value:
        inputs = [x.tensor, *(constant(table, "int32") for table in tables)]
        return self._add(name, inputs, y, options, x.tensor.quantization)

    def _parts(
        self, name: str, x: Value, parts: Sequence[Floats], options: Options, *tables: Tensor
    ) -> list[Value]:
        values = [self._value(part, x.tensor.quantization) for part in parts]
        outputs = [value.tensor for value in values]
        self.graph.operators.append(Operator(name, [x.tensor, *tables], outputs, options))
        return values
