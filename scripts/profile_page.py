"""Prints docs/reference/profile-keys.md, from the descriptions and defaults in the schema.

PYTHONPATH=tests .venv/bin/python scripts/profile_page.py > docs/reference/profile-keys.md
"""

import json
from typing import Any

from support.paths import ROOT

PAGE = """\
# The keys of a profile

[Profiles](profiles.md) says how to use these. A size is a number of bytes, or text such as
`"256K"`, `"256 KiB"` or `"0x40000"`. A default holds where no extended profile gives the key.
`scripts/profile_page.py` writes this page from `profile.schema.json`, and a test keeps it current.

{top}

## A memory

These are the keys of each entry of [`memories`](profiles.md#memories).

{memory}

## Flash

These are the keys of [`flash`](profiles.md#flash).

{flash}

## Storage

These are the keys of [`storage`](copies.md#weights-in-storage).

{storage}

## A custom operator

These are the keys of each entry of [`custom_operators`](custom-functions.md#the-profiles-entry).

{custom_operator}"""


def table(schema: dict[str, Any]) -> str:
    lines = ["| Key | Meaning | Default |", "|---|---|---|"]
    for key, rule in schema["properties"].items():
        default = f"`{json.dumps(rule['default'])}`" if "default" in rule else ""
        lines.append(f"| `{key}` | {rule['description']} | {default} |")
    return "\n".join(lines)


def page() -> str:
    schema = json.loads((ROOT / "configs/schemas/profile.schema.json").read_text())
    return PAGE.format(
        top=table(schema),
        memory=table(schema["$defs"]["memory"]),
        flash=table(schema["properties"]["flash"]),
        storage=table(schema["properties"]["storage"]),
        custom_operator=table(schema["$defs"]["custom_operator"]),
    )


if __name__ == "__main__":
    print(page())
