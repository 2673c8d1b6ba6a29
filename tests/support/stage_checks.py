"""Holds the plans of one random graph to `run --check`, to each other, and to emitted C."""

from collections import Counter
from pathlib import Path

from support import cli, emitted, firmware
from support.inputs import lcg_inputs
from support.local_graph import local_model

PROFILES = ("mcu", "cortex-m55", "cortex-m4")
STREAMS: tuple[list[str], ...] = (
    [],
    ["--stream-input"],
    [],
    ["--stream-input", "--stream-output"],
    ["--stream-output"],
)


def stages_of(plan: cli.Plan) -> list[str]:
    loops = [group for group in plan["groups"] if group["kind"] == "cascade"]
    return [step["operator"] for g in loops for step in plan["steps"][g["lower"] : g["upper"]]]


def check_seed(seed: int, folder: Path, as_c: bool = False) -> Counter[str]:
    """It counts the operators that were stages at the least size."""
    graph = local_model(seed)
    model = graph.save(folder / "model.tflite")
    feeds = [lcg_inputs([(t.shape, t.type) for t in graph.subgraphs[0].inputs])]
    profile, streams = PROFILES[seed % len(PROFILES)], STREAMS[seed % len(STREAMS)]
    as_given = "--no-rewrite", "--strategy", "greedy-by-size"
    expected = emitted.run_in_toolkit(model, feeds, profile, *as_given)

    least = cli.plan(model, profile, "--optimize", "size", *streams)
    low = least["ram_bytes"]
    high = max([low, *(point["ram_bytes"] for point in least.get("trade_off", []))])
    goals: list[list[cli.Argument]] = [["--optimize", "size"]]
    for budget in sorted({low + (high - low) * third // 3 for third in (1, 2)} - {low}):
        goals.append(["--optimize", "speed", "--budget", budget])
    for goal in goals:
        found = emitted.run_in_toolkit(model, feeds, profile, "--check", *goal, *streams)
        assert found == expected, f"seed {seed} on {profile} with {goal} {streams}"
    if as_c:
        source = firmware.emit(model, "mcu", folder / "c", *streams[: "--stream-input" in streams])
        assert emitted.run_folder(source, feeds) == expected, f"seed {seed} as C"
    return Counter(stages_of(least))
