"""CONV_3D and CONV_3D_TRANSPOSE against LiteRT."""

import math

import pytest

from support import cli, litert
from support.model import Model, Options, Subgraph, Tensor, constant
from support.operator_cases import Cases

NAMES = ["CONV_3D", "CONV_3D_TRANSPOSE"]


def draw(cases: Cases, name: str) -> None:
    padding = ("SAME", "VALID")[cases.integer(0, 1)]
    activation = ("NONE", "RELU", "RELU6")[cases.integer(0, 2)]
    fields: dict[str, object] = {"padding": padding, "fused_activation_function": activation}
    batches, depth, channels = cases.integer(1, 2), cases.integer(1, 5), cases.integer(1, 5)
    wide, narrow, window = [batches], [batches], []
    for letter in "dhw":
        taps, stride, dilation = cases.integer(1, 3), cases.integer(1, 3), cases.integer(1, 2)
        lost = (taps - 1) * dilation if padding == "VALID" else 0
        fields |= {f"stride_{letter}": stride, f"dilation_{letter}_factor": dilation}
        wide.append(lost + cases.integer(1, 6))
        narrow.append(math.ceil((wide[-1] - lost) / stride))
        window.append(taps)
    shapes = [*wide, depth], [*narrow, channels]
    given, made = shapes if name == "CONV_3D" else reversed(shapes)
    x = cases.input(given, "float32")
    weights = constant(cases.random.normal(size=[*window, depth, channels]) / 8, "float32")
    inputs = [x, weights] if name == "CONV_3D" else [constant(made, "int32"), weights, x]
    inputs += [constant(cases.random.normal(size=made[-1]), "float32")] * cases.integer(0, 1)
    cases.add(name, inputs, Tensor(made), options=Options("Conv3D", **fields))


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_kernel_matches_litert(name, tmp_path):
    cases = Cases(name, tmp_path)
    for _ in range(30):
        draw(cases, name)
    cases.check(litert.run)


@pytest.mark.parametrize("name", NAMES)
def test_weights_that_do_not_fit_are_refused(name, tmp_path):
    cases = Cases(name, tmp_path)
    draw(cases, name)
    weights = cases.operators[0].inputs[1]
    weights.shape = [*weights.shape[:3], 7, 7]
    weights.data = cases.random.normal(size=weights.shape).astype("float32")
    model, _ = cases.save(cases.operators)
    assert (
        name
        in cli.toolkit("plan", model, "--target-profile", "mcu", exit_code=cli.BAD_INPUT).stderr
    )


def test_each_weight_counts_once_for_each_output_voxel(tmp_path):
    graph = Subgraph([Tensor([1, 4, 4, 4, 2])])
    weights = constant([[[[[1] * 3] * 2] * 2] * 2] * 2, "float32")
    options = Options("Conv3D", padding="VALID", stride_d=1, stride_h=1, stride_w=1)
    graph.outputs = [
        graph.add("CONV_3D", [*graph.inputs, weights], Tensor([1, 3, 3, 3, 3]), options)
    ]
    assert cli.plan(Model([graph]).save(tmp_path / "m.tflite"), "mcu")["macs"] == 27 * 48
