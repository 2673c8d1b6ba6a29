"""The figures that the docs claim, and how near to them the product must stay."""

from dataclasses import dataclass

from support import corpus, tables
from support.measure import Figures
from support.paths import ROOT

SHORT_PAGE = ROOT / "docs" / "figures.md"
FULL_PAGE = ROOT / "docs" / "reference" / "all-figures.md"
FEATURES_PAGE = FULL_PAGE.with_name("feature-figures.md")
TOLERANCE = 0.05

MLPERF = ["kws", "vww", "resnet", "ad"]
M4, M55, BOARD = "cortex-m4", "cortex-m55", "stm32l4r5"

# These are the keys of `toolkit measure`, by their columns in the full page.
FIRMWARE_COLUMNS = {
    "Instructions": "instructions",
    "Cycles, estimated": "cycles",
    "RAM": "ram_bytes",
    "Stack": "stack_bytes",
    "Flash": "flash_bytes",
}


@dataclass(frozen=True)
class Claim:
    """It is a row of the short page, with a cell for each MLPerf Tiny model."""

    table: str
    label: str
    profile: str
    goal: str = "size"


CLAIMS = [
    Claim("ram", "Toolkit, Cortex-M4", M4),
    Claim("ram", "Toolkit, Cortex-M55", M55),
    Claim("instructions", "Toolkit, Cortex-M4", M4),
    Claim("instructions", "Toolkit, Cortex-M55", M55),
    Claim("cycles", "Toolkit, STM32L4R5, `--optimize speed`: estimated", BOARD, "speed"),
    Claim("cycles", "Toolkit, Cortex-M55: estimated", M55),
    Claim("flash", "Toolkit, Cortex-M4", M4),
]


def stem_of(name: str) -> str:
    return f"mlperf_{name}_int8"


def quantity(table: str, figures: Figures) -> float:
    """Returns what that table of the short page shows: bytes, or millions."""
    if table == "ram":
        return int(figures["ram_bytes"] + figures["stack_bytes"])
    return int(figures["flash_bytes"]) if table == "flash" else float(figures[table] / 1e6)


def of_tflm(name: str, core: str, kernels: str = "cmsis") -> Figures:
    """These were recorded, and have the keys of `toolkit measure`."""
    (row,) = (
        row
        for row in corpus.table("facts/cortex_m_baseline.csv")
        if (row["model"], row["core"]) == (stem_of(name), core) and kernels in row["kernels"]
    )
    return {
        "instructions": int(row["instructions"]),
        "ram_bytes": int(row["arena_total"]),
        "stack_bytes": int(row["stack_bytes"]),
        "flash_bytes": int(row["flash_incl_model"]),
    }


def number(cell: str) -> float:
    return float(cell.replace(",", "").rstrip("*"))


def full_row(table: str, *keys: str) -> dict[str, str]:
    """Returns the row of the full page whose first cells are `keys`."""
    (row,) = (r for r in tables.read(FULL_PAGE, table) if tuple(r.values())[: len(keys)] == keys)
    return row


def assert_near(found: float, claimed: str, what: str) -> None:
    """A figure that has become better fails too, so that the next loss is seen."""
    assert abs(found - number(claimed)) <= TOLERANCE * number(claimed), (
        f"{what}: the docs claim {claimed}, but it is {found:,.6g}. "
        "If that is intended, measure it again by the command that its page gives."
    )


def assert_firmware_as_claimed(figures: Figures, stem: str, profile: str, goal: str) -> None:
    """It holds whichever keys of `toolkit measure` it is given. A stack counts with the RAM."""
    row = full_row("firmware", stem, f"`{profile}`", goal)
    claimed = {key: row[title] for title, key in FIRMWARE_COLUMNS.items()}
    what = f"{stem} on {profile}, for {goal}"
    for key in claimed.keys() & figures.keys() - {"stack_bytes"}:
        assert_near(figures[key], claimed[key], f"{key} of {what}")
    if "stack_bytes" in figures:
        both = number(claimed["ram_bytes"]) + number(claimed["stack_bytes"])
        assert_near(quantity("ram", figures), f"{both:,.0f}", f"RAM and stack of {what}")
