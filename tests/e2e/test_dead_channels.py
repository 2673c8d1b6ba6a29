"""Channels that are constant, or that nothing reads, go. The results stay TFLM's and LiteRT's."""

from dataclasses import replace

import numpy as np
import pytest

from support import cli, corpus, litert, tflm
from support.float_math import Window
from support.inputs import inputs_of
from support.model import Model, Options, Quantization, Subgraph, Tensor, constant
from support.network import Network
from support.run import run_model

SAME, VALID = Window(padding="SAME"), Window(padding="VALID")


class Builder:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.network = Network("int8")
        self.input = self.network.input(self.random.normal(size=(4, 6, 5, 3)))

    def parameters(self, shape, constant=(), unread=()):
        """A constant channel has no weights. Its bias is negative where its index is odd."""
        weights, bias = self.random.normal(size=shape), self.random.normal(size=shape[0])
        weights[..., list(unread)] = 0
        weights[~weights.any(axis=tuple(range(1, len(shape)))), ..., 0] = 1
        for channel in constant:
            weights[channel] = 0
            weights[channel].flat[0] = 1e-4
            bias[channel] = (-1) ** channel * self.random.uniform(0.5, 1)
        return weights, bias

    def conv(self, x, channels, taps=1, window=VALID, activation="RELU", **dead):
        parameters = self.parameters((channels, taps, taps, x.shape[3]), **dead)
        return self.network.conv(x, *parameters, window, activation)

    def depthwise(self, x, window):
        weights = self.random.normal(size=(1, 3, 3, x.shape[3]))
        return self.network.depthwise(
            x, weights, self.random.normal(size=x.shape[3]), window, "NONE"
        )

    def dense(self, x, units, **dead):
        parameters = self.parameters((units, int(np.prod(x.shape))), **dead)
        return self.network.dense(x, *parameters, "NONE")

    def save(self, outputs, folder):
        for output in outputs:
            self.network.output(output)
        return Model([self.network.graph]).save(folder / "model.tflite")


def removed(model, profile="mcu", reference=None):
    """How many channels go, after checking the results."""
    for seed in (1, 2):
        inputs = inputs_of(model, seed)
        expected = reference(model, inputs) if reference else tflm.run(model, [inputs]).outputs[0]
        for ours, theirs in zip(
            run_model(model, inputs, profile, "--check"), expected, strict=True
        ):
            np.testing.assert_array_equal(ours, theirs)
    changes = cli.plan(model, profile)["rewrites"]
    return sum(change["count"] for change in changes if change["what"] == "dead channels removed")


def test_a_select_by_rows_keeps_its_channels(tmp_path):
    """Without the three unread channels, as many would be left as there are rows."""
    b = Builder(1)
    x = b.network.reshape(b.conv(b.input, 33), (30, 33))
    zeros = replace(constant(np.zeros((30, 33)), "int8"), quantization=x.tensor.quantization)
    picked = replace(x, tensor=replace(x.tensor, name="picked"))
    condition = constant(np.arange(30) % 2 == 0, "bool")
    b.network.graph.add("SELECT", [condition, x.tensor, zeros], picked.tensor)
    y = b.conv(b.network.reshape(picked, (1, 6, 5, 33)), 2, unread=[0, 1, 4])
    assert removed(b.save([y], tmp_path), reference=litert.run) == 0


def test_constant_channels_move_into_the_next_bias(tmp_path):
    b = Builder(1)
    model = b.save([b.conv(b.conv(b.input, 7, constant=[0, 1, 4]), 2)], tmp_path)
    assert removed(model) == 3
    assert cli.plan(model, "mcu")["macs"] == 30 * (3 * 4 + 4 * 2)


def test_padding_makes_a_constant_channel_vary_unless_it_is_zero(tmp_path):
    b = Builder(2)
    x = b.conv(b.input, 7, constant=[0, 1, 3, 4])
    assert removed(b.save([b.conv(x, 2, 3, SAME)], tmp_path)) == 2


@pytest.mark.parametrize(("window", "count"), [(VALID, 3), (SAME, 1)])
def test_a_constant_passes_through_a_depthwise_filter(window, count, tmp_path):
    b = Builder(3)
    x = b.depthwise(b.conv(b.input, 7, constant=[0, 1, 2]), window)
    assert removed(b.save([b.conv(x, 2)], tmp_path)) == count


def test_what_only_an_unread_channel_reads_goes_too(tmp_path):
    b = Builder(4)
    x = b.conv(b.input, 5)
    weights, bias = b.parameters((3, 1, 1, 5))
    weights[:2, ..., :3] = 0
    x = b.network.conv(x, weights, bias, VALID, "NONE")
    assert removed(b.save([b.conv(x, 2, unread=[2])], tmp_path)) == 1 + 3


def test_whole_words_of_channels_stay_whole(tmp_path):
    b = Builder(5)
    x = b.conv(b.input, 12, constant=range(2, 9))
    assert removed(b.save([b.conv(x, 2)], tmp_path)) == 4


def test_an_output_keeps_its_channels(tmp_path):
    b = Builder(6)
    x = b.conv(b.input, 7, constant=[0, 1])
    assert removed(b.save([b.conv(x, 2), b.depthwise(x, SAME)], tmp_path)) == 0


def test_a_sum_loses_a_channel_only_where_both_terms_are_constant(tmp_path):
    b = Builder(7)
    terms = b.conv(b.input, 7, constant=[0, 1, 2]), b.conv(b.input, 7, constant=[1, 2, 3])
    x = b.network.mean(b.network.binary("ADD", *terms, "NONE"), [1, 2], keep_dims=False)
    assert removed(b.save([b.dense(x, 3)], tmp_path)) == 2


def test_uint8_weights_are_zero_at_their_zero_point(tmp_path):
    b = Builder(8)
    model = b.save([b.conv(b.conv(b.input, 7), 2, unread=[1, 5])], tmp_path)
    for tensor in b.network.graph.tensors():
        q = tensor.quantization
        shift = 128 if tensor.type == "int8" else 0
        tensor.quantization = Quantization(q.scales[:1], (q.zero_points[0] + shift,))
        if shift:
            tensor.type = "uint8"
            if tensor.data is not None:
                tensor.data = (tensor.data.astype(int) + shift).astype("uint8")
    Model([b.network.graph]).save(model)
    assert removed(model, reference=litert.run) == 2


def test_a_dense_layer_keeps_the_rounding_of_several_scales(tmp_path):
    def scaled(*scales):
        return Quantization(scales, (0,) * len(scales))

    # At this sum, the factor of a single scale gives 51 and that of several gives 52.
    x = Tensor((1, 1), "int8", scaled(0.016369617))
    weights = constant([[1], [0], [0]], "int8", scaled(*[0.0012697867] * 3))
    bias = constant([257915, 0, 0], "int32", scaled(*[0.016369617 * 0.0012697867] * 3))
    y, z = (Tensor((1, units), "int8", scaled(0.10409735)) for units in (3, 1))
    graph = Subgraph([x], [z])
    graph.add("FULLY_CONNECTED", [x, weights, bias], y, Options("FullyConnected"))
    ones = constant([[1, 1, 1]], "int8", scaled(1.0))
    graph.add("FULLY_CONNECTED", [y, ones, None], z, Options("FullyConnected"))
    model = Model([graph]).save(tmp_path / "model.tflite")
    assert removed(model) == 1
    assert run_model(model, [np.zeros((1, 1), "int8")], "mcu")[0].item() == 52


def random_model(seed, folder):
    b = Builder(seed)
    random, network = b.random, b.network

    def some(count):
        return np.flatnonzero(random.random(count) < random.choice([0, 0.5, 0.9]))

    def conv(x, channels):
        taps, window = [(1, VALID), (3, SAME), (2, VALID)][random.integers(2 + (x.shape[2] > 3))]
        activation = random.choice(["NONE", "RELU", "RELU6"])
        dead = {"constant": some(channels), "unread": some(x.shape[3])}
        return b.conv(x, channels, taps, window, activation, **dead)

    x = conv(b.input, 9)
    for _ in range(6):
        channels = x.shape[3]
        match random.integers(8):
            case 0:
                x = b.depthwise(x, VALID if x.shape[2] > 3 else SAME)
            case 1:
                x = network.pool(x, random.choice(["MAX", "AVERAGE"]), (2, 2), SAME)
            case 2:
                vector = network.constant(random.normal(size=(1, 1, 1, channels)))
                x = network.binary(random.choice(["ADD", "MUL"]), x, vector, "NONE")
            case 3:
                branch = b.conv(conv(x, 5), channels, constant=some(channels))
                x = network.binary("ADD", x, branch, "RELU") if branch.shape == x.shape else branch
            case 4:
                x = network.pad(x, [(0, 0), (1, 0), (0, 2), (0, 0)])
            case 5:
                x = network.reshape(x, (1, x.shape[2], x.shape[1], channels))
                x = network.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)])
            case _:
                x = conv(x, int(random.integers(2, 13)))
    return b.save([b.dense(b.dense(x, 6, constant=some(6)), 3)], folder)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:invalid value")  # Some biases overflow, as in real models.
def test_random_networks_keep_their_results(tmp_path):
    counts = [removed(random_model(seed, tmp_path)) for seed in range(40)]
    assert sum(count > 0 for count in counts) > 30


@pytest.mark.slow
def test_half_of_vww_is_dead():
    model = corpus.shared("models/mlperf_vww_int8.tflite")
    assert removed(model) > 0
    plan = cli.plan(model, "mcu")
    assert plan["macs"] < 4_000_000
    assert plan["weights_bytes"] < 50_000
