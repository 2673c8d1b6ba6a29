"""Reads and writes the tables that stand between markers in a page of the docs."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

Table = Sequence[Sequence[object]]  # Its first row is the head.


def _between_markers(name: str, text: str) -> slice:
    start = text.index(marker := f"<!-- table: {name} -->\n") + len(marker)
    return slice(start, text.index("<!-- end -->", start))


def line_of(cells: Iterable[object]) -> str:
    words = (f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in cells)
    return f"| {' | '.join(words)} |"


def write(page: Path, tables: Mapping[str, Table]) -> None:
    text = page.read_text()
    for name, (head, *rows) in tables.items():
        old = _between_markers(name, text)
        lines = [line_of(head), f"{'|---' * len(head)}|", *map(line_of, rows)]
        text = text[: old.start] + "\n" + "\n".join(lines) + "\n\n" + text[old.stop :]
    page.write_text(text)


def read(page: Path, name: str) -> list[dict[str, str]]:
    """Each row maps the titles of the head to its cells."""
    text = page.read_text()
    lines = text[_between_markers(name, text)].strip().splitlines()
    head, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return [dict(zip(head, row, strict=True)) for row in rows]
