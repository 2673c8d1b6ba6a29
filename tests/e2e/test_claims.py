"""The product stays within 5% of the figures in docs/figures.md and the README."""

import re
import statistics

import pytest

from support import claims, cli, corpus, tables
from support.claims import BOARD, CLAIMS, M4, M55, MLPERF, SHORT_PAGE, assert_near, number
from support.measure import measure
from support.paths import ROOT


def short_row(table, label):
    (row,) = (r for r in tables.read(SHORT_PAGE, table) if next(iter(r.values())) == label)
    return row


def headline(pattern):
    """Returns the README's figures, each of which is a # in the pattern."""
    readme = " ".join((ROOT / "README.md").read_text().split())
    found = re.search(re.escape(pattern).replace(r"\#", r"(\d[\d,.]*\d)"), readme)
    assert found, f"The README no longer says: {pattern}"
    return found.groups()


def measured(name, profile, goal):
    """`measure` fails unless the outputs are the host's, and a softmax could hide an error. So it
    is left out, with its thousandth of the time, where the short page claims no flash."""
    has_flash = any((c.table, c.profile) == ("flash", profile) for c in CLAIMS)
    model = corpus.shared(f"models/{claims.stem_of(name)}.tflite")
    figures = measure(model, profile, "--optimize", goal, *["--logits"] * (not has_flash))
    return {key: value for key, value in figures.items() if has_flash or key != "flash_bytes"}


def shares_of_tflm(table, core, runs):
    return [
        claims.quantity(table, run) / claims.quantity(table, claims.of_tflm(name, core))
        for name, run in runs.items()
    ]


@pytest.mark.slow
@pytest.mark.parametrize(("profile", "goal"), sorted({(c.profile, c.goal) for c in CLAIMS}))
def test_the_firmware_is_as_claimed(profile, goal):
    runs = {name: measured(name, profile, goal) for name in MLPERF}
    for name, run in runs.items():
        claims.assert_firmware_as_claimed(run, claims.stem_of(name), profile, goal)
        for claim in (c for c in CLAIMS if (c.profile, c.goal) == (profile, goal)):
            claimed = short_row(claim.table, claim.label)[name]
            assert_near(claims.quantity(claim.table, run), claimed, f"{claim} of {name}")

    if profile == BOARD:
        claimed = headline("an estimated #, #, # and # million cycles")
        for (name, run), millions in zip(runs.items(), claimed, strict=True):
            assert_near(run["cycles"] / 1e6, millions, f"The README's cycles of {name}")
        return
    on_m4, on_m55 = headline(
        "# of the instructions of TFLM with CMSIS-NN on an emulated Cortex-M4 and # on a Cortex-M55"
    )
    mean = statistics.geometric_mean(shares_of_tflm("instructions", profile, runs))
    assert_near(mean, {M4: on_m4, M55: on_m55}[profile], "The README's share of instructions")
    (most,) = headline("at most # of its RAM")
    assert round(max(shares_of_tflm("ram", profile, runs)), 2) <= number(most)


@pytest.mark.slow
def test_keyword_spotting_on_helium_loses_little_time_to_the_goal_of_size():
    speed, size = (measured("kws", M55, goal) for goal in ("speed", "size"))
    claims.assert_firmware_as_claimed(speed, claims.stem_of("kws"), M55, "speed")
    assert size["cycles"] <= 1.08 * speed["cycles"]


def test_each_row_of_toolkit_in_the_short_page_is_held():
    names = re.findall(r"<!-- table: (\w+) -->", SHORT_PAGE.read_text())
    rows = {(n, next(iter(row.values()))) for n in names for row in tables.read(SHORT_PAGE, n)}
    assert {row for row in rows if "Toolkit" in row[1]} == {(c.table, c.label) for c in CLAIMS}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("row", "flags"),
    [
        ("Planned, on unmodified TFLM", ["--runtime", "tflm"]),
        ("The same with `--overlap`", ["--runtime", "tflm", "--overlap"]),
        ("a few rows at a time", []),
        ("The same with `--stream-input`", ["--stream-input"]),
    ],
)
def test_the_arenas_of_the_readme_are_as_claimed(row, flags):
    plan = cli.plan(corpus.shared("models/mlperf_vww_int8.tflite"), "mcu", *flags)
    assert_near(plan["arena_bytes"], *headline(f"{row} | # |"), row)


def test_a_figure_may_be_off_by_a_twentieth_either_way():
    for found in (951, 1049):
        assert_near(found, "1,000*", "RAM")
    for found in (949, 1051):
        with pytest.raises(AssertionError, match="RAM: the docs claim 1,000"):
            assert_near(found, "1,000", "RAM")


def test_writing_a_table_leaves_the_rest_of_the_page(tmp_path):
    page = tmp_path / "page.md"
    other = "<!-- table: b -->\n| kept |\n<!-- end -->\n"
    page.write_text(f"Before\n<!-- table: a -->\n| old |\n<!-- end -->\nAfter\n{other}")
    tables.write(page, {"a": [["Model", "Bytes"], ["kws", 4332]]})
    table = "| Model | Bytes |\n|---|---|\n| kws | 4,332 |"
    written = f"<!-- table: a -->\n\n{table}\n\n<!-- end -->\n"
    assert page.read_text() == f"Before\n{written}After\n{other}"
    assert tables.read(page, "a") == [{"Model": "kws", "Bytes": "4,332"}]
