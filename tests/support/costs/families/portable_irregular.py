"""Layers for the portable kernels that search, scatter, count or decode."""

from dataclasses import replace

import numpy as np

from support.coded_weights import binary_coded, by_huffman, by_lookup, by_pruning, decoding
from support.costs.layers import Layers
from support.model import Options, Tensor, constant

CORES = ("cortex-m0plus", "cortex-m3", "cortex-m4", "cortex-m55", "rv32imc")
GOALS = ("size",)


def _ints(values: object) -> Tensor:
    return constant(np.asarray(values), "int32")


def _noise(layers: Layers, dtype: str, *shape: int) -> Tensor:
    """A made-up input has long stretches of one level, which these kernels would find easy."""
    return constant(layers.rng.uniform(-100, 100, shape), dtype)


def _searches(layers: Layers, dtype: str) -> None:
    rows, size = layers.spread(1, 4), layers.spread(8, 200)
    k = layers.spread(1, min(size, 30))
    outputs = [Tensor([rows, k], dtype), Tensor([rows, k], "int32")]
    layers.add("TOPK_V2", [_noise(layers, dtype, rows, size), _ints(k)], outputs)
    shape = [layers.spread(2, 9) for _ in range(layers.between(1, 3))]
    condition = constant(layers.rng.integers(0, 2, shape), dtype)
    layers.add("WHERE", [condition], Tensor([1, len(shape)], "int64"))
    outputs = [Tensor([size], dtype), Tensor([size], "int32")]
    layers.add("UNIQUE", [_noise(layers, dtype, size)], outputs, Options("Unique"))


def _scatters(layers: Layers, dtype: str) -> None:
    count, run = layers.spread(2, 40), layers.spread(1, 20)
    shape = [layers.between(2, 8) for _ in range(layers.between(1, 2))]
    places = _ints(np.stack([layers.rng.integers(0, n, count) for n in shape], axis=-1))
    updates = _noise(layers, dtype, count, run)
    layers.add("SCATTER_ND", [places, updates, _ints([*shape, run])], Tensor([*shape, run], dtype))
    inputs = [places, _ints(shape), Tensor([count], dtype), Tensor([], dtype)]
    layers.add("SPARSE_TO_DENSE", inputs, Tensor(shape, dtype))
    if dtype != "int8":
        segments = np.arange(count) // layers.between(1, 4)
        layers.add("SEGMENT_SUM", [updates, _ints(segments)], Tensor([1, run], dtype))
        bounds = [constant(value, dtype) for value in (0, count * run, 1)]
        layers.add("RANGE", bounds, Tensor([count * run], dtype))
    layers.add("MATRIX_DIAG", [Tensor([2, run], dtype)], Tensor([2, run, run], dtype))
    x = Tensor([count, shape[0], run], dtype)
    lengths = _ints(layers.rng.integers(0, shape[0] + 1, count))
    layers.add("REVERSE_SEQUENCE", [x, lengths], replace(x), Options("ReverseSequence", seq_dim=1))


def _counts(layers: Layers, dtype: str) -> None:
    """The host adds the operators that take a count and fill the room."""
    x = Tensor([layers.spread(1, 12), layers.spread(4, 40)], dtype)
    count = _ints([x.shape[1] // 2])
    inputs = [x, constant([0], dtype), count, None]
    layers.add(
        "FILL_ROOM", [replace(x, shape=x.shape[::-1]), *inputs[1:]], Tensor(x.shape[::-1], dtype)
    )
    if dtype == "int32":
        indices = _ints(np.zeros(x.shape))
        layers.add("FILL_ROOM", [indices, inputs[1], None, count], replace(x))
        layers.add("TAKE_COUNT", [_ints([0])], Tensor([1], "int32"))


def _floats(layers: Layers) -> None:
    x = Tensor([1, layers.spread(1, 6), layers.spread(2, 6), layers.spread(2, 16)])
    layers.add("FAKE_QUANT", [x], replace(x), Options("FakeQuant", min=-1.0, max=1.0, num_bits=8))
    fields = {"radius": layers.between(0, 5), "bias": 1.0, "alpha": 0.1, "beta": 0.75}
    options = Options("LocalResponseNormalization", **fields)
    layers.add("LOCAL_RESPONSE_NORMALIZATION", [x], replace(x), options)
    inputs = [_noise(layers, "float32", *shape) for shape in (x.shape, x.shape[3:], x.shape[3:])]
    layers.add("INSTANCE_NORM", inputs, replace(x), Options("InstanceNorm", epsilon=0.001))

    count, wanted = layers.spread(20, 200), layers.spread(2, 16)
    corners = layers.rng.uniform(0, 1, (count, 2))
    boxes = constant(np.hstack([corners, corners + 0.1]), "float32")
    scores = constant(layers.rng.uniform(0, 1, count), "float32")
    inputs = [boxes, scores, _ints(wanted), constant(0.5, "float32"), constant(0.5, "float32")]
    for sigma in 0, 0.5:
        outputs = [Tensor([wanted], "int32"), Tensor([wanted]), Tensor([], "int32")]
        layers.add("NON_MAX_SUPPRESSION_V5", [*inputs, constant(sigma, "float32")], outputs)

    columns, batch = layers.spread(4, 64), layers.between(1, 3)
    clusters = [(layers.between(1, 4), layers.spread(1, 12)) for _ in range(2)]
    (scales, signs, listed), matrix = binary_coded(layers.rng, clusters, columns)
    inputs = [_noise(layers, "float32", columns, batch), scales, signs]
    options = Options("BCQFullyConnected", weights_hidden_size=columns)
    layers.add("BCQ_FULLY_CONNECTED", [*inputs, None, listed], Tensor([1, 1]), options)
    for axis in 0, 1:
        indices = _ints(layers.rng.integers(0, matrix.shape[axis], layers.spread(2, 9)))
        options = Options("BCQGather", input_hidden_size=columns, axis=axis)
        layers.add("BCQ_GATHER", [scales, signs, indices, listed], Tensor([1, 1]), options)


def _decodings(layers: Layers, dtype: str) -> None:
    shape, bits = [layers.spread(2, 30), layers.spread(8, 60)], layers.between(1, 6)
    values = layers.rng.integers(0, 2**bits, shape).astype(dtype)
    axis = layers.pick(None, 0, 1)
    y = Tensor(shape, dtype)
    pruned = values * (layers.rng.random(shape) < layers.rng.random())
    pairs = [(by_lookup(values, bits, axis), y), (by_pruning(pruned), replace(y))]
    if dtype == "int8":
        pairs.append((by_huffman(values, layers.between(3, 7), layers.pick(2, 4)), replace(y)))
    layers.operators += [decoding(pair) for pair in pairs]
    layers.operators.append(decoding(*((encoded, replace(y)) for encoded, _ in pairs)))


def draw(layers: Layers) -> None:
    for _ in range(3):
        for dtype in "float32", "int8", "int32":
            _searches(layers, dtype)
            _scatters(layers, dtype)
            _counts(layers, dtype)
        for dtype in "int8", "int8", "int32":
            _decodings(layers, dtype)
        for _ in range(2):
            _floats(layers)
