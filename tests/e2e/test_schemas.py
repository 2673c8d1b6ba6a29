"""The published JSON Schemas agree with what the program reads and writes."""

import json

import pytest

from support import checks, cli, corpus, small_models
from support.paths import EXAMPLE, ROOT

SHIPPED = [*sorted((ROOT / "configs").glob("*.json")), ROOT / "examples" / "board.json"]

GOOD = [
    {"format": 1, "name": "board", "alignment": 4096, "pointer_bits": 64, "optimize": "speed"},
    {"plugins": [{"name": "cmsisnn", "options": {"dsp": True}}, "mcu"]},
    {"memories": [{"name": "tcm", "size": "0x40000", "reserved": 64, "section": ".dtcm"}]},
    {"memories": [{"name": "ram", "size": "1.5 MiB", "cost": 2.5}]},
    {"custom_operators": {"Blur": {"function": "blur", "in_place": True, "rows": {"below": 1}}}},
    {"custom_operators": {"Fft": {"scratch": [64, "1K"], "persistent": 8}, "Log": {"scratch": 4}}},
]
BAD = [
    {"format": 2},
    {"align": 4},
    {"alignment": 12},
    {"alignment": 8192},
    {"pointer_bits": 16},
    {"optimize": "both"},
    {"plugins": []},
    {"plugins": ["mcu", "mcu"]},
    {"plugins": [{"options": {}}]},
    {"plugins": [{"name": "cmsisnn", "options": {"dsp": 0.5}}]},
    {"memories": [{"size": 1024}]},
    {"memories": [{"name": "ram", "size": -1}]},
    {"memories": [{"name": "ram", "size": "256.000"}]},
    {"memories": [{"name": "ram", "cost": 0}]},
    {"custom_operators": {"Fft": {"scrach": 64}}},
    {"custom_operators": {"Fft": {"function": "my fft"}}},
    {"custom_operators": {"Fft": {"function": "fft", "rows": {"above": -1}}}},
]


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_shipped_profiles_and_their_plans_conform(path):
    checks.schema("profile").validate(json.loads(path.read_text()))
    checks.schema("plan").validate(cli.plan(EXAMPLE, path))


@pytest.mark.parametrize("keys", GOOD + BAD, ids=json.dumps)
def test_the_schema_and_the_program_accept_the_same_profiles(keys, tmp_path):
    profile = {"extends": "mcu"} | keys
    assert checks.schema("profile").is_valid(profile) == (keys in GOOD)
    path = cli.write_json(tmp_path / "profile.json", profile)
    exit_code = cli.DONE if keys in GOOD else cli.BAD_INPUT
    cli.toolkit("plan", EXAMPLE, "--target-profile", path, exit_code=exit_code)


@pytest.mark.parametrize(
    "flags",
    [
        ["--runtime", "tflm", "--keep-inputs", "--budget", "1M"],
        ["--constants-in-arena", "--external-inputs", "--external-scratch"],
    ],
    ids=" ".join,
)
@pytest.mark.parametrize("build", [small_models.looping, small_models.accumulating])
def test_plans_with_control_flow_conform(build, flags, tmp_path):
    plan = cli.plan(build().save(tmp_path / "m.tflite"), "cortex-m55", *flags)
    checks.schema("plan").validate(plan)


@pytest.mark.slow
@corpus.each_model(corpus.PLANNED_FOR_TFLM)
def test_plans_of_public_models_conform(model):
    plan = cli.plan(model, "cortex-m55", "--runtime", "tflm", "--allow-unsupported")
    checks.schema("plan").validate(plan)
