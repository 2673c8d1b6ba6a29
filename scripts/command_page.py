"""Prints docs/reference/commands.md, from the built program's own help.

PYTHONPATH=tests .venv/bin/python scripts/command_page.py > docs/reference/commands.md
"""

import re
from dataclasses import dataclass

from support import cli

PLANNING_COMMANDS = ("plan", "run", "emit", "measure")

PAGE = """\
# Commands

`toolkit COMMAND --help` and the man page say the same. `scripts/command_page.py` writes this page
from that help, and a test keeps it current.

{overview}

{exit_codes}

A size is a number of bytes, or text such as `256K`, where K is 1,024. `toolkit --version` prints
the version, and `toolkit --prefix` the folder of the [installation](installing.md).
`circle_execution_plan` has [a page of its own](migrating-from-one.md).

{commands}

## Planning flags

`plan`, `run`, `emit` and `measure` all take these. [Planning](planning.md#flags) has their rules.

{planning}"""

Flag = tuple[str, str]  # These are its spelling and its meaning.


@dataclass(frozen=True)
class Help:
    usage: str
    summary: str
    sections: dict[str, list[Flag]]
    examples: list[str]

    def flags(self) -> list[Flag]:
        return [flag for flags in self.sections.values() for flag in flags]


def read_help(command: str) -> Help:
    text = cli.toolkit(command, "--help").stdout
    usage, summary, *sections, examples = text.strip().split("\n\n")
    [column] = [line.index("show this") for line in text.splitlines() if "[ --help ]" in line]
    flags: dict[str, list[Flag]] = {}
    for section in sections:
        heading, *lines = re.sub(rf" *\n {{{column}}}", " ", section).splitlines()
        flags[heading.removesuffix(":")] = [
            (re.sub(r" \[ (\S+) \]", r", \1", line[:column].strip()), line[column:].strip())
            for line in lines
            if "[ --help ]" not in line
        ]
    lines = [line.strip() for line in examples.splitlines()[1:]]
    return Help(usage.removeprefix("Usage: "), summary, flags, lines)


def table(heading: str, rows: list[tuple[str, str]]) -> str:
    cells = [(heading, "Meaning"), ("---", "---"), *rows]
    return "\n".join("| " + " | ".join(c.replace("|", r"\|") for c in row) + " |" for row in cells)


def flag_table(flags: list[Flag]) -> str:
    rows = [(f"`{name}`", re.sub(r"--[a-z-]+", r"`\g<0>`", meaning)) for name, meaning in flags]
    return table("Flag", rows)


def command_section(command: str, text: Help, shared: set[Flag]) -> str:
    plans = command in PLANNING_COMMANDS
    own = [flag for flag in text.flags() if not (plans and flag in shared)]
    more = " It also takes the [planning flags](#planning-flags)." if plans else ""
    parts = [f"## {command}", f"    {text.usage}", text.summary + more, flag_table(own)]
    return "\n\n".join([*parts, "\n".join(["```sh", *text.examples, "```"])])


def page() -> str:
    overview = cli.toolkit("--help").stdout
    listed = overview.partition("Commands:\n")[2].partition("\n\n")[0]
    helps = {line.split()[0]: read_help(line.split()[0]) for line in listed.splitlines()}
    shared = set.intersection(*(set(helps[name].flags()) for name in PLANNING_COMMANDS))
    planning = {
        heading: [flag for flag in flags if flag in shared]
        for heading, flags in helps["plan"].sections.items()
    }
    return PAGE.format(
        overview=table("Command", [(f"[`{n}`](#{n})", text.summary) for n, text in helps.items()]),
        exit_codes=overview.splitlines()[-1],
        commands="\n\n".join(command_section(n, text, shared) for n, text in helps.items()),
        planning="\n\n".join(f"### {h}\n\n{flag_table(f)}" for h, f in planning.items() if f),
    )


if __name__ == "__main__":
    print(page())
