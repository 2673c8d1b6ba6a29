"""One or two typical forms of every operator that some plugin has, for any element type.

The samples are for planning: their weights are all ones.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from support.flatbuffer import pack, schema_class, unpack
from support.model import Model, Operator, Options, Quantization, Subgraph, Tensor, constant

Shape = Sequence[int]

_IMAGE = (1, 8, 8, 16)
_UNARY = """ABS CEIL COS ELU EXP FLOOR GELU HARD_SWISH LOG LOGICAL_NOT NEG RELU RELU6 RELU_0_TO_1
    RELU_N1_TO_1 ROUND RSQRT SIGN SIN SQRT SQUARE ZEROS_LIKE"""
_BINARY = """ADD DIV FLOOR_DIV FLOOR_MOD LOGICAL_AND LOGICAL_OR MAXIMUM MINIMUM MUL POW
    SQUARED_DIFFERENCE SUB"""
_COMPARISONS = "EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL NOT_EQUAL"
_REDUCTIONS = "MEAN REDUCE_ALL REDUCE_ANY REDUCE_MAX REDUCE_MIN REDUCE_PROD SUM"


def _ints(values: object) -> Tensor:
    return constant(np.asarray(values), "int32")


def _ones(tensor: Tensor) -> Tensor:
    return replace(tensor, data=np.ones(tensor.shape, tensor.type))


def _features(dtype: str, shape: Shape, span: float = 16, lowest: float = -0.5) -> Tensor:
    """If quantised, it starts at `lowest` x `span`."""
    if dtype not in ("int8", "uint8", "int16"):
        return Tensor(shape, dtype)
    limits = np.iinfo(dtype)
    steps = 2**limits.bits
    zero_point = min(int(limits.min - lowest * steps), int(limits.max))
    return Tensor(shape, dtype, Quantization((span / steps,), (zero_point,)))


class _Samples:
    def __init__(self, dtype: str) -> None:
        self.dtype = dtype
        self.graph = Subgraph()

    def of(self, *shape: int) -> Tensor:
        return _features(self.dtype, shape)

    def image(self) -> Tensor:
        return self.of(*_IMAGE)

    def add(
        self,
        name: str,
        inputs: Sequence[Tensor | None],
        outputs: Tensor | list[Tensor],
        table: str = "",
        **fields: object,
    ) -> None:
        results = outputs if isinstance(outputs, list) else [outputs]
        options = Options(table, **fields) if table else None
        self.graph.operators.append(Operator(name, inputs, results, options))
        given = (t for t in inputs if t and t.data is None and not t.variable)
        self.graph.inputs += [t for t in given if t.type != "resource"]
        self.graph.outputs += [t for t in results if t.type != "resource"]

    def weights(self, *shape: int) -> Tensor:
        return _ones(_features("int8" if self.dtype == "int16" else self.dtype, shape, 1))

    def bias(self, x: Tensor, weights: Tensor, count: int = 16) -> Tensor:
        if not x.quantization or not weights.quantization:
            return _ones(Tensor([count], self.dtype))
        product = Quantization((x.quantization.scales[0] * weights.quantization.scales[0],), (0,))
        return _ones(Tensor([count], "int64" if self.dtype == "int16" else "int32", product))

    def operands(self, x: Tensor, *shape: int) -> list[Tensor]:
        weights = self.weights(*shape)
        return [x, weights, self.bias(x, weights)]


def _elementwise(s: _Samples) -> None:
    for name in _UNARY.split():
        s.add(name, [s.image()], s.image())
    for other in _IMAGE, _IMAGE[-1:]:
        for name in _BINARY.split():
            table = name.title() if name in ("ADD", "DIV", "MUL", "SUB") else ""
            span = 1 if name == "DIV" else 16  # TFLM needs fine steps for small quotients
            s.add(name, [s.image(), s.of(*other)], _features(s.dtype, _IMAGE, span), table)
        for name in _COMPARISONS.split():
            s.add(name, [s.image(), s.of(*other)], Tensor(_IMAGE, "bool"))
    for name in "SELECT", "SELECT_V2":
        s.add(name, [Tensor(_IMAGE, "bool"), s.image(), s.image()], s.image())
    s.add("ADD_N", [s.image(), s.image()], s.image())
    s.add("LEAKY_RELU", [s.image()], s.image(), "LeakyRelu", alpha=0.25)
    s.add("PRELU", [s.image(), s.weights(1, 1, 16)], s.image())
    s.add("CAST", [s.image()], Tensor(_IMAGE, "int32" if s.dtype == "float32" else "float32"))
    s.add("DEQUANTIZE", [s.image()], Tensor(_IMAGE))
    source = _features("int16", _IMAGE).quantization if s.dtype == "int32" else None
    x = replace(s.image(), quantization=source) if source else s.image()
    s.add("QUANTIZE", [x], _features("int8", _IMAGE, 8))

    # The format prescribes these outputs' scales.
    signed = (2, -0.5)
    unsigned = signed if s.dtype == "int16" else (1, 0)
    s.add("TANH", [s.image()], _features(s.dtype, _IMAGE, *signed))
    s.add("LOGISTIC", [s.image()], _features(s.dtype, _IMAGE, *unsigned))
    s.add("SOFTMAX", [s.image()], _features(s.dtype, _IMAGE, *unsigned), "Softmax", beta=1.0)
    s.add("LOG_SOFTMAX", [s.image()], _features(s.dtype, _IMAGE, 16, -1))
    s.add("L2_NORMALIZATION", [s.image()], _features(s.dtype, _IMAGE, *signed), "L2Norm")


def _layers(s: _Samples) -> None:
    same = {"padding": "SAME", "stride_h": 1, "stride_w": 1}
    halving = {"padding": "SAME", "stride_h": 2, "stride_w": 2}
    for taps in 1, 3:
        s.add("CONV_2D", s.operands(s.image(), 16, taps, taps, 16), s.image(), "Conv2D", **same)
    for depth in 16, 8:
        operands = s.operands(s.of(1, 8, 8, depth), 1, 3, 3, 16)
        fields = {"depth_multiplier": 16 // depth, **same}
        s.add("DEPTHWISE_CONV_2D", operands, s.image(), "DepthwiseConv2D", **fields)
    x, weights, bias = s.operands(s.of(1, 4, 4, 16), 16, 2, 2, 16)
    operands = [_ints(_IMAGE), weights, x, bias]
    s.add("TRANSPOSE_CONV", operands, s.image(), "TransposeConv", **halving)
    strides = {"stride_d": 1, **same}
    x, weights, bias = s.operands(s.of(1, 2, 4, 4, 16), 2, 2, 2, 16, 16)
    s.add("CONV_3D", [x, weights, bias], replace(x), "Conv3D", **strides)
    operands = [_ints(x.shape), replace(weights), replace(x), replace(bias)]
    s.add("CONV_3D_TRANSPOSE", operands, replace(x), "Conv3D", **strides)
    s.add("FULLY_CONNECTED", s.operands(s.of(1, 32), 16, 32), s.of(1, 16), "FullyConnected")
    s.add("BATCH_MATMUL", [s.of(2, 4, 8), s.of(2, 4, 8)], s.of(2, 4, 4), "BatchMatMul", adj_y=True)
    for name in "AVERAGE_POOL_2D", "L2_POOL_2D", "MAX_POOL_2D":
        for n in 2, 8:
            window = {"filter_height": n, "filter_width": n, "stride_h": n, "stride_w": n}
            y = s.of(1, 8 // n, 8 // n, 16)
            s.add(name, [s.image()], y, "Pool2D", padding="VALID", **window)
    for name in _REDUCTIONS.split():
        s.add(name, [s.image(), _ints([1, 2])], s.of(1, 1, 1, 16), "Reducer", keep_dims=True)
        s.add(name, [s.image(), _ints([3])], s.of(1, 8, 8), "Reducer")
    for name in "ARG_MAX", "ARG_MIN":
        table = name.title().replace("_", "")
        s.add(name, [s.image(), _ints([3])], Tensor((1, 8, 8), "int32"), table, output_type=2)
    s.add("CUMSUM", [s.image(), _ints(3)], s.image(), "Cumsum")


def _recurrent(s: _Samples) -> None:
    wide = "int16" if s.of().quantization else s.dtype
    state, by_time = _features(wide, (1, 64)), _ones(_features(wide, (16, 4), 1))
    state.variable = True
    operands = [s.of(1, 8), s.weights(16, 8), by_time, s.bias(state, by_time), state]
    s.add("SVDF", operands, s.of(1, 16), "SVDF", rank=1, fused_activation_function="RELU")

    x, hidden, cell = s.of(1, 3, 16), s.of(1, 16), _features(wide, (1, 16))
    hidden.variable = cell.variable = True
    gates = [s.weights(16, 16) for _ in range(8)]
    biases = [s.bias(x, gate) for gate in gates[:4]]
    inputs = [x, *gates, *[None] * 3, *biases, None, None, hidden, cell, *[None] * 4]
    name, table = "UNIDIRECTIONAL_SEQUENCE_LSTM", "UnidirectionalSequenceLSTM"
    s.add(name, inputs, s.of(1, 3, 16), table, fused_activation_function="TANH")


def _movement(s: _Samples) -> None:
    def move(name: str, parameters: list[object], y: Tensor, table: str = "", **f: object) -> None:
        s.add(name, [s.image(), *map(_ints, parameters)], y, table, **f)

    margins, blocks = [[0, 0], [1, 1], [1, 1], [0, 0]], [_ints([2, 2]), _ints([[0, 0], [0, 0]])]
    move("BROADCAST_TO", [[2, 8, 8, 16]], s.of(2, 8, 8, 16))
    move("DEPTH_TO_SPACE", [], s.of(1, 16, 16, 4), "DepthToSpace", block_size=2)
    move("EXPAND_DIMS", [[0]], s.of(1, *_IMAGE))
    move("GATHER", [[2, 0]], s.of(1, 2, 8, 16), "Gather", axis=1)
    move("GATHER_ND", [[[0, 2]]], s.of(1, 8, 16))
    move("MIRROR_PAD", [margins], s.of(1, 10, 10, 16), "MirrorPad")
    move("PAD", [margins], s.of(1, 10, 10, 16))
    move("RESHAPE", [[64, 16]], s.of(64, 16))
    move("RESIZE_BILINEAR", [[16, 16]], s.of(1, 16, 16, 16), "ResizeBilinear")
    move("RESIZE_NEAREST_NEIGHBOR", [[16, 16]], s.of(1, 16, 16, 16), "ResizeNearestNeighbor")
    move("REVERSE_V2", [[1]], s.image())
    move("SHAPE", [], Tensor([4], "int32"), "Shape", out_type=2)
    move("SLICE", [[0, 1, 1, 0], [1, 2, 2, 16]], s.of(1, 2, 2, 16))
    move("SPACE_TO_DEPTH", [], s.of(1, 4, 4, 64), "SpaceToDepth", block_size=2)
    move("SQUEEZE", [], s.of(8, 8, 16), "Squeeze")
    move("STRIDED_SLICE", [[0] * 4, _IMAGE, [1, 2, 2, 1]], s.of(1, 4, 4, 16), "StridedSlice")
    move("TILE", [[1, 2, 1, 1]], s.of(1, 16, 8, 16))
    move("TRANSPOSE", [[0, 3, 1, 2]], s.of(1, 16, 8, 8))
    s.add("BATCH_TO_SPACE_ND", [s.of(4, 4, 4, 16), *blocks], s.image())
    s.add("BROADCAST_ARGS", [s.of(4), s.of(4)], s.of(4))
    s.add("CONCATENATION", [s.image(), s.image()], s.of(1, 8, 8, 32), "Concatenation", axis=3)
    s.add("DENSIFY", [replace(_ones(s.of(4)), name="sparse")], s.of(4))
    s.add("DYNAMIC_UPDATE_SLICE", [s.image(), s.of(1, 1, 8, 16), _ints([0] * 4)], s.image())
    s.add("EMBEDDING_LOOKUP", [Tensor([3], "int32"), _ones(s.of(8, 16))], s.of(3, 16))
    s.add("FILL", [_ints(_IMAGE), s.of()], s.image())
    choices = [_ones(s.of()), _ones(s.of())]
    s.add("ONE_HOT", [Tensor([3], "int32"), _ints(4), *choices], s.of(3, 4), "OneHot", axis=-1)
    s.add("PACK", [s.of(8), s.of(8)], s.of(2, 8), "Pack", values_count=2)
    s.add("PADV2", [s.image(), _ints(margins), _ones(s.of(1))], s.of(1, 10, 10, 16))
    s.add("SPACE_TO_BATCH_ND", [s.image(), *blocks], s.of(4, 4, 4, 16))
    s.add("SPLIT", [_ints(0), s.of(8)], [s.of(4), s.of(4)], "Split", num_splits=2)
    sizes = [_ints([3, 5]), _ints(0)]
    s.add("SPLIT_V", [s.of(8), *sizes], [s.of(3), s.of(5)], "SplitV", num_splits=2)
    s.add("UNPACK", [s.of(2, 8)], [s.of(8), s.of(8)], "Unpack", num=2)


def _irregular(s: _Samples) -> None:
    def plain(*shape: int) -> Tensor:
        return Tensor(shape, s.dtype)

    def indices(*shape: int) -> Tensor:
        return Tensor(shape, "int32")

    s.add("FAKE_QUANT", [s.image()], s.image(), "FakeQuant", min=-1.0, max=1.0, num_bits=8)
    table = "LocalResponseNormalization"
    s.add("LOCAL_RESPONSE_NORMALIZATION", [s.image()], s.image(), table, radius=2, bias=1.0)
    s.add("MATRIX_DIAG", [s.of(4)], s.of(4, 4))
    s.add("MATRIX_SET_DIAG", [s.of(4, 4), s.of(4)], s.of(4, 4))
    limits = [_ints(3), _ones(s.of()), _ones(s.of())]
    s.add("NON_MAX_SUPPRESSION_V4", [s.of(8, 4), s.of(8), *limits], [indices(3), indices()])
    inputs = [s.of(8, 4), s.of(8), *limits, _ones(s.of())]
    s.add("NON_MAX_SUPPRESSION_V5", inputs, [indices(3), s.of(3), indices()])
    s.add("RANGE", [plain(), plain(), plain()], plain(8))
    s.add("RANK", [s.image()], indices())
    s.add("REVERSE_SEQUENCE", [s.of(2, 8), indices(2)], s.of(2, 8), "ReverseSequence", seq_dim=1)
    s.add("SCATTER_ND", [indices(2, 1), s.of(2), _ints([8])], s.of(8))
    s.add("SEGMENT_SUM", [s.of(3, 4), _ints([0, 0, 1])], s.of(2, 4))
    s.add("SPARSE_TO_DENSE", [indices(2), _ints([8]), s.of(2), s.of()], s.of(8))
    s.add("TOPK_V2", [s.of(8), _ints(3)], [s.of(3), indices(3)])
    s.add("UNIQUE", [plain(8)], [plain(8), indices(8)], "Unique")
    s.add("WHERE", [s.of(8)], Tensor((8, 1), "int64"))


def _control(s: _Samples) -> list[Subgraph]:
    """Returns the bodies."""

    def body() -> Subgraph:
        x = s.of(8)
        return Subgraph([x], [x])

    handle = Tensor((), "resource")
    s.add("CALL_ONCE", [], [], "CallOnce", init_subgraph_index=1)
    s.add("VAR_HANDLE", [], handle, "VarHandle", container="", shared_name="v")
    s.add("ASSIGN_VARIABLE", [handle, s.of(8)], [])
    s.add("READ_VARIABLE", [handle], s.of(8))
    branches = {"then_subgraph_index": 2, "else_subgraph_index": 3}
    s.add("IF", [Tensor([1], "bool"), s.of(8)], s.of(8), "If", **branches)
    s.add("WHILE", [s.of(8)], s.of(8), "While", cond_subgraph_index=4, body_subgraph_index=5)
    never = Subgraph([s.of(8)], [constant([False], "bool")])
    return [Subgraph(), body(), body(), never, body()]


def _without_control(dtype: str) -> _Samples:
    samples = _Samples(dtype)
    for family in _elementwise, _layers, _recurrent, _movement, _irregular:
        family(samples)
    return samples


def sample_operators(dtype: str) -> list[Operator]:
    """Returns the samples that can each be a model alone."""
    return [op for op in _without_control(dtype).graph.operators if op.name != "DENSIFY"]


def circle_samples(dtype: str) -> Subgraph:
    """These operators exist in Circle only."""
    s = _Samples(dtype)
    factors = [_ones(s.of(16)), _ones(s.of(16))]
    s.add("INSTANCE_NORM", [s.image(), *factors], s.image(), "InstanceNorm", epsilon=0.001)
    matrix, clusters = [_ones(s.of(8)), _ones(Tensor((8, 1), "int32"))], _ints([[2, 4]])
    inputs = [s.of(32, 1), *matrix, None, clusters]
    s.add("BCQ_FULLY_CONNECTED", inputs, s.of(4, 1), "BCQFullyConnected", weights_hidden_size=32)
    inputs = [*matrix, Tensor([3], "int32"), clusters]
    s.add("BCQ_GATHER", inputs, s.of(3, 32), "BCQGather", input_hidden_size=32)
    return s.graph


def sample_model(dtype: str) -> bytes:
    """The samples are the first subgraph. `dtype` is that of each one's main operand."""
    samples = _without_control(dtype)
    bodies = _control(samples)
    model = unpack(Model([samples.graph, *bodies]).to_bytes())

    (sparse,) = (tensor for tensor in model.subgraphs[0].tensors if tensor.name == b"sparse")
    axis = schema_class("tflite", "DimensionMetadataT")()
    axis.denseSize = sparse.shape[0]
    sparse.sparsity = schema_class("tflite", "SparsityParametersT")()
    sparse.sparsity.traversalOrder, sparse.sparsity.dimMetadata = [0], [axis]
    return pack(model)
