"""Prints docs/reference/operators.md, from the plugins' answers for a sample of each operator.

PYTHONPATH=tests .venv/bin/python scripts/operator_page.py > docs/reference/operators.md
"""

import re
import tempfile
import textwrap
from collections import defaultdict
from pathlib import Path
from typing import Any

from support import cli
from support.costs.models import whole_model
from support.model import Model
from support.operator_samples import circle_samples, sample_model
from support.paths import ROOT
from support.signal_operators import signal_samples

TYPES = {
    "float32": "f32",
    "float16": "f16",
    "int8": "i8",
    "uint8": "u8",
    "int16": "i16",
    "int32": "i32",
    "int64": "i64",
    "bool": "bool",
}
SIGNAL_TYPES = {"float32": "f32", "int16": "i16", "int32": "i32", "uint32": "u32", "uint64": "u64"}
AS_GIVEN = ["--allow-unsupported", "--strategy", "greedy-by-size"]

Column = dict[str, str]  # the types that a plugin takes, by operator

PAGE = """\
# Operators

Each table lists the element types for which a plugin accepts an operator. The type is that of the
main operand: the source of a conversion, or the activations of a layer. i16 layers have i8 weights;
[Hybrid, int4 and int16 models](quantisation.md) gives the other types of weights.

| Mark | Meaning |
|---|---|
| any | {types} |
| (i8) | Only some forms, such as without broadcasting, or only over the whole image |
| i8* | A [tuned kernel](targets.md#tuned-kernels) runs at least one form |

The answers are for typical shapes and options. [Running](running.md#kernels),
[TFLM's kernels](tflm-kernels.md#what-tflm-cannot-run) and [Targets](targets.md) give the
exceptions, and `toolkit plan -v` names the kernel of every operator in your model. A builtin
operator that is missing here has no kernel under `native` or `tflm`.
[Custom operators](custom-operators.md), other than the Signal ones, and
[ONE's runtimes](migrating-from-one.md) are not listed. The plugins `riscv` and `ethosu` have their
own pages: [what `riscv` takes](kernels/riscv.md), and [Ethos-U](ethos-u.md).

This page is generated from the built plugins, and a test keeps it current:

```sh
PYTHONPATH=tests .venv/bin/python scripts/operator_page.py > docs/reference/operators.md
```

## mcu

Every shipped profile ends with this plugin, so these operators are available on every target,
unless an earlier plugin [refuses](targets.md) a shape. The later tables list the kernels that are
asked first.

{mcu}

## Signal operators

These [custom operators](custom-operators.md#signal-operators) have kernels only in `mcu`.
The type is that of input 0.

{signal}

## cmsisnn under `native`

{cmsisnn}

## cmsisnn under `tflm`

For other types, such as f32, TFLM's CMSIS-NN build runs reference code.

{cmsisnn_on_tflm}

## linux and xnnpack

Both serve `native`, and neither serves `tflm`. The `xnnpack` column is for Debian 12's release of
the library; that profile asks `linux` next.

{linux}

## ONNX

The [ONNX reader](onnx.md) turns these into the operators above. It refuses by name any other
operator, and any type or attribute that it cannot convert.

{onnx}

These are in ONNX Runtime's domain, `com.microsoft`:

{microsoft}"""


def cell(samples: dict[str, list[dict[str, Any]]], plugin: str) -> str:
    """`samples` has the steps of one operator, by type."""
    words = []
    for dtype, steps in samples.items():
        kernels = [step["kernel"] for step in steps if step["plugin"] == plugin]
        kernels = [kernel for kernel in kernels if "has none for" not in kernel]
        word = TYPES[dtype] + "*" * any(kernel.startswith("tkt_") for kernel in kernels)
        if kernels:
            words.append(word if len(kernels) == len(steps) else f"({word})")
    return "any" if words == list(TYPES.values()) else " ".join(words)


def column(models: dict[str, Path], plugin: str, profile: str, runtime: str = "native") -> Column:
    samples: dict[str, dict[str, list[dict[str, Any]]]] = defaultdict(lambda: defaultdict(list))
    for dtype, model in models.items():
        for step in cli.plan(model, profile, "--runtime", runtime, *AS_GIVEN)["steps"]:
            name = step.get("custom_name", step["operator"]).removeprefix("COUNTED_")
            samples[name][dtype].append(step)
    cells = {operator: cell(by_type, plugin) for operator, by_type in samples.items()}
    return {operator: text for operator, text in cells.items() if text}


def by_core(models: dict[str, Path], runtime: str) -> dict[str, Column]:
    """Cores with the same answers share a column."""
    cores = [path.stem for path in (ROOT / "configs").glob("cortex-m*.json")]
    cores.sort(key=lambda name: int("".join(filter(str.isdigit, name))))
    columns = {core: column(models, "cmsisnn", core, runtime) for core in cores}
    return {
        ", ".join(f"`{core}`" for core in cores if columns[core] == answers): answers
        for answers in columns.values()
    }


def signal_column(folder: Path, runtime: str) -> Column:
    samples = signal_samples()
    model = whole_model(samples).save(folder / "signal.tflite")
    types: dict[str, list[str]] = defaultdict(list)
    for step in cli.plan(model, "mcu", "--runtime", runtime, *AS_GIVEN)["steps"]:
        x = samples[step["index"]].inputs[0]
        if x and step["plugin"] == "mcu":
            types[step["custom_name"]].append(x.type)
    return {
        name: " ".join(word for dtype, word in SIGNAL_TYPES.items() if dtype in taken)
        for name, taken in types.items()
    }


def table(columns: dict[str, Column]) -> str:
    operators = sorted({operator for answers in columns.values() for operator in answers})
    rows = [["Operator", *columns], ["---"] * (1 + len(columns))]
    rows += [[name, *(answers.get(name, "") for answers in columns.values())] for name in operators]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def onnx_operators(is_microsoft: bool) -> str:
    """Each family of the reader has a table, with a line for each operator."""
    tables = "".join(path.read_text() for path in ROOT.glob("core/formats/onnx/*/table.cpp"))
    entries = re.findall(r'^ +\{"(\w+)", (.*)\},$', tables, re.M)
    names = [name for name, rest in entries if ("microsoft" in rest.lower()) == is_microsoft]
    return textwrap.fill(", ".join(sorted(names)) + ".", 100)


def page(folder: Path) -> str:
    models = {dtype: folder / f"{dtype}.tflite" for dtype in TYPES}
    for dtype, path in models.items():
        path.write_bytes(sample_model(dtype))
    circles = {
        dtype: Model([circle_samples(dtype)]).save(folder / f"{dtype}.circle") for dtype in TYPES
    }
    portable = {
        "`native`: portable kernels": column(models, "mcu", "mcu") | column(circles, "mcu", "mcu"),
        "`tflm`: reference kernels": column(models, "mcu", "mcu", "tflm"),
    }
    return PAGE.format(
        types=", ".join(TYPES.values()),
        onnx=onnx_operators(False),
        microsoft=onnx_operators(True),
        mcu=table(portable),
        signal=table({f"`{name}`": signal_column(folder, name) for name in ("native", "tflm")}),
        cmsisnn=table(by_core(models, "native")),
        cmsisnn_on_tflm=table(by_core(models, "tflm")),
        linux=table({f"`{name}`": column(models, name, name) for name in ("linux", "xnnpack")}),
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        print(page(Path(name)))
