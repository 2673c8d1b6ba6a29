"""toolkit build as a gate: budgets, chosen entries, and comparing with an earlier summary."""

import html
import json
import re
import shutil

import pytest

from support import checks, cli, small_models
from support.paths import EXAMPLE, ROOT

CONFIG = {
    "models": ["digits.tflite", "chain.tflite"],
    "targets": ["stm32f411", "rp2040"],
    "outputs": ["c"],
}
DIGITS = ("--only", "stm32f411/digits")


@pytest.fixture(scope="module")
def first_build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    shutil.copy(EXAMPLE, folder / "digits.tflite")
    small_models.chain(2).save(folder / "chain.tflite")
    cli.toolkit("build", cli.write_json(folder / "build.json", CONFIG))
    return folder


@pytest.fixture
def project(first_build, tmp_path):
    """All of it is built already."""
    return shutil.copytree(first_build, tmp_path / "project")


def build(project, *flags, exit_code=cli.DONE, **changes):
    config = cli.write_json(project / "build.json", {**CONFIG, **changes})
    return cli.toolkit("build", config, *flags, exit_code=exit_code)


def rows(project):
    return json.loads((project / "out/summary.json").read_text())["entries"]


def earlier(project, **changes):
    """Returns the flags that compare with a summary whose first row is changed by functions."""
    entries = rows(project)
    entries[0] |= {key: change(entries[0][key]) for key, change in changes.items()}
    return "--compare", cli.write_json(project / "earlier.json", {"format": 1, "entries": entries})


def markdown_rows(path):
    lines = [line for line in path.read_text().splitlines() if line.startswith("|")]
    return [[html.unescape(cell.strip()) for cell in line.split("|")[1:-1]] for line in lines[2:]]


@pytest.mark.parametrize(
    ("key", "tight", "loose"),
    [("budget", "64", "64K"), ("flash_budget", "2K", "200K"), ("latency_budget", "10us", "1s")],
)
def test_the_tighter_of_two_budgets_holds(key, tight, loose, project):
    flag = "--" + key.replace("_", "-")
    checks.schema("build").validate({**CONFIG, key: loose})
    build(project, *DIGITS, flag, tight, exit_code=cli.CANNOT_DEPLOY, **{key: loose})
    assert not rows(project)[0]["fits"]
    build(project, *DIGITS, **{key: loose})
    build(project, *DIGITS, flag, loose, exit_code=cli.CANNOT_DEPLOY, **{key: tight})


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["Digits"], {"digits for stm32f411", "digits for rp2040"}),
        (["rp2040"], {"digits for rp2040", "chain for rp2040"}),
        (["rp2040/chain", "stm32f411/digits"], {"chain for rp2040", "digits for stm32f411"}),
    ],
)
def test_only_the_named_entries_are_built(names, expected, project):
    before = {path: path.read_bytes() for path in project.glob("out/**/*") if path.is_file()}
    result = build(project, "--force", *(f"--only={name}" for name in names))
    assert set(re.findall(r"\] (.+): built", result.stderr)) == expected
    assert {path: path.read_bytes() for path in before} == before


def test_the_others_keep_their_rows_and_decide_nothing(project):
    build(project, "--only", "rp2040", "--budget", 1, exit_code=cli.CANNOT_DEPLOY)
    before = rows(project)
    assert [row["fits"] for row in before] == [True, False, True, False]
    result = build(project, *DIGITS, *earlier(project), options={"optimize": "speed"})
    assert "gone" not in result.stdout
    assert rows(project)[0]["ram_bytes"] > before[0]["ram_bytes"]
    assert rows(project)[1:] == before[1:]


@pytest.mark.parametrize(
    ("key", "figure"), [("ram_bytes", "ram"), ("flash_bytes", "flash"), ("cycles", "cycles")]
)
def test_growth_is_held_to_its_own_tolerance(key, figure, project):
    now = rows(project)[0][key]
    compare = [*DIGITS, *earlier(project, **{key: lambda value: value - 100})]
    others = [f"--tolerance={name}=0" for name in ("ram", "flash", "cycles") if name != figure]
    percent = 100 * 100 / (now - 100)
    assert f"{now:,} (+100, +{percent:.1f}%)" in build(project, *compare, *others).stdout
    build(project, *compare, "--tolerance", f"{figure}=100", "--tolerance", 0)
    build(project, *compare, "--tolerance", f"{percent * 1.001}%")
    for tolerance in f"{figure}=99", f"{percent * 0.999}%", "0":
        result = build(project, *compare, "--tolerance", tolerance, exit_code=cli.CANNOT_DEPLOY)
        assert f"digits for stm32f411: {figure} grew from {now - 100:,}" in result.stderr.lower()


def test_shrinking_and_growth_of_just_the_tolerance_pass(project):
    now = rows(project)[0]["ram_bytes"]
    assert now % 2 == 0
    compare = earlier(project, ram_bytes=lambda ram: ram // 2, flash_bytes=lambda flash: flash + 9)
    assert "(-9, -" in build(project, *compare, "--tolerance=0", "--tolerance=ram=100%").stdout


def test_the_earlier_summary_may_be_the_one_that_is_replaced(project):
    flags = ["--compare", project / "out/summary.json", "--tolerance", "ram=1%", "--json", "-"]
    faster = {"options": {"optimize": "speed"}}
    result = build(project, *DIGITS, *flags, exit_code=cli.CANNOT_DEPLOY, **faster)
    assert json.loads(result.stdout)["entries"] == rows(project)
    assert "RAM past 1%" in result.stderr
    assert "No entry has changed" in build(project, *DIGITS, *flags, **faster).stderr


def test_new_gone_and_failed_entries_in_markdown(project):
    name = "a|b <i>*c*_`d`\\ @e [f](g) &amp;"
    ram = rows(project)[0]["ram_bytes"]
    compare = earlier(project, ram_bytes=lambda _: 1000)
    (project / "chain.tflite").rename(project / "moved.tflite")
    models = [*CONFIG["models"], {"name": name, "path": "moved.tflite"}]
    flags = [*compare, "--tolerance", 0, "--markdown", project / "changes.md"]
    for _ in range(2):
        build(project, *flags, exit_code=cli.BAD_INPUT, models=models, targets=["stm32f411"])
    found = markdown_rows(project / "changes.md")
    assert [(row[0], row[1], row[5]) for row in found] == [
        ("digits", "stm32f411", "RAM past 0"),
        ("chain", "stm32f411", "failed"),
        (name, "stm32f411", "new"),
        ("digits", "rp2040", "gone"),
        ("chain", "rp2040", "gone"),
    ]
    assert found[0][2] == f"**{ram:,} (+{ram - 1000}, +{ram / 10 - 100:.1f}%)**"
    assert not set("<`[@\\") & set((project / "changes.md").read_text().partition("\n")[2])


def test_a_figure_that_is_no_longer_known_fails_the_gate(project):
    plugins = [{"name": "cmsisnn", "options": {"library_only": True}}, "mcu"]
    cli.write_json(project / "nn.json", {"extends": "stm32f411", "plugins": plugins})
    flags = [*DIGITS, *earlier(project)]
    targets = [{"name": "stm32f411", "profile": "nn.json"}]
    assert "no longer known" in build(project, *flags, targets=targets).stdout
    for tolerance in "cycles=50%", "flash=50%":
        flag = f"--tolerance={tolerance}"
        result = build(project, *flags, flag, exit_code=cli.CANNOT_DEPLOY, targets=targets)
        assert "cannot be checked" in result.stderr


@pytest.mark.parametrize("changes", [{}, {"outputs": ["json"], "options": {"runtime": "tflm"}}])
def test_a_summary_without_estimates_is_compared_by_its_ram(changes, project):
    """The first release wrote no estimates, and its flash might be the weights alone."""
    build(project, *DIGITS, **changes)
    entries = rows(project)
    for entry in entries:
        entry["flash_bytes"] //= 4
        del entry["cycles"], entry["milliseconds"], entry["stack_bytes"]
    path = cli.write_json(project / "out/summary.json", {"format": 1, "entries": entries})
    flags = [*DIGITS, "--compare", path, "--tolerance", 0]
    assert "only RAM is compared" in build(project, *flags, **changes).stdout
    assert rows(project)[1:] == entries[1:]
    entries[0]["ram_bytes"] -= 1
    cli.write_json(path, {"format": 1, "entries": entries})
    build(project, *flags, exit_code=cli.CANNOT_DEPLOY, **changes)


def test_a_stored_summary_is_read(tmp_path):
    stored = ROOT / "tests" / "stored"
    entries = json.loads((stored / "format2/summary.json").read_text())["entries"]
    flags = ["--compare", stored / "format2/summary.json", "--markdown", tmp_path / "changes.md"]
    config = {"models": [{"name": "other", "path": str(EXAMPLE)}], "targets": ["mcu"]}
    cli.toolkit("build", cli.write_json(tmp_path / "build.json", config), *flags)
    assert [row[:3] for row in markdown_rows(tmp_path / "changes.md")[1:]] == [
        [entry["model"], entry["target"], f"- (was {entry['ram_bytes']:,})"] for entry in entries
    ]


@pytest.mark.parametrize(
    ("flags", "exit_code", "message"),
    [
        ("--only digit", cli.WRONG_USAGE, "did you mean 'digits'"),
        ("--only digits/rp2040", cli.WRONG_USAGE, "rp2040/digits"),
        ("--budget lots", cli.WRONG_USAGE, "--budget"),
        ("--tolerance 2%", cli.WRONG_USAGE, "needs --compare"),
        ("--compare @/x --tolerance 512", cli.WRONG_USAGE, "ram=512"),
        ("--compare @/x --tolerance cycles=1K", cli.WRONG_USAGE, "cycles=20000"),
        ("--compare @/x --tolerance=-1%", cli.WRONG_USAGE, "is not like 2%"),
        ("--compare @/x --tolerance nan%", cli.WRONG_USAGE, "is not like 2%"),
        ("--compare @/x --tolerance %", cli.WRONG_USAGE, "is not like 2%"),
        ("--compare @/x --tolerance rom=1%", cli.WRONG_USAGE, "unknown figure 'rom'"),
        ("--compare @/x --tolerance ram=1 --tolerance ram=2", cli.WRONG_USAGE, "twice"),
        ("--compare @/absent.json", cli.BAD_INPUT, "absent.json: cannot read"),
        ("--compare @/build.json", cli.BAD_INPUT, "build.json, as a summary"),
        ("--markdown @/build.json", cli.WRONG_USAGE, "would replace"),
        ("--markdown @/out/summary.json", cli.WRONG_USAGE, "would replace"),
        ("--markdown @/README.md", cli.BAD_INPUT, "will not replace"),
    ],
)
def test_a_wrong_request_is_refused_before_any_work(flags, exit_code, message, tmp_path):
    (tmp_path / "README.md").write_text("# Mine\n")
    words = [word.replace("@", str(tmp_path)) for word in flags.split()]
    assert message in build(tmp_path, *words, exit_code=exit_code).stderr
    assert not (tmp_path / "out").exists()
