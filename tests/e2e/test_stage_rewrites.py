"""The verifier sees only the rewritten model, so LiteRT judges the rewrites that make stages."""

import numpy as np
import pytest

from support import cli, litert
from support.float_math import Window
from support.inputs import inputs_of
from support.local_network import LocalNetwork
from support.model import Model, Options, Subgraph, Tensor, constant
from support.run import run_model


def checked_plan(graph, folder):
    """The plan, once it has given LiteRT's results."""
    model = Model([graph]).save(folder / "model.tflite")
    inputs = inputs_of(model)
    (expected,) = litert.run(model, inputs)
    (found,) = run_model(model, inputs, "mcu", "--check")
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4 * np.abs(expected).max())
    return cli.plan(model, "mcu")


def as_row(net, x):
    return net.reshape(x, (1, 1, *x.shape[1:]))


# Each takes a sequence of 1 x 40 x 4.
OVER_TIME = {
    "backwards": lambda net, x: net.strided_slice(x, [(-3, None, -2), (None, None, -1)]),
    "mirrored": lambda net, x: net.mirror_pad(x, [(0, 0), (3, 1), (1, 2)], repeats_edge=False),
    "joined": lambda net, x: net.concat([x, net.slice(x, (0, 5, 0), (1, 3, 4)), x], 1),
    "broadcast": lambda net, x: net.binary("SUB", net.mean(x, [2]), x, "NONE"),
    "largest": lambda net, x: net.arg_max(x, -2),
    "resized": lambda net, x: net.resize(as_row(net, x), (1, 77), True, half_pixel_centers=True),
    "pooled": lambda net, x: net.pool(
        as_row(net, x), "AVERAGE", (3, 4), Window((2, 3), padding="SAME")
    ),
    "transposed": lambda net, x: net.upconv(
        as_row(net, x), 2, (1, 5), Window((1, 2), padding="SAME")
    ),
}


@pytest.mark.parametrize("name", OVER_TIME)
def test_an_operator_keeps_its_results_when_time_becomes_the_rows(name, tmp_path):
    net = LocalNetwork("float32")
    x = net.input(net.numbers.uniform(-1, 1, (2, 40, 1)))
    for channels in 64, 64, 4:
        x = net.conv1d(x, channels, 4, Window(padding="SAME"))
    net.output(OVER_TIME[name](net, x))
    assert checked_plan(net.graph, tmp_path)["planned_for"]["time_as_rows"]


@pytest.mark.parametrize(
    ("batch", "margins", "crops", "is_restored"),
    [
        (1, [(2, 3), (3, 5)], [(0, 1), (0, 2)], True),
        (2, [(2, 3), (3, 5)], [(1, 1), (2, 2)], True),
        (2, [(0, 1), (1, 1)], [(1, 0), (0, 0)], False),  # It crops more than it pads.
    ],
)
def test_the_phases_of_an_image_become_a_dilation(batch, margins, crops, is_restored, tmp_path):
    image, blocks = Tensor((batch, 9, 10, 2)), constant([2, 3], "int32")
    graph = Subgraph([image])
    rows, columns = (9 + sum(margins[0])) // 2, (10 + sum(margins[1])) // 3
    phases = Tensor((6 * batch, rows, columns, 2))
    graph.add("SPACE_TO_BATCH_ND", [image, blocks, constant(margins, "int32")], phases)
    numbers = np.random.default_rng(0)
    weights = [constant(numbers.normal(size=shape), "float32") for shape in ((4, 3, 2, 2), 4)]
    made = Tensor((6 * batch, rows - 2, columns - 1, 4))
    options = Options("Conv2D", padding="VALID", stride_h=1, stride_w=1)
    graph.add("CONV_2D", [phases, *weights], made, options)
    result = Tensor((batch, (rows - 2) * 2 - sum(crops[0]), (columns - 1) * 3 - sum(crops[1]), 4))
    graph.outputs = [
        graph.add("BATCH_TO_SPACE_ND", [made, blocks, constant(crops, "int32")], result)
    ]
    steps = [step["operator"] for step in checked_plan(graph, tmp_path)["steps"]]
    assert ("SPACE_TO_BATCH_ND" not in steps) == is_restored


def test_an_activation_is_split_by_channels_with_its_block(tmp_path):
    net = LocalNetwork("float32")
    wide = net.conv2d(net.input(net.numbers.uniform(-1, 1, (2, 6, 6, 8))), 90, after="NONE")
    net.output(net.conv2d(net.depthwise2d(net.logistic(wide), 5, 2), 8, after="NONE"))
    steps = [step["operator"] for step in checked_plan(net.graph, tmp_path)["steps"]]
    assert steps.count("LOGISTIC") == steps.count("DEPTHWISE_CONV_2D") > 1
