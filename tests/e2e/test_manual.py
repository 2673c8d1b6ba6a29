"""The installed man page and completion scripts, through man and real shells."""

import contextlib
import os
import pty
import re
import subprocess

import pytest

from support import cli
from support.paths import BUILD
from support.projects import call

SHARE = BUILD / "share"


def test_the_man_page_has_every_command_with_its_flags():
    page = call("env", "MANWIDTH=200", "man", "--warnings=w", "-l", SHARE / "man/man1/toolkit.1")
    assert "troff" not in page
    sections = dict(re.findall(r"^   (\S+)\n((?:    .*\n|\n)+)", page, re.M))
    overview = cli.toolkit("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    commands = [line.split()[0] for line in overview.splitlines()]
    assert list(sections) == commands
    for command in commands:
        flags = re.findall(r"--[a-z-]+", cli.toolkit(command, "--help").stdout)
        assert {flag for flag in flags if flag not in sections[command]} == {"--help"}


SHELLS = {
    "bash": (["bash", "--norc", "-i"], f"source '{SHARE}/bash-completion/completions/toolkit'"),
    "zsh": (
        ["zsh", "-f", "-i"],
        f"fpath+='{SHARE}/zsh/vendor-completions'; autoload compinit; compinit -u -D",
    ),
}
# What is typed, and the words that the program then gets.
TYPED = {
    "insp\tmy\t--verb\t": "inspect|my model.tflite|--verbose",
    "plan m --target-p\tcortex-m8\t--io-layout \t": (
        "plan|m|--target-profile|cortex-m85|--io-layout|nhwc"
    ),
    "emit m --target-profile boa\t--depf\t": "emit|m|--target-profile|board.json|--depfile",
    "emit m -o bui\tx": "emit|m|-o|built/x",
    "run m --optimize sp\t--strategy g\t": "run|m|--optimize|speed|--strategy|greedy-by-size",
    "help ver\t": "help|verify",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_the_tab_key_completes_commands_flags_and_values(tmp_path, shell):
    for name in ("my model.tflite", "board.json", "built.txt"):
        (tmp_path / name).touch()
    (tmp_path / "built").mkdir()
    command, setup = SHELLS[shell]
    lines = [setup, "toolkit() { local IFS='|'; echo \"$*\" >>words; }"]
    lines += [f"toolkit {typed}" for typed in TYPED]

    keyboard, terminal = pty.openpty()
    os.write(keyboard, "\n".join([*lines, "exit\n"]).encode())
    with subprocess.Popen(
        ["setsid", "--ctty", "--wait", "timeout", "--foreground", "--signal=KILL", "60", *command],
        stdin=terminal,
        stdout=terminal,
        stderr=terminal,
        cwd=tmp_path,
        env={"PATH": os.environ["PATH"], "HOME": str(tmp_path), "TERM": "xterm"},
    ):
        os.close(terminal)
        with contextlib.suppress(OSError):
            while os.read(keyboard, 4096):
                pass
    os.close(keyboard)
    assert (tmp_path / "words").read_text().splitlines() == list(TYPED.values())
