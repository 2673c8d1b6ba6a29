"""Files that users may have kept, exactly as a release wrote or read them."""

import json

import pytest

from support import checks, cli
from support.paths import ROOT

STORED = ROOT / "tests" / "stored"


def each(pattern):
    paths = sorted(STORED.glob(f"*/{pattern}"))
    assert paths
    return pytest.mark.parametrize(
        "path", paths, ids=lambda path: f"{path.parent.name}/{path.name}"
    )


@each("*.plan.json")
def test_a_json_plan_verifies(path):
    plan = json.loads(path.read_text())
    checks.schema("plan").validate(plan)
    model = path.with_name(path.name.split(".")[0] + ".tflite")
    printed = cli.toolkit("verify", model, "--plan", path).stdout
    assert f"an arena of {plan['arena_bytes']:,} bytes" in printed


@each("*.plan.json")
def test_a_new_plan_has_every_key_of_a_stored_one(path):
    plan = json.loads(path.read_text())
    new = cli.plan(
        path.with_name(path.name.split(".")[0] + ".tflite"), "mcu", "--io-layout", "nhwc"
    )
    assert plan.keys() <= new.keys()
    for key in "steps", "buffers", "memories":
        assert set.intersection(*map(set, plan[key])) <= set.union(*map(set, new[key]))


@each("*.planned.*")
def test_a_planned_model_verifies(path):
    assert cli.toolkit("verify", path).stdout.startswith("Verified")


@each("build.json")
def test_a_build_config_and_its_profile_build(path, tmp_path):
    checks.schema("build").validate(json.loads(path.read_text()))
    checks.schema("profile").validate(json.loads(path.with_name("board.json").read_text()))
    summary = json.loads(cli.toolkit("build", path, "-o", tmp_path, "--json", "-").stdout)
    assert [entry["fits"] for entry in summary["entries"]] == [True] * 3
