"""Measures a family's generated layers, and writes the tables from which `plan` estimates.

PYTHONPATH=tests .venv/bin/python scripts/fit_costs.py portable --core cortex-m4
"""

import argparse
import importlib

from costs.samples import lacking_figures, measure
from costs.table import table_text

from support.costs.layers import Layers
from support.paths import ROOT

TABLES = ROOT / "plugins" / "costs" / "tables"


def main() -> None:
    modules = (ROOT / "tests" / "support" / "costs" / "families").glob("[a-z]*.py")
    families = sorted(module.stem for module in modules)
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("families", nargs="+", choices=families)
    parser.add_argument("--core", help="default: each that the family has kernels for")
    parser.add_argument(
        "--new", action="store_true", help="add the kernels that a table lacks, and keep the rest"
    )
    arguments = parser.parse_args()
    for family in arguments.families:
        module = importlib.import_module(f"support.costs.families.{family}")
        if arguments.core not in (None, *module.CORES):
            parser.error(f"{family} has kernels only for {', '.join(module.CORES)}")
        layers = Layers(seed=0)
        module.draw(layers)
        for core in [arguments.core] if arguments.core else module.CORES:
            path, operators = TABLES / core / f"{family}.txt", layers.operators
            if arguments.new:
                operators = lacking_figures(family, core, operators)
            print(f"{family} on {core}: {len(operators)} layers ", end="", flush=True)
            goals = getattr(module, "GOALS", ("size", "speed"))
            samples = measure(family, core, goals, operators, getattr(module, "FLAGS", ()))
            if not samples.steps:
                parser.exit(1, f"No layer got a kernel of the family named {family}.\n")
            text, report = table_text(
                family, core, samples, path.read_text() if arguments.new else ""
            )
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            print(report)


if __name__ == "__main__":
    main()
