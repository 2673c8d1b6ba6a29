"""The manual's links lead somewhere, its index is whole, and its generated pages are current."""

import re
import subprocess
import sys

import pytest

from support.paths import ROOT
from support.projects import call

REFERENCE = ROOT / "docs" / "reference"
PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md"), *(ROOT / "examples").rglob("*.md")]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def links(page):
    """Gives the file and the anchor of each link within the project."""
    targets = re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in targets]


def anchors(page):
    """Spells the headings as GitHub does."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [
        f"{page.relative_to(ROOT)}: {file}#{anchor}"
        for page in PAGES
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_every_page_that_the_source_names_exists():
    folders = "api apps cmake core examples plugins python scripts sdk tests/e2e tests/support"
    command = ["grep", "-rhoIE", r"\bdocs/[a-z/-]+\.md", *folders.split()]
    named = set(call(*command, folder=ROOT).split())
    assert {name for name in named if not (ROOT / name).exists()} == set()


def test_the_index_lists_every_page_of_the_reference():
    index = REFERENCE / "README.md"
    assert set(REFERENCE.rglob("*.md")) - {file for file, _ in links(index)} == {index}


@pytest.mark.parametrize(
    ("script", "page"),
    [
        ("command_page.py", "docs/reference/commands.md"),
        ("profile_page.py", "docs/reference/profile-keys.md"),
        pytest.param("operator_page.py", "docs/reference/operators.md", marks=pytest.mark.slow),
    ],
)
def test_a_generated_page_is_current(script, page, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"))
    generated = subprocess.check_output([sys.executable, ROOT / "scripts" / script], text=True)
    assert (ROOT / page).read_text() == generated, f"scripts/{script} prints it anew"
