"""Layers for every portable kernel."""

from dataclasses import replace

from support.costs import other_weights
from support.costs.layers import Layers
from support.model import Options, Tensor, constant

CORES = ("cortex-m0plus", "cortex-m3", "cortex-m4", "cortex-m55", "rv32imc")
GOALS = ("size",)

_FEATURES = ("float32", "int8", "uint8", "int16")
_NUMBERS = (*_FEATURES, "int32", "int64")
_REAL_FUNCTIONS = """ABS CEIL COS ELU EXP FLOOR GELU HARD_SWISH LEAKY_RELU LOG LOGISTIC NEG RELU
    ROUND RSQRT SIGN SIN SQRT SQUARE TANH"""
_BINARY = {
    "ADD SUB MUL MAXIMUM MINIMUM LESS": _NUMBERS,
    "DIV": ("float32", "int8", "uint8", "int32"),
    "PRELU": _FEATURES,
    "SQUARED_DIFFERENCE": ("float32", "int8", "int16", "int32"),
    "FLOOR_DIV FLOOR_MOD": ("float32", "int32"),
    "POW": ("float32",),
    "LOGICAL_AND LOGICAL_OR EQUAL": ("bool",),
}


def _ints(*values: object) -> Tensor:
    return constant(values, "int32")  # type: ignore[arg-type]


def _weighted(layers: Layers) -> None:
    for dtype, bias_type in [*((t, "int64") for t in _FEATURES), ("int16", "int32")]:
        for _ in range(40 if dtype == "int8" else 14):
            layers.conv(dtype, bias_type=bias_type)
            layers.depthwise(dtype, bias_type=bias_type)
        for _ in range(20 if dtype == "int8" else 8):
            layers.dense(dtype, bias_type=bias_type)
        for _ in range(8):
            layers.transpose_conv(dtype, bias_type)
    for _ in range(3):
        layers.conv("int8", groups=3, channels=4, filters=6)
        layers.depthwise("int8", channels=1, multiplier=8)
        for bias_is_constant in True, False:
            _, weights, bias = layers.dense("int8", shape=[2, layers.spread(8, 99)]).inputs
            assert weights
            assert weights.quantization
            assert bias
            if bias_is_constant:
                weights.quantization = replace(
                    weights.quantization, scales=weights.quantization.scales[:1], zero_points=(3,)
                )
            else:
                bias.data = None
    for _ in range(7):
        for dtype in _FEATURES:
            layers.matmul(dtype)
        for dtype in "float32", "int8", "int16":
            layers.lstm(dtype)
            layers.svdf("float32" if dtype == "float32" else "int8", state_type=dtype)


def _reductions(layers: Layers) -> None:
    pools = [(name, t) for name in ("AVERAGE_POOL_2D", "MAX_POOL_2D") for t in _FEATURES]
    for name, dtype in [*pools, ("L2_POOL_2D", "float32")]:
        for i in range(10):
            layers.pool(name, dtype, is_global=i < 3)
    for dtype in _FEATURES:
        for width in 1, 3, 7:
            taps = layers.between(40, 60), width
            layers.pool(
                "AVERAGE_POOL_2D", dtype, taps=taps, channels=layers.spread(4, 24), is_global=True
            )
            for name in "MEAN", "SUM":
                layers.reduction(name, dtype, shape=[1, *taps, layers.spread(4, 24)])
    for name in "MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD":
        for dtype in _NUMBERS:
            if (name, dtype) == ("REDUCE_PROD", "uint8"):
                continue
            for axes in (1, 2), (1, 2), (3,), (3,), (1, 3):
                shape = [1, layers.between(2, 5), layers.between(2, 16), layers.spread(2, 24)]
                layers.reduction(name, dtype, shape=shape, axes=axes)
    for dtype in _NUMBERS:
        for extent in 3, 12, 100:
            x = layers.tensor(dtype, [layers.spread(1, 40), extent])
            options = Options("ArgMax", output_type=2)
            layers.add("ARG_MAX", [x, _ints(1)], Tensor(x.shape[:1], "int32"), options)
    for name in "SOFTMAX", "LOG_SOFTMAX", "L2_NORMALIZATION":
        for dtype in _FEATURES if name == "SOFTMAX" else _FEATURES[:3]:
            for shape in [1, 10], [1, 300], [40, 2], [12, 30]:
                layers.unary(name, dtype, shape=shape)
                if (name, dtype) == ("SOFTMAX", "int8"):
                    layers.unary(name, dtype, shape=shape, to="int16")


def _unary(layers: Layers) -> None:
    def draw(name: str, dtype: str, to: str | None = None) -> None:
        for shape in [12], [1, 5, 1, 4], [1, 4, 12, 16]:
            op = layers.unary(name, dtype, shape=shape, to=to)
            if name == "CAST":
                op.outputs[0].quantization = None
            if name == "GELU" and dtype == "float32":
                layers.unary(name, dtype, shape=shape).options = Options("Gelu", approximate=True)

    for name in _REAL_FUNCTIONS.split():
        draw(name, "float32")
    for name in "ABS", "LEAKY_RELU", "RELU", "LOGISTIC", "TANH":
        draw(name, "int16")
    for name, dtype in ("ABS", "int32"), ("NEG", "int32"), ("LOGICAL_NOT", "bool"):
        draw(name, dtype)
    draw("HARD_SWISH", "int8")
    draw("DEQUANTIZE", "float16", "float32")
    for dtype in _FEATURES[1:]:
        draw("QUANTIZE", "float32", dtype)
        draw("DEQUANTIZE", dtype, "float32")
    for dtype, to in ("int8", "int16"), ("int16", "int8"):
        draw("QUANTIZE", dtype, to)
    for dtype, to in ("int32", "float32"), ("float32", "int32"), ("int32", "int64"):
        draw("CAST", dtype, to)


def _binary(layers: Layers) -> None:
    forms = [
        ([8], "same"),
        ([1, 5, 1, 4], "same"),
        ([1, 4, 8, 16], "same"),
        ([1, 5, 12, 6], "channels"),
        ([1, 4, 4, 24], "all"),
        ([1, 4, 6, 10], "pixels"),
    ]
    for names, dtypes in _BINARY.items():
        for name in names.split():
            for dtype in dtypes:
                for shape, other in forms:
                    op = layers.binary(name, dtype, shape=shape, other=other)
                    second = op.inputs[1]
                    assert second
                    if name in ("LESS", "EQUAL"):
                        op.inputs = [replace(second, shape=shape, data=None), second]
                        op.outputs = [Tensor(shape, "bool")]
                    if name == "PRELU" and dtype == "int16":
                        op.inputs = [op.inputs[0], layers.of(dtype).weights(second.shape, 16)]
                    if "DIV" in name or "MOD" in name:
                        zero = second.quantization.zero_points[0] if second.quantization else 0
                        divisors = layers.of(dtype).values(second.shape, dtype)
                        divisors[divisors == zero] = zero ^ 1
                        second.data = divisors
    for _ in range(3):
        for dtype in "float32", "int8":
            layers.binary("ADD", dtype)
            layers.binary("MUL", dtype)
    for dtype in "int8", "int16", "float32", "int64":
        for shape, other in forms:
            x = layers.tensor(dtype, shape)
            second = replace(x, shape=shape if other == "same" else shape[-1:])
            layers.add("SELECT_V2", [Tensor(shape, "bool"), x, second], replace(x))
    for dtype in "float32", "int8", "int32":
        for count in 2, 3, 5, 8:
            x = layers.tensor(dtype, [layers.spread(4, 60), count])
            layers.add("ADD_N", [replace(x) for _ in range(count)], replace(x))
            layers.add("CUMSUM", [x, constant(1, "int32")], replace(x), Options("Cumsum"))


def _movement(layers: Layers, dtype: str, channels: int) -> None:
    height, width = 2 * layers.spread(2, 8), 2 * layers.spread(1, 8)
    like = layers.tensor(dtype, [1, height, width, channels])

    def of(*shape: int) -> Tensor:
        return replace(like, shape=shape or like.shape)

    def move(name: str, parameters: list[Tensor], y: Tensor, table: str = "", **f: object) -> None:
        layers.add(name, [of(), *parameters], y, Options(table, **f) if table else None)

    more = layers.pick(0, 0, 4)
    margins = _ints([0, 0], [1, 1], [0, 0] if more else [1, 1], [0, more])
    padded = 1, height + 2, width + (0 if more else 2), channels + more
    move("PAD", [margins], of(*padded))
    move("PADV2", [margins, constant([3], dtype, like.quantization)], of(*padded))
    margins = _ints([0, 0], [1, 1], [1, 1], [0, 0])
    move("MIRROR_PAD", [margins], of(1, height + 2, width + 2, channels), "MirrorPad")
    move("TRANSPOSE", [_ints(0, 3, 1, 2)], of(1, channels, height, width))
    move("TRANSPOSE", [_ints(0, 2, 1, 3)], of(1, width, height, channels))
    inner = 1, height - 1, width, channels
    move("SLICE", [_ints(0, 1, 0, 0), _ints(*inner)], of(*inner))
    halves = [_ints(0, 0, 0, 0), _ints(*like.shape), _ints(1, 2, 2, 1)]
    move("STRIDED_SLICE", halves, of(1, height // 2, width // 2, channels), "StridedSlice")
    move("DYNAMIC_UPDATE_SLICE", [of(1, 2, width, channels), Tensor([4], "int32")], of())
    move("RESHAPE", [_ints(height, width * channels)], of(height, width * channels))
    layers.add("ZEROS_LIKE", [Tensor([height, channels])], Tensor([height, channels]))
    move("SHAPE", [], Tensor([4], "int32"), "Shape", out_type=2)
    move("GATHER", [_ints(1, 0, 1)], of(1, height, 3, channels), "Gather", axis=2)
    move("GATHER_ND", [_ints([0, 1], [0, 0])], of(2, width, channels))
    for name in "RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR":
        y = of(1, height + 3, width + 1, channels)
        move(name, [_ints(*y.shape[1:3])], y, name.title().replace("_", ""))

    blocks, phases = [_ints(2, 2), _ints([0, 0], [0, 0])], (4, height // 2, width // 2, channels)
    move("SPACE_TO_BATCH_ND", blocks, of(*phases))
    layers.add("BATCH_TO_SPACE_ND", [of(*phases), *blocks], of())
    # Drawn int32 inputs lie from 0 to 3.
    layers.add(
        "SLICE",
        [of(3 + height, 3 + channels), Tensor([2], "int32"), _ints(height, channels)],
        of(height, channels),
    )
    for axis in 1, 3:
        parts = [of() for _ in range(layers.between(2, 4))]
        shape = [len(parts) * n if i == axis else n for i, n in enumerate(like.shape)]
        if dtype == "uint8":
            parts[0] = layers.tensor(dtype, like.shape)
        layers.add("CONCATENATION", parts, of(*shape), Options("Concatenation", axis=axis))
        options = Options("Split", num_splits=len(parts))
        layers.add("SPLIT", [constant(axis, "int32"), of(*shape)], [of() for _ in parts], options)
    choices = [constant(value, dtype, like.quantization) for value in (1, 0)]
    inputs = [Tensor([height], "int32"), constant(channels, "int32"), *choices]
    layers.add("ONE_HOT", inputs, of(height, channels), Options("OneHot", axis=-1))


def _volumes(layers: Layers) -> None:
    for name in ("CONV_3D", "CONV_3D_TRANSPOSE") * 14:
        taps = layers.pick((3, 3, 3), (3, 3, 3), (1, 3, 3), (3, 1, 1), (2, 2, 2), (1, 1, 1))
        stride, padding = layers.pick(1, 1, 2), layers.pick("SAME", "VALID")
        narrow = [1, *(layers.between(1, 4) for _ in taps), layers.channels(12)]
        lost = [0 if padding == "SAME" else n - 1 for n in taps]
        extents = [n * stride + more for n, more in zip(narrow[1:4], lost, strict=True)]
        wide = [1, *extents, layers.channels(8)]
        cases = layers.of("float32")
        weights = cases.weights([*taps, wide[4], narrow[4]], 27)
        x, y = map(Tensor, (wide, narrow) if name == "CONV_3D" else (narrow, wide))
        inputs = [x, weights] if name == "CONV_3D" else [_ints(*wide), weights, x]
        strides = dict.fromkeys(("stride_d", "stride_h", "stride_w"), stride)
        options = Options("Conv3D", padding=padding, **strides)
        layers.add(name, [*inputs, cases.bias(y.shape[4], x, weights)], y, options)


def _rare_kernels(layers: Layers) -> None:
    for shape in [12], [1, 5, 1, 4], [1, 4, 12, 16]:
        for name in "GELU", "SQRT":
            layers.unary(name, "int16", shape=shape)
        for other in "same", "channels", "pixels":
            divisor = layers.binary("DIV", "int16", shape=shape, other=other).inputs[1]
            assert divisor
            divisor.data = layers.of("int16").values(divisor.shape, "int16") | 1
    for rank in 1, 2, 5:
        shapes = [Tensor([rank], "int32"), _ints(1)]
        layers.add("BROADCAST_ARGS", shapes, Tensor([rank], "int32"))


def draw(layers: Layers) -> None:
    layers.most_macs = 40_000
    _weighted(layers)
    _reductions(layers)
    _unary(layers)
    _binary(layers)
    for dtype in _FEATURES:
        for channels in 1, 4, 19:
            _movement(layers, dtype, channels)
    layers.most_macs = 12_000
    other_weights.draw(layers)
    _volumes(layers)
    _rare_kernels(layers)
