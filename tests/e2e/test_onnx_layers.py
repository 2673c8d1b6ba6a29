"""ONNX's operators with windows or weights, against ONNX Runtime."""

import itertools
import random

import numpy as np
import pytest

from support import cli
from support.onnx_cases import Cases
from support.onnx_models import assert_agrees, floats, refusal_of
from support.onnx_quantised import assert_layers_agree, quantise

RANKS = pytest.mark.parametrize("rank", [1, 2, 3])


def draw(rng, rank, low, high):
    return [rng.randint(low, high) for _ in range(rank)]


@RANKS
def test_convolutions(rank):
    rng, cases = random.Random(rank), Cases()
    for groups, depth, filters in [(1, 3, 2), (1, 1, 3), (2, 2, 3), (3, 1, 1), (2, 1, 2)] * 4:
        window = {"strides": draw(rng, rank, 1, 3)}
        if rng.random() < 0.3:
            window["auto_pad"] = rng.choice(["SAME_UPPER", "SAME_LOWER", "VALID"])
        else:
            window |= {"pads": draw(rng, 2 * rank, 0, 3), "dilations": draw(rng, rank, 1, 2)}
        x = cases.input(rng.randint(1, 2), groups * depth, *draw(rng, rank, 5, 7))
        weights = cases.weights(groups * filters, depth, *draw(rng, rank, 1, 3))
        bias = rng.choice(["", cases.weights(groups * filters)])
        cases.add("Conv", x, weights, bias, group=groups, **window)
    cases.check()


@RANKS
def test_transposed_convolutions(rank):
    rng, cases = random.Random(rank), Cases()
    for groups, depth, filters in [(1, 3, 2), (1, 1, 3), (1, 2, 1), (2, 2, 3), (3, 1, 1)] * 6:
        strides, sizes = draw(rng, rank, 1, 3), draw(rng, rank, 3, 4)
        kernel = [stride + rng.randint(0, 2) for stride in strides]
        window = rng.choice(
            [
                {"auto_pad": rng.choice(["SAME_UPPER", "SAME_LOWER", "VALID"])},
                {
                    "output_shape": [
                        n * s - rng.randrange(s) for n, s in zip(sizes, strides, strict=True)
                    ]
                },
                {"pads": draw(rng, 2 * rank, 0, 1), "dilations": draw(rng, rank, 1, 2)},
                {
                    "pads": draw(rng, 2 * rank, 0, 1),
                    "output_padding": [rng.randrange(stride) for stride in strides],
                },
            ]
        )
        x = cases.input(rng.randint(1, 2), groups * depth, *sizes)
        weights, bias = (
            cases.weights(groups * depth, filters, *kernel),
            cases.weights(groups * filters),
        )
        y = cases.add("ConvTranspose", x, weights, bias, group=groups, strides=strides, **window)
        if rng.random() < 0.5:
            cases.add(
                "Relu", cases.add("BatchNormalization", y, *cases.statistics(groups * filters))
            )
    cases.check()


@RANKS
@pytest.mark.parametrize("kind", ["MaxPool", "AveragePool", "LpPool"])
def test_pools(kind, rank):
    rng, cases = random.Random(f"{kind}{rank}"), Cases()
    for _ in range(24 // rank):
        kernel = draw(rng, rank, 1, 3)
        window = {"kernel_shape": kernel, "strides": draw(rng, rank, 1, 3)}
        if rng.random() < 0.2:
            window["auto_pad"] = rng.choice(["SAME_UPPER", "SAME_LOWER", "VALID"])
            window["strides"] = [rng.randint(1, taps) for taps in kernel]
        else:
            window["pads"] = [rng.randrange(taps) for taps in kernel * 2]
            window["ceil_mode"] = rng.randint(0, 1)
            window["dilations"] = draw(rng, rank, 1, rng.choice([1, 1, 2]))
        if kind == "AveragePool":
            is_disputed = window.get("ceil_mode") and max(window["dilations"]) > 1
            window["count_include_pad"] = 0 if is_disputed else rng.randint(0, 1)
        if kind == "LpPool":
            window["p"] = rng.randint(1, 3)
        cases.add(kind, cases.input(rng.randint(1, 2), 2, *draw(rng, rank, 5, 8)), **window)
    cases.add(f"Global{kind}", cases.input(2, 3, *draw(rng, rank, 2, 4)))
    cases.check()


def test_the_padding_of_a_max_pool_never_wins():
    cases = Cases()
    for image in (-np.abs(floats(1, 2, 6, 6)), np.full((1, 2, 6, 6), -100, np.int8)):
        cases.add("MaxPool", cases.given(image), kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    cases.check()


@pytest.mark.parametrize("activations", ["int8", "uint8"])
@pytest.mark.parametrize("rank", [1, 2])
def test_the_rarer_windows_stay_in_integers(rank, activations, tmp_path):
    cases, twos, threes = Cases(), [2] * rank, [3] * rank
    y = cases.add("Conv", cases.input(1, 2, *[9] * rank), cases.weights(4, 1, *threes), group=2)
    spread = {"strides": twos, "pads": [1] * 2 * rank, "output_padding": [1] * rank}
    y = cases.add(
        "ConvTranspose", y, cases.weights(4, 3, *threes), dilations=twos, group=2, **spread
    )
    y = cases.add("MaxPool", y, kernel_shape=threes, strides=twos, pads=[1] * 2 * rank, ceil_mode=1)
    y = cases.add("ConvTranspose", y, cases.weights(6, 2, *threes), cases.weights(2), **spread)
    y = cases.add("MaxPool", y, kernel_shape=twos, dilations=twos)
    cases.add("AveragePool", y, kernel_shape=twos, dilations=threes)
    model = quantise(
        cases.model(), cases.inputs, tmp_path, activations=activations, per_channel=True
    )
    assert_layers_agree(model, cases.inputs, tmp_path)
    operators = [step["operator"] for step in cli.plan(model, "mcu")["steps"]]
    assert operators.count("DEQUANTIZE") == 1


COORDINATES = [
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
]


def add_resizes(cases, **attributes):
    x = cases.input(1, 2, 4, 6)
    for scales in ([2, 2], [1.7, 0.6], [3, 0.5]):
        cases.add("Resize", x, "", cases.constant([1, 1, *scales], "f"), **attributes)
    for sizes in ([7, 9], [1, 14], [3, 4]):
        cases.add("Resize", x, "", "", cases.constant([1, 2, *sizes]), **attributes)


@pytest.mark.parametrize("coordinates", COORDINATES)
def test_resizes(coordinates):
    cases = Cases()
    for rounding in ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil"):
        add_resizes(cases, coordinate_transformation_mode=coordinates, nearest_mode=rounding)
    for mode in ("linear", "cubic"):
        add_resizes(cases, coordinate_transformation_mode=coordinates, mode=mode)
    cases.check()


def test_a_linear_resize_of_bytes_is_within_one_step():
    cases = Cases()
    for dtype, coordinates in itertools.product(["i1", "u1"], ["half_pixel", "align_corners"]):
        x = cases.given(np.random.default_rng(0).integers(0, 256, (1, 2, 4, 5)).astype(dtype))
        how = {"mode": "linear", "coordinate_transformation_mode": coordinates}
        cases.add("Resize", x, "", cases.constant([1, 1, 2, 2], "f"), **how)
    assert_agrees(cases.model(), cases.inputs, steps=1)


def test_resizes_along_other_axes():
    cases = Cases()
    for mode in ("nearest", "linear"):
        for shape, scales in [
            ((1, 3, 5), (1, 1, 2)),
            ((1, 3, 4, 2), (1, 2, 2, 1)),
            ((1, 2, 2, 3, 2), (1, 1, 2, 2, 1.5)),
        ]:
            cases.add("Resize", cases.input(*shape), "", cases.constant(scales, "f"), mode=mode)
    cases.check()


@pytest.mark.parametrize(("kind", "opset"), [("Upsample", 9), ("Resize", 10)])
def test_resizes_before_they_had_coordinate_modes(kind, opset):
    cases = Cases(opset)
    all_scales = [(2, 2), (1.5, 3)] + ([(0.6, 0.8)] if kind == "Resize" else [])
    for mode, scales in itertools.product(["nearest", "linear"], all_scales):
        cases.add(kind, cases.input(1, 2, 5, 4), cases.constant([1, 1, *scales], "f"), mode=mode)
    cases.check()


@pytest.mark.parametrize(
    ("mode", "coordinates", "operator"),
    [
        ("nearest", "asymmetric", "RESIZE_NEAREST_NEIGHBOR"),
        ("linear", "half_pixel", "RESIZE_BILINEAR"),
        ("linear", "align_corners", "RESIZE_BILINEAR"),
    ],
)
def test_the_resizes_of_pytorch_are_one_operator(mode, coordinates, operator):
    cases = Cases()
    how = {"mode": mode, "coordinate_transformation_mode": coordinates, "nearest_mode": "floor"}
    cases.add("Resize", cases.input(1, 2, 5, 4), "", cases.constant([1, 1, 2, 2], "f"), **how)
    assert cases.operators() == [operator]


def test_what_follows_a_layer_is_folded_into_it():
    cases = Cases()
    y = cases.add("Conv", cases.input(1, 3, 5, 4), cases.weights(4, 3, 2, 2))
    y = cases.add("Sub", cases.add("Mul", cases.weights(4, 1, 1), y), cases.weights(1, 4, 1, 1))
    y = cases.add("Relu", cases.add("BatchNormalization", y, *cases.statistics(4), epsilon=0.1))
    y = cases.add("Gemm", cases.add("Flatten", y), cases.weights(5, 48), cases.weights(5), transB=1)
    y = cases.add("BatchNormalization", y, *cases.statistics(5))
    y = cases.add("Add", cases.add("MatMul", y, cases.weights(5, 2)), cases.weights(2))
    cases.add("Div", y, cases.constant(3, "f"))
    cases.check()
    assert cases.operators() == ["CONV_2D", "FULLY_CONNECTED", "FULLY_CONNECTED"]


def test_what_differs_within_a_channel_is_not_folded():
    cases = Cases()
    x = cases.input(1, 3, 3, 3)
    for shape in ((3,), (3, 1), (3, 1, 1, 1), (1, 3, 1, 1, 1)):
        cases.add("Mul", cases.add("Conv", x, cases.weights(3, 3, 1, 1)), cases.weights(*shape))
    cases.add("Sub", cases.weights(3, 1, 1), cases.add("Conv", x, cases.weights(3, 3, 1, 1)))
    y = cases.add("MatMul", cases.input(1, 3, 3), cases.weights(3, 3))
    cases.add("BatchNormalization", y, *cases.statistics(3))
    cases.check()


@pytest.mark.parametrize("is_channels_last", [False, True])
def test_normalisations(is_channels_last):
    cases = Cases(23)
    x = cases.input(2, 6, 4, 3)
    if is_channels_last:
        x = cases.add("Conv", x, cases.weights(6, 6, 1, 1))
    cases.add("BatchNormalization", x, *cases.statistics(6))
    cases.add("InstanceNormalization", x, cases.weights(6), cases.weights(6), epsilon=0.01)
    cases.add("GroupNormalization", x, cases.weights(6), cases.weights(6), num_groups=2)
    cases.add("LayerNormalization", x, cases.weights(3), cases.weights(3), results=3)
    cases.add("LayerNormalization", x, cases.weights(6, 4, 3), axis=1)
    cases.add("RMSNormalization", x, cases.weights(4, 3), axis=-2)
    cases.add("MeanVarianceNormalization", x)
    cases.add("LpNormalization", x, axis=1)
    cases.add("LpNormalization", x, p=1)
    cases.add("LpNormalization", cases.given(np.array([[0, 0], [3e-9, 4e-9]], "f")))
    cases.add("LRN", x, size=3, alpha=0.5, beta=0.6, bias=2.0)
    cases.check()


def test_the_group_norm_of_pytorch_needs_no_copy():
    cases = Cases(13)
    y = cases.add("Conv", cases.input(1, 3, 5, 4), cases.weights(6, 3, 1, 1))
    groups = cases.add("Reshape", y, cases.constant([0, 2, -1]))
    groups = cases.add("InstanceNormalization", groups, cases.weights(2), cases.weights(2))
    y = cases.add(
        "Mul", cases.add("Reshape", groups, cases.add("Shape", y)), cases.weights(6, 1, 1)
    )
    cases.add("Conv", y, cases.weights(2, 6, 1, 1))
    cases.check()
    assert "TRANSPOSE" not in cases.operators()


def test_matrix_products():
    cases = Cases()
    shapes = [((4,), (4,)), ((4,), (2, 4, 3)), ((2, 3, 4), (4,)), ((2, 1, 3, 4), (3, 4, 2))]
    for (left, right), make in itertools.product(shapes, [cases.input, cases.weights]):
        cases.add("MatMul", cases.input(*left), make(*right))
    turned = cases.add("Transpose", cases.input(2, 3, 4), perm=[1, 0, 2])
    cases.add("MatMul", turned, cases.weights(4, 5))
    cases.add("MatMul", cases.weights(5, 2), turned)
    for addend, make in itertools.product([(), (3,), (2, 1), (2, 3)], [cases.input, cases.weights]):
        operands = cases.input(4, 2), make(3, 4), cases.constant(np.asarray(floats(*addend)))
        cases.add("Gemm", *operands, transA=1, transB=1, alpha=0.5, beta=2.0)
    cases.check()


def test_a_gemm_of_opset_29_takes_any_rank():
    cases = Cases(29)
    for shape, make in itertools.product([(4,), (2, 4, 3)], [cases.input, cases.weights]):
        cases.add("Gemm", cases.input(*shape), make(4, 5), cases.weights(5), transA=1)
    cases.check_by_reference()


def test_einsums():
    extents = dict(zip("bhijkd", (2, 3, 4, 5, 2, 3), strict=True))
    cases = Cases()
    for equation in [
        "ij->ji", "bij->b", "ji", "ij,jk", "i,i", "i,j->ji", "bij, bjk -> bik", "bihd,bjhd->bhij",
        "bhij,bjhd->bihd", "ij,ij->i", "ij,kd->i", "ij,jk,kd->di",
    ]:  # fmt: skip
        terms = equation.replace(" ", "").split("->")[0].split(",")
        cases.add("Einsum", *(cases.input(*map(extents.get, t)) for t in terms), equation=equation)
    cases.add("Einsum", cases.input(2, 1, 3, 4), cases.input(2, 5, 4, 2), equation="...ij,...jk")
    cases.add("Einsum", cases.input(2, 3, 4), cases.weights(5, 4), equation="...d,kd->...k")
    cases.check()


@pytest.mark.parametrize(
    ("kind", "operands", "attributes", "reason"),
    [
        ("MaxPool", [], {"kernel_shape": [2, 2], "results": 2}, "output 1"),
        ("MaxPool", [], {"kernel_shape": [2, 2], "pads": [2] * 4}, "only padding"),
        (
            "AveragePool",
            [],
            {
                "kernel_shape": [2, 2],
                "strides": [2, 2],
                "dilations": [2, 2],
                "ceil_mode": 1,
                "count_include_pad": 1,
            },
            "count_include_pad",
        ),
        ("LRN", [], {"size": 2}, "size = 2"),
        ("Einsum", [], {"equation": "bcii->bci"}, "diagonal"),
        ("BatchNormalization", [(2,)] * 4, {"training_mode": 1}, "training_mode = 1"),
        ("ConvTranspose", [(2, 1, 1, 1)], {"output_shape": [9, 9]}, "negative pads"),
        (
            "Resize",
            [(8,), (0,)],
            {"coordinate_transformation_mode": "tf_crop_and_resize"},
            "tf_crop_and_resize",
        ),
    ],
)
def test_the_rest_is_refused_by_name(kind, operands, attributes, reason):
    cases = Cases()
    cases.add(kind, cases.input(1, 2, 4, 4), *(cases.weights(*s) for s in operands), **attributes)
    message = refusal_of(cases.model())
    assert kind in message
    assert reason in message


@pytest.mark.parametrize(
    ("kind", "operands", "attributes", "cause"),
    [
        ("Conv", [(3, 1, 1, 1)], {"group": 2}, "do not suit"),
        ("Conv", [(2, 2, 1, 1)], {"strides": [0, 1]}, "strides include 0"),
        ("ConvTranspose", [(2, 1, 1, 1)], {"pads": [2] * 4}, "no result"),
        ("AveragePool", [], {"kernel_shape": [5, 5]}, "smaller than its window"),
        ("InstanceNormalization", [(3,), (2,)], {}, "must hold 2 values"),
        ("Einsum", [], {"equation": "abcd->e"}, "malformed"),
    ],
)
def test_a_wrong_layer_is_named_with_the_cause(kind, operands, attributes, cause):
    cases = Cases()
    cases.add(kind, cases.input(1, 2, 4, 4), *(cases.weights(*s) for s in operands), **attributes)
    message = refusal_of(cases.model(), cli.BAD_INPUT)
    assert kind in message
    assert cause in message
