"""The public models, run in their planned arenas, against TFLM and LiteRT."""

import hashlib
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from support import cli, corpus, litert, tflm
from support.corpus import REFUSED, RUNNABLE
from support.flatbuffer import schema_class
from support.inputs import inputs_of
from support.operator_cases import assert_agree
from support.run import run_model

pytestmark = pytest.mark.slow

STATEFUL = ("mww_alexa", "tflm_dtln", "tflm_keyword_scrambled", "tflm_mnist_lstm")
SHA256 = {row["file"]: row["output_sha256"] for row in corpus.TFLITE_ROWS}

each_profile = pytest.mark.parametrize("profile", ["mcu", "linux"])
each_checked_profile = pytest.mark.parametrize("profile", ["mcu", "linux", "cortex-m55"])


@cache
def tflm_outputs(model: Path, steps: int = 1) -> list[tflm.Arrays]:
    return tflm.run(model, range(1, steps + 1)).outputs


@cache
def litert_runs(model: Path) -> list[tuple[list[str], tflm.Arrays, tflm.Arrays]]:
    """For each signature: the flags that select it, the inputs and the outputs."""
    root = schema_class("tflite", "Model").GetRootAs(model.read_bytes(), 0)
    if root.SignatureDefsLength() == 0:
        return [([], inputs_of(model), litert.run(model, inputs_of(model)))]
    runs = []
    for signature in map(root.SignatureDefs, range(root.SignatureDefsLength())):
        key, graph = signature.SignatureKey().decode(), root.Subgraphs(signature.SubgraphIndex())
        reference = Interpreter(
            str(model), experimental_op_resolver_type=OpResolverType.BUILTIN_REF
        )
        runner = reference.get_signature_runner(key)
        inputs = inputs_of(model, subgraph=signature.SubgraphIndex())
        given = dict(zip(graph.InputsAsNumpy(), inputs, strict=True))
        named = runner(
            **{name: given[d["index"]] for name, d in runner.get_input_details().items()}
        )
        outputs = {d["index"]: named[name] for name, d in runner.get_output_details().items()}
        runs.append((["--signature", key], inputs, [outputs[i] for i in graph.OutputsAsNumpy()]))
    return runs


@each_checked_profile
@corpus.each_model([model for model in RUNNABLE if SHA256[model.name]])
def test_checked_run_matches_tflm(model, profile):
    outputs = run_model(model, inputs_of(model), profile, "--check")
    if hashlib.sha256(b"".join(a.tobytes() for a in outputs)).hexdigest() != SHA256[model.name]:
        assert any(array.dtype.kind == "f" for array in outputs)
        assert_agree(outputs, tflm_outputs(model)[0], 1e-4)


@each_checked_profile
@corpus.each_model([model for model in RUNNABLE if not SHA256[model.name]])
def test_checked_run_matches_litert(model, profile):
    for flags, inputs, expected in litert_runs(model):
        assert_agree(run_model(model, inputs, profile, "--check", *flags), expected, 1e-4)


@each_profile
@corpus.each_model([model for model in RUNNABLE if model.stem.startswith(STATEFUL)])
def test_state_matches_tflm_over_100_steps(model, profile):
    def stacked(steps):
        return [np.stack(arrays) for arrays in zip(*steps, strict=True)]

    inputs = stacked(inputs_of(model, seed) for seed in range(1, 101))
    outputs = run_model(model, inputs, profile, "--repeat", 100)
    assert_agree(outputs, stacked(tflm_outputs(model, 100)), 1e-4)


@each_profile
@corpus.each_model([model for model in corpus.TFLITE if model.stem in REFUSED])
def test_refusal_names_the_operator(model, profile, tmp_path):
    given, output = tmp_path / "in.bin", tmp_path / "out.bin"
    given.write_bytes(b"".join(array.tobytes() for array in inputs_of(model)))
    arguments = ["run", model, "--target-profile", profile, "--input", given, "--output", output]
    assert REFUSED[model.stem] in cli.toolkit(*arguments, exit_code=cli.CANNOT_DEPLOY).stderr
    assert not output.exists()
