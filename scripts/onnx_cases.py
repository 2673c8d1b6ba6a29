"""Runs the node test cases of the `onnx` package, and counts those that pass.

PYTHONPATH=tests .venv/bin/python scripts/onnx_cases.py [-v] [OPERATOR ...]
"""

import argparse
from collections import Counter

from support.onnx_node_cases import Verdict, all_cases, judge, judge_folded, outcomes_of


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("operators", nargs="*", metavar="OPERATOR", help="such as Conv")
    parser.add_argument("-k", default="", metavar="TEXT", help="only cases with this in their name")
    parser.add_argument("-v", action="store_true", help="also list the refused cases")
    parser.add_argument("--fold", action="store_true", help="make every input a constant")
    options = parser.parse_args()
    cases = [
        case
        for case in all_cases()
        if options.k in case.name and (not options.operators or case.operator in options.operators)
    ]
    if not cases:
        parser.error("no case matches")
    outcomes = outcomes_of(cases, judge_folded if options.fold else judge)
    for name, outcome in outcomes.items():
        if outcome.verdict is Verdict.FAILED or (options.v and outcome.verdict is Verdict.REFUSED):
            print(f"{outcome.verdict.name} {name}: {outcome.reason}")
    counts = Counter(outcome.verdict for outcome in outcomes.values())
    print(f"Of {len(cases)} cases:")
    for verdict in Verdict:
        print(f"{counts[verdict]:6} {verdict.value}")
    return int(counts[Verdict.FAILED] != 0)


if __name__ == "__main__":
    raise SystemExit(main())
