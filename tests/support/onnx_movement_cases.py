"""Small ONNX models of data movement and control flow, for the tests and as the fuzzer's seeds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper

from support.onnx_models import Array, floats, graph_of, model_of, node, value_like

IMAGE = floats(1, 4, 4, 6)
FIRST = np.iinfo(np.int64).min


@dataclass(frozen=True)
class Case:
    """The nodes read the image `x`. Tests may give the `indices` as constants or as inputs."""

    nodes: Sequence[onnx.NodeProto]
    constants: dict[str, Any] = field(default_factory=dict)
    indices: dict[str, Any] = field(default_factory=dict)
    opset: int = 21
    x: Array = field(default_factory=lambda: IMAGE)

    def with_input(self, *, computed_indices: bool) -> tuple[onnx.ModelProto, dict[str, Array]]:
        given = {name: np.asarray(value) for name, value in self.indices.items()}
        inputs = {"x": self.x, **(given if computed_indices else {})}
        constants = {**self.constants, **({} if computed_indices else given)}
        return model_of(self.nodes, inputs, constants, opset=self.opset), inputs

    def held_channels_last(self) -> tuple[onnx.ModelProto, dict[str, Array]]:
        inputs = {"nhwc": self.x.transpose(0, 2, 3, 1).copy()}
        nodes = [node("Transpose", "nhwc", "x", perm=[0, 3, 1, 2]), *self.nodes]
        return model_of(nodes, inputs, self.constants | self.indices, opset=self.opset), inputs

    def all_constant(self) -> onnx.ModelProto:
        constants = {"x": self.x, **self.constants, **self.indices}
        return model_of(self.nodes, {}, constants, opset=self.opset)


def single(
    op_type: str, *operands: Any, outputs: str = "y", opset: int = 21, **attributes: Any
) -> Case:
    """One node on `x` and constant operands, of which None is left out."""
    names = ["" if value is None else f"c{i}" for i, value in enumerate(operands)]
    constants = {name: value for name, value in zip(names, operands, strict=True) if name}
    return Case([node(op_type, ["x", *names], outputs, **attributes)], constants, opset=opset)


def _places(low: int, high: int, *shape: int) -> Array:
    return np.random.default_rng(1).integers(low, high, shape)


def _margins() -> Iterator[tuple[str, Case]]:
    for mode in ("constant", "reflect", "edge", "wrap"):
        yield f"pad_{mode}", single("Pad", [0, 1, 2, 0, 0, 0, 1, 3], mode=mode)
    yield "pad_value_on_axes", single("Pad", [1, -2, 0, 2], np.float32(1.5), [-1, 1])
    yield "pad_wraps_twice", single("Pad", [9, 5], None, [2], mode="wrap")
    yield "pad_opset_9", single("Pad", pads=[0, 0, 1, 1, 0, 0, 2, 0], value=-2.0, opset=9)
    yield "center_crop_pad", single("CenterCropPad", [7, 3], axes=[2, -1])
    yield "tile", single("Tile", [2, 1, 3, 2])


def _copies() -> Iterator[tuple[str, Case]]:
    yield "split_evenly", single("Split", outputs="a b", axis=1, num_outputs=2)
    yield "split_by_sizes", single("Split", [1, 3, 2], outputs="a b c", axis=-1)
    yield "split_opset_11", single("Split", outputs="a b", axis=2, split=[3, 1], opset=11)
    yield "slice_backwards", single("Slice", [-1, 1], [FIRST, 99], [3, 1], [-2, 2])
    yield "slice_opset_9", single("Slice", starts=[1], ends=[-1], axes=[2], opset=9)
    yield "concat_of_many", Case([node("Concat", ["x"] * 23, axis=2)])
    yield "expand", single("Expand", [3, 1, 1, 1])
    yield "dropout", single("Dropout", np.float32(0.5), False, outputs="y mask")
    for mode in ("DCR", "CRD"):
        yield f"depth_to_space_{mode}", single("DepthToSpace", blocksize=2, mode=mode)
    yield "space_to_depth", single("SpaceToDepth", blocksize=2)
    shape_arithmetic = [
        node("Shape", "x", "shape"),
        node("Gather", "shape one", "channels"),
        node("Unsqueeze", "channels zero", "listed"),
        node("Size", "x", "size"),
        node("Div", "size listed", "rest"),
        node("Concat", "rest listed", "wanted", axis=0),
        node("Reshape", "x wanted"),
    ]
    yield "shape_arithmetic", Case(shape_arithmetic, {"one": 1, "zero": [0]})


def _indexed() -> Iterator[tuple[str, Case]]:
    def gathering(op_type: str, places: Any, **attributes: Any) -> Case:
        return Case([node(op_type, "x i", **attributes)], indices={"i": places})

    def scattering(op_type: str, places: Any, shape: Sequence[int], **attributes: Any) -> Case:
        return Case([node(op_type, "x i u", **attributes)], {"u": floats(*shape)}, {"i": places})

    yield "gather", gathering("Gather", [[-1, 0], [2, 2]], axis=1)
    yield "gather_elements", gathering("GatherElements", _places(-4, 4, 1, 3, 5, 6), axis=2)
    yield "gather_nd", gathering("GatherND", [[0, -1, 2], [-1, 1, 0]])
    for depth in (1, 2):
        places = _places(-4, 4, 1, 4, 3, depth)
        yield f"gather_nd_in_batches_{depth}", gathering("GatherND", places, batch_dims=2)
    yield "scatter_nd", scattering("ScatterND", [[0, -1], [0, 1]], (2, 4, 6))
    yield "scatter_nd_of_neighbours", scattering("ScatterND", [[0, 1], [0, 2]], (2, 4, 6))
    repeated = [[0, 3], [0, 0], [0, -1], [0, 3]]
    yield "scatter_nd_add", scattering("ScatterND", repeated, (4, 4, 6), reduction="add")
    for reduction in ("mul", "max", "min"):
        case = single("ScatterND", repeated, floats(4, 4, 6), reduction=reduction)
        yield f"scatter_nd_{reduction}", case
    distinct = np.argsort(floats(1, 4, 3, 5), axis=1)[:, :2] - 2
    yield "scatter_elements", scattering("ScatterElements", distinct, distinct.shape, axis=1)
    cached = Case([node("TensorScatter", "x u i")], {"u": floats(1, 4, 2, 6)}, {"i": [1]}, 24)
    yield "tensor_scatter", cached
    yield "compress", single("Compress", [True, False, True], axis=-1)
    yield "trilu_upper", gathering("Trilu", 1)
    yield "trilu_lower", gathering("Trilu", -1, upper=0)
    yield "reverse_sequence", gathering("ReverseSequence", [3], batch_axis=0, time_axis=1)
    yield "top_k", single("TopK", [2], outputs="y i", axis=1)
    yield "bottom_k", single("TopK", [3], outputs="y i", largest=0)
    marking = [node("OneHot", "i depth values", "hot", axis=0), node("Mul", "x hot")]
    constants = {"depth": 4, "values": np.array([-1, 3], np.float32)}
    yield "one_hot", Case(marking, constants, {"i": [0, -1, 2, 4, -5, 1]})
    eye = [node("EyeLike", "like", "eye", k=1), node("Add", "x eye")]
    yield "eye_like", Case(eye, {"like": floats(4, 6)})


def _body(nodes: Sequence[onnx.NodeProto], outputs: str, **inputs: Any) -> onnx.GraphProto:
    graph = graph_of(nodes, {}, outputs=outputs.split())
    graph.input.extend(value_like(name, np.asarray(like)) for name, like in inputs.items())
    for output in graph.output:
        output.type.tensor_type.elem_type = (
            TensorProto.BOOL if output.name == "again" else TensorProto.FLOAT
        )
    return graph


def _control_flow() -> Iterator[tuple[str, Case]]:
    yes = _body([node("Mul", "x x", "square")], "square")
    no = _body([node("Sub", "x half", "less")], "less")
    for taken in (False, True):
        branch = node("If", "taken", then_branch=yes, else_branch=no)
        yield f"if_{taken}", Case([branch], {"half": np.float32(0.5)}, {"taken": taken})

    turn = [
        node("Cast", "turn", "real", to=TensorProto.FLOAT),
        node("Mul", "state x", "product"),
        node("Add", "product real", "next"),
        node("Relu", "next", "shown"),
        node("Gather", "goes_on turn", "again"),
    ]
    body = _body(turn, "again next shown", turn=0, alive=True, state=IMAGE)
    for name, last in (("counted", True), ("ended_by_its_body", False)):
        loop = node("Loop", "count yes x", "y all", body=body)
        yield f"loop_{name}", Case([loop], {"count": 3, "yes": True, "goes_on": [True, last, True]})

    row = IMAGE[:, :, 0]
    step = [node("Sub", "row state", "next"), node("Mul", "next row", "shown")]
    for back in (0, 1):
        scan = node(
            "Scan",
            "start x",
            "y all",
            body=_body(step, "next shown", state=row, row=row),
            num_scan_inputs=1,
            scan_input_axes=[-2],
            scan_input_directions=[back],
            scan_output_axes=[1 + back],
            scan_output_directions=[1 - back],
        )
        yield f"scan_{'backwards' if back else 'forwards'}", Case([scan], {"start": row})


def _sequences() -> Iterator[tuple[str, Case]]:
    shuffle = [
        node("SplitToSequence", "x four", "parts", axis=-1),
        node("SequenceAt", "parts last", "short"),
        node("SequenceInsert", "parts short zero", "more"),
        node("SequenceErase", "more", "fewer"),
        node("ConcatFromSequence", "fewer", axis=3),
    ]
    yield "sequence_of_parts", Case(shuffle, {"four": 4, "last": -1, "zero": 0})

    turn = [
        node("SequenceAt", "rows turn", "row"),
        node("Relu", "row", "item"),
        node("SequenceInsert", "list item", "longer"),
        node("Identity", "alive", "again"),
    ]
    body = _body(turn, "again", turn=0, alive=True)
    body.input.append(helper.make_tensor_sequence_value_info("list", TensorProto.FLOAT, None))
    body.output.append(helper.make_tensor_sequence_value_info("longer", TensorProto.FLOAT, None))
    appending = [
        node("SplitToSequence", "x", "rows", axis=2, keepdims=0),
        node("SequenceLength", "rows", "count"),
        node("SequenceConstruct", "start", "begun"),
        node("Loop", "count yes begun", "full", body=body),
        node("ConcatFromSequence", "full", axis=-1, new_axis=1),
    ]
    yield "sequence_in_a_loop", Case(appending, {"yes": True, "start": floats(1, 4, 6)})


def calling_functions() -> onnx.ModelProto:
    """One local function calls another, and passes an attribute on."""

    def referring(op_type: str, inputs: str, name: str, to: str, domain: str) -> onnx.NodeProto:
        made = node(op_type, inputs, "b", domain=domain)
        made.attribute.add(name=name, ref_attr_name=to, type=onnx.AttributeProto.INT)
        return made

    calls = [
        node("Outer", "x", "once", domain="local", where=1),
        node("Outer", "once", domain="local", where=3),
    ]
    model = model_of(calls, {"x": IMAGE})
    inner = [node("Relu", "a", "r"), referring("Concat", "a r", "axis", "along", "")]
    outer = [referring("Inner", "a", "along", "where", "local")]
    model.functions.extend(
        helper.make_function("local", name, ["a"], ["b"], nodes, model.opset_import, [attribute])
        for name, nodes, attribute in (("Inner", inner, "along"), ("Outer", outer, "where"))
    )
    return model


CASES = dict([*_margins(), *_copies(), *_indexed(), *_control_flow(), *_sequences()])
