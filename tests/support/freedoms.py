"""Gives a seeded graph a random board and flags, so that the planner's freedoms meet each other."""

import random
from collections import Counter
from pathlib import Path
from typing import Any, Literal

import numpy as np

from support import cli, emitted, firmware, tflm
from support.bottlenecks import Bottleneck
from support.float_math import Window
from support.inputs import inputs_of
from support.local_graph import local_model
from support.long_lived import random_long_lived
from support.model import Model
from support.network import Network
from support.random_graph import random_model
from support.sliding_graph import random_slide
from support.streams import Stream

Flags = list[cli.Argument]

_BASES = ("mcu", "mcu", "mcu", "cortex-m0plus", "cortex-m4", "cortex-m55", "riscv32")
_HOP_EDGES: tuple[Flags, ...] = ([], [], ["--keep-inputs"], ["--external-inputs"])
_EDGES: tuple[Flags, ...] = (
    *_HOP_EDGES,
    ["--stream-input"],
    ["--stream-output"],
    ["--stream-input", "--stream-output"],
)
_WINDOWS = 12


def check_seed(seed: int, folder: Path) -> Counter[str]:
    """It counts what the plan used, and leaves its files in `folder`. A fault is an exception."""
    trial = _Trial(seed, folder)
    kinds = (
        trial.hop,
        trial.local,
        trial.long_lived,
        trial.hop,
        trial.forked,
        trial.bottlenecks,
        trial.tiles_for_tflm,
    )
    return Counter(kinds[seed % len(kinds)]())


def _freedoms_in(plan: cli.Plan) -> list[str]:
    steps, loops = plan["steps"], [g for g in plan["groups"] if g["kind"] == "cascade"]
    used = {
        "hops": "hop" in plan,
        "cascades": loops,
        "recomputation": plan.get("recomputed_macs"),
        "copied tiles": any("tiles" in step for step in steps),
        "copied weights": any("copies_weights" in step for step in steps),
        "split tensors": any("head_rows" in step for step in steps),
        "fused groups": any(step["operator"] == "GROUP" for step in steps),
        "streams": any(loop.get("streams") for loop in loops),
    }
    names = [name for name, is_used in used.items() if is_used]
    return [*names, *["three or more of these"] * (len(names) >= 3)]


class _Trial:
    def __init__(self, seed: int, folder: Path) -> None:
        self.seed, self.folder = seed, folder
        self.random = random.Random(f"freedoms {seed}")
        self.base = self.random.choice(_BASES)
        self.model, self.stored_plan = folder / "model.tflite", folder / "plan.json"
        self.board = folder / "board.json"
        self.has_storage = self.chance(0.2)

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def dtype(self) -> Literal["int8", "float32"]:
        return "float32" if self.chance(0.2) else "int8"

    def recomputation(self) -> Flags:
        return ["--max-recompute", self.random.choice(["1", "1.25", "2", "3"])]

    def write_board(self, ram_bytes: int) -> None:
        keys: dict[str, Any] = {"extends": self.base, "dma": self.chance(0.5)}
        if self.chance(0.6):
            fast = max(16, ram_bytes // self.random.randint(1, 8))
            slow = {"name": "slow", "size": "8M", "cost": self.random.choice([3, 20, 200])}
            keys["memories"] = [{"name": "fast", "size": fast}, slow]
            keys["cache_line"] = self.random.choice([1, 8, 32])
            keys |= {f"{end}_memory": "slow" for end in ("input", "output") if self.chance(0.2)}
        if self.has_storage:
            keys["storage"] = {"size": "16M"}
        elif self.chance(0.3):
            keys["flash"] = {"wait_states": 40, "line_bytes": 32, "data_cache": 256}
        cli.write_json(self.board, keys)

    def plan(self, *flags: cli.Argument) -> list[str]:
        """Stores a plan, and names what it uses. No budget is below what the goal of size takes."""
        whole = cli.plan(self.model, "mcu", "--no-rewrite", "--strategy", "greedy-by-size")
        self.write_board(whole["ram_bytes"])
        plan = cli.plan(self.model, self.board, *flags, "--optimize", "size")
        has_budget = self.chance(0.5)
        if has_budget:
            budget = int(plan["ram_bytes"] * (1 + self.random.random() ** 2))
            goal = self.random.choice(["speed", "speed", "size"])
            plan = cli.plan(self.model, self.board, *flags, "--optimize", goal, "--budget", budget)
            assert plan["ram_bytes"] <= budget, f"{plan['ram_bytes']} bytes exceed {budget}"
        elif self.chance(0.3):
            plan = cli.plan(self.model, self.board, *flags, "--optimize", "speed")
        cli.write_json(self.stored_plan, plan)
        return [*_freedoms_in(plan), *["budgets"] * has_budget]

    def check(self, graph: Model, is_exact_on_tflm: bool) -> list[str]:
        """The reference is TFLM, or else the model as it is, run whole."""
        graph.save(self.model)
        feeds = [inputs_of(self.model, seed) for seed in (1, 2)]
        if is_exact_on_tflm:
            expected = b"".join(tflm.run(self.model, feeds).output_bytes)
        else:
            as_given = "--no-rewrite", "--strategy", "greedy-by-size"
            expected = emitted.run_in_toolkit(self.model, feeds, self.base, *as_given)
        used = self.plan(*self.random.choice(_EDGES), *self.recomputation())
        stored = "--plan", self.stored_plan
        found = emitted.run_in_toolkit(self.model, feeds, self.board, *stored, "--check")
        assert found == expected, "the stored plan gives other outputs than the reference"
        if self.base == "mcu" and not self.has_storage and self.chance(0.15):
            source = firmware.emit(self.model, self.board, self.folder / "c", *stored)
            found = emitted.run_folder(source, feeds, ["-Og", *emitted.SANITIZED[1:]])
            assert found == expected, "the emitted C gives other outputs than the reference"
            used.append("emitted C")
        return used

    def local(self) -> list[str]:
        return self.check(local_model(self.seed), is_exact_on_tflm=False)

    def long_lived(self) -> list[str]:
        return self.check(random_long_lived(self.seed, self.dtype()), is_exact_on_tflm=False)

    def forked(self) -> list[str]:
        dtype = self.dtype()
        return self.check(random_model(self.seed, dtype), is_exact_on_tflm=dtype == "int8")

    def bottlenecks(self) -> list[str]:
        between, numbers = self.random.randint, np.random.default_rng(self.seed)

        def pair(*choices: int) -> tuple[int, int]:
            return self.random.choice(choices), self.random.choice(choices)

        network = Network("int8")
        x = network.input(numbers.normal(size=(2, between(4, 9), between(4, 9), between(1, 8))))
        for _ in range(between(1, 3)):
            block = Bottleneck(
                expanded=between(40, 200),
                channels=x.shape[3] if self.chance(0.6) else between(1, 8),
                start=pair(1, 3, 5) if self.chance(0.5) else None,
                middle=pair(2, 3, 5) if self.chance(0.8) else None,
                window=Window(pair(1, 1, 1, 2)),
            )
            x = block.add_to(network, x, numbers)
        network.output(x)
        return self.check(Model([network.graph]), is_exact_on_tflm=True)

    def hop(self) -> list[str]:
        slide = random_slide(self.seed, self.folder)
        self.model = slide.model
        stream = Stream(slide, self.random.randint(1, 8), _WINDOWS, self.seed)
        sliding = "--hop", stream.hop, "--hop-axis", slide.axis
        used = self.plan(*sliding, *self.random.choice(_HOP_EDGES), *self.recomputation())
        stream.assert_run_gives_expected(self.folder, "--plan", self.stored_plan, "--check")
        return used

    def tiles_for_tflm(self) -> list[str]:
        random_long_lived(self.seed, "int8").save(self.model)
        planned, feeds = self.folder / "planned.tflite", [inputs_of(self.model)]
        flags = ["--tile", *["--overlap"] * self.chance(0.5), *self.recomputation()]
        plan = cli.plan(self.model, "mcu", *flags, "-o", planned)
        (expected,) = tflm.run(self.model, feeds).output_bytes
        assert tflm.run(planned, feeds).output_bytes == [expected], "TFLM's outputs have changed"
        found = emitted.run_in_toolkit(planned, feeds, "mcu", "--check")
        assert found == expected, "the planned model gives other outputs than on TFLM"
        return ["tiles for TFLM"] * any(step["operator"] == "SLICE" for step in plan["steps"])
