"""Writes .wav files in the forms that recorders and converters give them."""

import struct
import uuid
from typing import Any

import numpy as np
from numpy.typing import NDArray

ENCODINGS = ("pcm8", "pcm16", "pcm24", "pcm32", "float32", "float64")


def chunk(name: bytes, content: bytes, size: int | None = None) -> bytes:
    padding = bytes(len(content) % 2 if size is None else 0)
    return name + struct.pack("<I", len(content) if size is None else size) + content + padding


def _stored(samples: NDArray[Any], encoding: str, bits: int) -> bytes:
    if encoding.startswith("float"):
        return samples.astype(encoding).tobytes()
    steps = np.round(samples * 2.0 ** (bits - 1)).astype("<i8") + (128 if bits == 8 else 0)
    return bytes(steps.reshape(-1, 1).view("uint8")[:, : bits // 8].tobytes())


def encode(
    samples: NDArray[Any],
    encoding: str = "pcm16",
    *,
    rate: int = 16000,
    extensible: bool = False,
    before: bytes = b"",
    after: bytes = b"",
    open_size: int | None = None,
) -> bytes:
    """`samples` are [length] or [length, channels], from -1 to below 1.

    `before` and `after` stand around the data. A writer to a pipe puts `open_size` for sizes.
    """
    channels = samples.shape[1] if samples.ndim == 2 else 1
    bits = int(encoding.removeprefix("pcm").removeprefix("float"))
    tag, block = 3 if encoding.startswith("float") else 1, channels * bits // 8
    form = struct.pack(
        "<HHIIHH", 0xFFFE if extensible else tag, channels, rate, rate * block, block, bits
    )
    if extensible:
        guid = uuid.UUID(f"{tag:08x}-0000-0010-8000-00aa00389b71")
        form += struct.pack("<HHI", 22, bits, 0) + guid.bytes_le
    data = chunk(b"data", _stored(samples, encoding, bits), open_size)
    return chunk(b"RIFF", b"WAVE" + chunk(b"fmt ", form) + before + data + after, open_size)
