"""Reads the manual's code blocks, and follows a page as its reader would.

A page's `sh` blocks run in order, in one shell. A `text` block quotes the output of the `sh` block
before it, with a line of `...` for what it leaves out. A block whose paragraph ends in
"Save this as `NAME`:" is a file, and a command that must fail ends in "# exits with CODE".
"""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from support.paths import BUILD, ROOT

# These set a machine up. CI runs the scripts, and the release tests run pip.
SET_UP = re.compile(r"^(sudo apt install|pip install|scripts/(quickstart|test)\.sh).*\n", re.M)
_SEPARATOR = "\x1e"


@dataclass(frozen=True)
class Block:
    language: str
    text: str
    file_name: str | None


def blocks(page: str) -> list[Block]:
    """`page` is a path from the checkout's root."""
    pattern = r"(?:Save\s+this\s+as\s+`([^`]+)`:\n\n)?^```(\w*)\n(.*?)^```"
    found = re.findall(pattern, (ROOT / page).read_text(), re.M | re.S)
    return [Block(language, text, name or None) for name, language, text in found]


def code_blocks(page: str, language: str) -> list[str]:
    return [block.text for block in blocks(page) if block.language == language]


def is_quoted_from(quote: str, output: str) -> bool:
    lines = [r"(?:.*\n)*?" if x == "..." else re.escape(x) + "\n" for x in quote.splitlines()]
    return re.fullmatch("".join(lines), output) is not None


def _as_script(commands: str) -> str:
    failing = r"^(.*\S) +# exits with (\d+)$"
    checked = r"status=0; \1 || status=$?; test $status = \2"
    return re.sub(failing, checked, SET_UP.sub("", commands), flags=re.M)


def follow(page: str, folder: Path, programs: Path = BUILD / "bin") -> list[str]:
    """Follows the page in `folder`, which gets `examples/`. Returns each `sh` block's output."""
    if not (folder / "examples").exists():
        (folder / "examples").symlink_to(ROOT / "examples")
    scripts: list[str] = []
    quotes: list[tuple[int, str]] = []
    for block in blocks(page):
        if block.file_name:
            (folder / block.file_name).write_text(block.text)
        elif block.language == "sh":
            scripts.append(_as_script(block.text))
        elif block.language == "text":
            quotes.append((len(scripts) - 1, block.text))
    assert scripts, f"{page} has no commands"

    env = {k: v for k, v in os.environ.items() if not k.startswith(("CMAKE_", "TOOLKIT_"))}
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", f"printf '{_SEPARATOR}'\n".join(scripts)],
        cwd=folder,
        env={**env, "PATH": f"{programs}:{env['PATH']}"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )
    outputs = done.stdout.split(_SEPARATOR)
    assert done.returncode == 0, f"{page}:\n{scripts[len(outputs) - 1]}\n{outputs[-1]}"
    assert "warning:" not in done.stdout, done.stdout
    wrong = [
        f"{page} quotes\n{quote}\nbut\n{scripts[at]}\nprints\n{outputs[at]}"
        for at, quote in quotes
        if not is_quoted_from(quote, outputs[at])
    ]
    assert not wrong, "\n".join(wrong)
    return outputs
