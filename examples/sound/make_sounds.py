"""Synthesises sounds, trains a network to tell them apart, and measures it on TFLM.

Writes front_end.tflite, sounds_int8.tflite and sounds.wav beside this file.
docs/reference/sound.md has the command.
"""

import wave
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from support import signal_operators as signal
from support import tflm
from support.float_math import Floats, Window, conv, patches, softmax
from support.model import Model, Operator, Options, Quantization, Subgraph, Tensor, constant
from support.network import Network, quantize

Labels = NDArray[np.int64]
Parameters = dict[str, Floats]

CLASSES = ["background", "rising whistle", "falling whistle", "knocking"]
RATE = 8000  # Hz
STEP = 160  # Each frame has so many new samples: 20 ms.
FRAME = 256
BANDS = 20
WINDOW = 32  # The network sees so many frames.
CLIP = (WINDOW + 1) * STEP  # A clip's first frame overlaps the clip before, and is left out.
FEATURES = Quantization((1 / 32,), (-128,))  # A feature is half the logarithm of an amplitude.

TAPS = (5, 1)
CHANNELS = 16
TRAINING_CLIPS = 2000
TEST_CLIPS = 400
EPOCHS = 25
BATCH = 32
VALID = Window(padding="VALID")


def front_end() -> Model:
    """Takes STEP new samples, and gives the features of the latest FRAME."""
    samples = Tensor([STEP], "int16", name="samples")
    operators = [signal.framer(samples, FRAME, STEP, prefill=True)]

    def then(op: Operator) -> Tensor:
        operators.append(op)
        return op.outputs[0]

    flat = [operators[0].outputs[0], constant([FRAME], "int32")]
    x = then(Operator("RESHAPE", flat, [Tensor([FRAME], "int16")], Options("Reshape")))
    x = then(signal.window(x, np.round(4096 * np.hanning(FRAME)), 12))
    x = then(signal.auto_scale(x))
    doublings = operators[-1].outputs[1]
    x = then(signal.rfft(x, FRAME))
    x = then(signal.energy(x, 0, FRAME // 2 + 1))
    # The bands have equal widths on the mel scale.
    hertz = np.geomspace(700 + 150, 700 + 3800, BANDS + 2) - 700
    x = then(signal.triangular_filters(x, np.round(hertz * FRAME / RATE).astype(int)))
    x = then(signal.square_root(x, doublings))
    x = then(signal.log(x, 64, 3))
    x.quantization = Quantization((1 / 128,), (0,))
    features = Tensor([BANDS], "int8", FEATURES, name="features")
    then(Operator("QUANTIZE", [x], [features]))
    graph = Subgraph([samples], [features], operators)
    return Model([graph], description=f"Turns samples at {RATE} Hz into mel bands")


def whistle(random: np.random.Generator, rises: bool) -> Floats:
    length = int(random.uniform(0.25, 0.5) * RATE)
    low = random.uniform(600, 1500)
    hertz = np.geomspace(low, low * random.uniform(1.6, 2.3), length)[:: 1 if rises else -1]
    return np.asarray(np.sin(2 * np.pi * np.cumsum(hertz) / RATE) * np.hanning(length) ** 0.3)


def knocking(random: np.random.Generator) -> Floats:
    time = np.arange(int(random.uniform(0.1, 0.16) * RATE)) / RATE
    ring = np.sin(2 * np.pi * random.uniform(200, 700) * time) + random.normal(0, 0.3, len(time))
    return np.tile(ring * np.exp(-time / random.uniform(0.008, 0.02)), 3)


def sound_of(label: int, random: np.random.Generator) -> Floats:
    if CLASSES[label] == "background":
        return np.zeros(1)
    if CLASSES[label] == "knocking":
        return knocking(random)
    return whistle(random, rises=CLASSES[label] == "rising whistle")


def noise(length: int, level: float, random: np.random.Generator) -> Floats:
    """It is anything from a hiss to a rumble."""
    decay = random.uniform(0, 0.9) ** np.arange(32)
    white = random.normal(0, level, length)
    return np.asarray(np.convolve(white, decay / np.linalg.norm(decay), "same"))


def clip_of(label: int, random: np.random.Generator) -> Floats:
    """A sliding window also sees sounds come and go, so up to half of one may lie outside."""
    sound, level = sound_of(label, random), 10 ** random.uniform(-2, -0.4)
    start = random.integers(STEP, CLIP) + CLIP - len(sound) // 2
    track = np.zeros(3 * CLIP)
    track[start : start + len(sound)] = level * sound
    background = noise(CLIP, level * 10 ** random.uniform(-2, -0.7), random)
    return np.asarray(track[CLIP : 2 * CLIP] + background)


def to_pcm(samples: Floats) -> NDArray[np.int16]:
    return np.asarray(np.round(np.clip(samples, -1, 1) * 32767), np.int16)


def features_of(clips: list[Floats], front: Path) -> Floats:
    """The network is trained on what the device's own front end gives."""
    steps = to_pcm(np.concatenate(clips)).reshape(-1, STEP)
    stored = np.stack([y for (y,) in tflm.run(front, [[step] for step in steps]).outputs])
    real = (stored.astype(float) - FEATURES.zero_points[0]) * FEATURES.scales[0]
    return np.asarray(real.reshape(len(clips), WINDOW + 1, 1, BANDS)[:, 1:])


def forward(p: Parameters, features: Floats) -> tuple[Floats, Floats, Floats]:
    """Gives the two convolutions' outputs, and the probabilities."""
    first = np.maximum(conv(features, p["first"], VALID) + p["first_bias"], 0)
    second = np.maximum(conv(first, p["second"], VALID) + p["second_bias"], 0)
    return first, second, softmax(second.max((1, 2)) @ p["dense"].T + p["dense_bias"])


def gradients(p: Parameters, features: Floats, labels: Labels) -> Parameters:
    """Of the mean cross-entropy."""
    first, second, probabilities = forward(p, features)
    peaks = second.max((1, 2), keepdims=True)
    at_logits = (probabilities - np.eye(len(CLASSES))[labels]) / len(labels)
    at_second = (at_logits @ p["dense"])[:, None, None] * (second == peaks) * (second > 0)
    padded = np.pad(at_second, [(0, 0), (TAPS[0] - 1, TAPS[0] - 1), (0, 0), (0, 0)])
    at_first = conv(padded, p["second"][:, ::-1].swapaxes(0, 3), VALID) * (first > 0)
    found = {"dense": at_logits.T @ peaks[:, 0, 0], "dense_bias": at_logits.sum(0)}
    places = (0, 1, 2)
    for name, x, at_y in ("first", features, at_first), ("second", first, at_second):
        by_taps = np.tensordot(at_y, patches(x, TAPS, VALID), (places, places))
        found |= {name: by_taps.transpose(0, 2, 3, 1), f"{name}_bias": at_y.sum(places)}
    return found


def train(features: Floats, labels: Labels, random: np.random.Generator) -> Parameters:
    """Stochastic gradient descent with momentum, at a rate that falls linearly."""
    p = {}
    for name, shape in {
        "first": (CHANNELS, *TAPS, BANDS),
        "second": (CHANNELS, *TAPS, CHANNELS),
        "dense": (len(CLASSES), CHANNELS),
    }.items():
        p[name] = random.normal(0, np.sqrt(shape[0] / np.prod(shape)), shape)
        p[f"{name}_bias"] = np.zeros(shape[0])
    # Training is steadier on centred features. The first layer's bias then takes over the shift.
    centre = features.mean()
    centred = features - centre
    velocity = {name: np.zeros_like(values) for name, values in p.items()}
    for rate in np.linspace(0.02, 0, EPOCHS, endpoint=False):
        for batch in np.array_split(random.permutation(len(labels)), len(labels) // BATCH):
            for name, gradient in gradients(p, centred[batch], labels[batch]).items():
                velocity[name] = 0.9 * velocity[name] - rate * gradient
                p[name] += velocity[name]
    p["first_bias"] -= centre * p["first"].sum((1, 2, 3))
    return p


def to_int8(p: Parameters, calibration: Floats) -> Model:
    net = Network("int8")
    x = net.input(calibration, "features")
    x.tensor.quantization = FEATURES  # So the front end's bytes go in as they are.
    x = net.conv(x, p["first"], p["first_bias"], VALID, "RELU")
    x = net.conv(x, p["second"], p["second_bias"], VALID, "RELU")
    x = net.pool(x, "MAX", (x.shape[1], 1), VALID)
    net.output(net.softmax(net.dense(x, p["dense"], p["dense_bias"], "NONE")), "probabilities")
    return Model([net.graph], description="Tells apart: " + ", ".join(CLASSES))


def write_recording(path: Path, random: np.random.Generator) -> None:
    """The three sounds start after 0.7, 1.9 and 3.1 seconds."""
    track = noise(4 * RATE, 0.004, random)
    for label, seconds in enumerate((0.7, 1.9, 3.1), start=1):
        sound, start = sound_of(label, random), round(seconds * RATE)
        track[start : start + len(sound)] += 0.2 * sound
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(to_pcm(track).tobytes())


def main() -> None:
    random = np.random.default_rng(0)
    folder = Path(__file__).parent
    front = front_end().save(folder / "front_end.tflite")
    labels = np.arange(TEST_CLIPS + TRAINING_CLIPS) % len(CLASSES)
    features = features_of([clip_of(label, random) for label in labels.tolist()], front)
    test_features, train_features = np.split(features, [TEST_CLIPS])
    test_labels, train_labels = np.split(labels, [TEST_CLIPS])

    parameters = train(train_features, train_labels, random)
    model = to_int8(parameters, train_features)
    path = model.save(folder / "sounds_int8.tflite")
    write_recording(folder / "sounds.wav", random)

    inputs = quantize(test_features, model.subgraphs[0].inputs[0])[:, None]
    outputs = tflm.run(path, [[window] for window in inputs]).outputs
    for name, scores in {
        "float, in numpy": forward(parameters, test_features)[2],
        "int8, on TFLM": np.concatenate([output[0] for output in outputs]),
    }.items():
        print(f"{name}: {np.sum(scores.argmax(1) == test_labels)} of {TEST_CLIPS} right")


if __name__ == "__main__":
    main()
