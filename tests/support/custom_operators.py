"""The custom operators that many models have, with their options as the files store them."""

import struct
from typing import Any

import numpy as np
from flatbuffers import flexbuffers

from support.model import Operator, Quantization, Tensor, constant

Pair = tuple[int, int]
PADDINGS = {"SAME": 1, "VALID": 2}


def detection(offsets: Tensor, scores: Tensor, anchors: Tensor, **options: Any) -> Operator:
    """Its outputs have no shapes, as the converter leaves them."""
    fields = {
        "max_detections": 10,
        "max_classes_per_detection": 1,
        "num_classes": scores.shape[2],
        "nms_score_threshold": 0.0,
        "nms_iou_threshold": 0.5,
        "y_scale": 10.0,
        "x_scale": 8.0,
        "h_scale": 5.0,
        "w_scale": 4.0,
        **options,
    }
    return Operator(
        "TFLite_Detection_PostProcess",
        [offsets, scores, anchors],
        [Tensor([]) for _ in range(4)],
        custom_options=bytes(flexbuffers.Dumps(fields)),
    )


def drawn_anchors(rng: np.random.Generator, count: int, dtype: str, size: float = 0.5) -> Tensor:
    """Each is a centre in the unit square, and a height and width of at least half of `size`."""
    values = np.hstack([rng.uniform(0, 1, (count, 2)), rng.uniform(size / 2, size, (count, 2))])
    if dtype == "float32":
        return constant(values, dtype)
    return constant(np.round(values * 250) + 3, "uint8", Quantization((1 / 250,), (3,)))


def transpose_options(padding: str, stride: Pair) -> bytes:
    return struct.pack("<3i", PADDINGS[padding], stride[1], stride[0])


def pool_options(padding: str, stride: Pair, taps: Pair, activation: int = 0) -> bytes:
    words = PADDINGS[padding], stride[1], stride[0], taps[1], taps[0], activation
    return struct.pack("<6i16x", *words)


def pool_with_indices(x: Tensor, options: bytes) -> Operator:
    outputs = [Tensor([]), Tensor([])]
    return Operator("MaxPoolingWithArgmax2D", [x], outputs, custom_options=options)


def unpool(x: Tensor, indices: Tensor, options: bytes) -> Operator:
    return Operator("MaxUnpooling2D", [x, indices], [Tensor([])], custom_options=options)


def circular_buffer(x: Tensor, slots: int, cycles: int | None = 1) -> Operator:
    rows = Tensor([x.shape[0], slots, *x.shape[2:]], x.type, x.quantization, variable=True)
    options = b"" if cycles is None else bytes(flexbuffers.Dumps({"cycles_max": cycles}))
    return Operator("CIRCULAR_BUFFER", [x], [rows], custom_options=options)


def custom_samples() -> list[Operator]:
    """One for each kernel's source."""
    anchors = drawn_anchors(np.random.default_rng(0), 6, "float32")
    return [
        detection(Tensor([1, 6, 4]), Tensor([1, 6, 2]), anchors),
        pool_with_indices(Tensor([1, 4, 4, 2]), pool_options("SAME", (2, 2), (2, 2))),
        circular_buffer(Tensor([1, 1, 2, 3]), 4),
    ]
