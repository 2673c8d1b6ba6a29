"""The HTML report, used in a browser and compared with the JSON plan."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Browser, Page, expect

from support import blocked, cli, corpus, large_models, sliding_models, small_models, timed
from support.browser import chromium
from support.float_math import Window
from support.model import Model, Subgraph, Tensor
from support.paths import BUILD, EXAMPLE

pytestmark = pytest.mark.slow

Report = Callable[..., tuple[Page, cli.Plan]]

BASELINE = ("--strategy", "greedy-by-size")
# Roughly the room that a chart leaves for its axes, in pixels.
LEFT, RIGHT, TOP, BOTTOM = 55, 6, 22, 36

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    with chromium() as started:
        yield started


@pytest.fixture
def report(browser: Browser, tmp_path: Path) -> Iterator[Report]:
    """Plans and opens a report. An error, a dialog or a request for anything else fails."""
    file = tmp_path / "plan.html"
    page = browser.new_page(viewport={"width": 1280, "height": 1400}, offline=True)
    faults: list[object] = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: message.type == "error" and faults.append(message))
    page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
    page.on("request", lambda request: request.url == file.as_uri() or faults.append(request))

    def open_report(model, profile, *flags, exit_code=cli.DONE):
        path = model.save(tmp_path / "model.tflite") if isinstance(model, Model) else model
        plan = cli.plan(path, profile, "--report", file, *flags, exit_code=exit_code)
        page.goto(file.as_uri())
        return page, plan

    yield open_report
    page.close()
    assert not faults


def rows(page: Page, section: str) -> list[list[str]]:
    return page.locator(f"#{section} tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.innerText))"
    )


def point(page: Page, across: float, up: float, chart: int = 0) -> tuple[float, float]:
    """Moves the mouse to fractions of a chart's plot, and gives the place within its canvas."""
    canvas = page.locator("canvas").nth(chart)
    box = canvas.bounding_box()
    x = LEFT + across * (box["width"] - LEFT - RIGHT)
    y = TOP + (1 - up) * (box["height"] - TOP - BOTTOM)
    canvas.hover(position={"x": x, "y": y})
    return x, y


def pixel(page: Page, place: tuple[float, float]) -> str:
    """Of the first chart, once it is drawn."""
    return page.locator("canvas").first.evaluate(
        """async (canvas, [x, y]) => {
          await new Promise(requestAnimationFrame);
          const [r, g, b] = canvas.getContext("2d").getImageData(x, y, 1, 1).data;
          return `rgb(${r}, ${g}, ${b})`;
        }""",
        list(place),
    )


def relus(*names: str) -> Model:
    x = Tensor([1, 256], name=names[0])
    graph = Subgraph(inputs=[x])
    for name in names[1:]:
        x = graph.add("RELU", [x], Tensor([1, 256], name=name))
    graph.outputs = [x]
    return Model([graph])


def point_at(page: Page, plan: cli.Plan, name: str) -> tuple[float, float]:
    """Above the middle of the buffer's box, clear of its label."""
    (buffer,) = (buffer for buffer in plan["buffers"] if buffer["name"] == name)
    across = (buffer["lower"] + buffer["upper"]) / 2 / len(plan["steps"])
    return point(page, across, (buffer["offset"] + 0.7 * buffer["size"]) / plan["arena_bytes"])


@pytest.mark.parametrize("runtime", ["native", "tflm", "luci-interpreter", "onert-micro"])
def test_figures_steps_and_buffers(report: Report, runtime: str) -> None:
    page, plan = report(EXAMPLE, "cortex-m4", "--runtime", runtime)
    expect(page.locator("h1")).to_contain_text(f"{EXAMPLE.name} is planned for cortex-m4")
    expect(page.locator("#needs")).to_contain_text(f"It needs {plan['ram_bytes']:,} bytes.")
    assert [row[1] for row in rows(page, "baseline")] == [
        f"{plan[key]:,}" for key in ("baseline_bytes", "arena_bytes", "lower_bound_bytes")
    ]
    assert [row[1:4] for row in rows(page, "steps")] == [
        [
            step.get("custom_name", step["operator"]),
            f"{step['plugin']}: {step['kernel']}",
            f"{step['scratch_bytes']:,}",
        ]
        for step in plan["steps"]
    ]
    assert sorted((row[1], row[3]) for row in rows(page, "buffers")) == sorted(
        (buffer["role"], f"{buffer['size']:,}") for buffer in plan["buffers"]
    )


def test_live_bytes_and_the_peak(report: Report) -> None:
    page, plan = report(EXAMPLE, "mcu")
    alive = [
        [buffer for buffer in plan["buffers"] if buffer["lower"] <= step < buffer["upper"]]
        for step in range(len(plan["steps"]))
    ]
    live = [
        len({byte for b in buffers for byte in range(b["offset"], b["offset"] + b["size"])})
        for buffers in alive
    ]
    assert [row[4] for row in rows(page, "steps")] == [f"{size:,}" for size in live]
    peak = live.index(max(live))
    expect(page.locator("#peak p")).to_contain_text(
        f"{max(live):,}, are first alive at step {peak}"
    )
    assert len(rows(page, "peak")) == len(alive[peak])
    point(page, (peak + 0.5) / len(live), 0.5, chart=1)
    expect(page.locator("#tooltip")).to_contain_text(re.compile(f"Step {peak}:.*{max(live):,}"))


@pytest.mark.parametrize("goal", ["size", "speed"])
def test_time_and_flash_of_each_layer(report: Report, goal: str, tmp_path: Path) -> None:
    """The layers have 128, 2,048 and 64 bytes of weights. For speed, a table holds each 4 times."""
    model = timed.chain(tmp_path / "m.tflite", [1, 32, 16, 1])
    page, plan = report(model, timed.profile(tmp_path), *timed.PLUGIN_PATH, "--optimize", goal)
    steps = rows(page, "steps")
    assert [row[5] for row in steps] == [f"{step['cycles']:,}" for step in plan["steps"]]
    flash = [int(row[6].replace(",", "")) for row in steps]
    rest = f"{plan['flash_bytes'] - sum(flash):,} more bytes belong to no single step"
    expect(page.locator("#charts h3").last).to_contain_text(rest)
    for step, weights in enumerate([128, 2048, 64]):
        constants = weights * (4 if goal == "speed" else 1)
        for chart in (2, 3):
            point(page, (step + 0.5) / 3, 0.1, chart)
            expect(page.locator("#tooltip")).to_contain_text(
                re.compile(f"{steps[step][5]} cycles.*Flash{constants:,} bytes of constants")
            )
    _, time, size = page.locator("#needs .hint").all_inner_texts()
    assert time.startswith("The slowest layer is step 0 (CONV_2D)")
    assert size.startswith(f"The largest layer is step 1 (CONV_2D), with {flash[1]:,} bytes")


def test_a_planned_model_has_each_layers_weights(report: Report, tmp_path: Path) -> None:
    page, _ = report(timed.chain(tmp_path / "m.tflite", [1, 32, 16, 1]), "mcu", "--runtime", "tflm")
    assert [row[5] for row in rows(page, "steps")] == ["128", "2,048", "64"]
    expect(page.locator("#needs")).to_contain_text("It is unknown: the kernels of tflm have no")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_boxes_are_where_the_plan_puts_them(report: Report, scheme: str) -> None:
    page, plan = report(relus("first", "second", "third", "last"), "mcu", *BASELINE)
    page.emulate_media(color_scheme=scheme)
    for buffer in plan["buffers"]:
        place = point_at(page, plan, buffer["name"])
        expect(page.locator("#tooltip strong")).to_have_text(buffer["name"])
        swatch = page.locator("#legend li", has_text=buffer["role"]).locator(".swatch")
        expect(swatch).to_have_css("background-color", pixel(page, place))
    page.mouse.move(0, 0)
    expect(page.locator("#tooltip")).to_be_hidden()


def test_search_dims_the_rest_and_visits_each_match(report: Report) -> None:
    page, plan = report(relus("in", "Needle a", "hay", "needle b", "out"), "mcu", *BASELINE)
    places = [point_at(page, plan, name) for name in ("Needle a", "hay")]
    before = [pixel(page, place) for place in places]
    page.fill("#search", "NEEDLE")
    expect(page.locator("#matches")).to_have_text("2 of 5 buffers")
    assert pixel(page, places[0]) == before[0]
    assert pixel(page, places[1]) != before[1]
    for name in ("Needle a", "needle b", "Needle a"):
        page.press("#search", "Enter")
        expect(page.locator("#selection strong")).to_have_text(name)
    page.fill("#buffer-filter", "hay")
    assert [row[0] for row in rows(page, "buffers")] == ["hay"]


def test_zoom_and_pan_by_mouse_and_by_keyboard(report: Report) -> None:
    page, _ = report(relus(*(f"t{i}" for i in range(41))), "mcu", *BASELINE)
    span, heading = page.locator("#span"), page.locator("#charts h3").first
    page.click("#steps-in")
    expect(span).to_contain_text("steps 10 to 29 of 40")
    point(page, 0.025, 0.5, chart=1)
    expect(page.locator("#tooltip strong")).to_have_text("Step 10: RELU")
    page.mouse.down()
    point(page, 0.9, 0.5, chart=1)
    page.mouse.up()
    expect(span).to_contain_text("steps 0 to 19 of 40")

    point(page, -0.02, 0.5)
    page.keyboard.down("Control")
    page.mouse.wheel(0, -150)
    page.keyboard.up("Control")
    expect(span).to_contain_text("steps 0 to 9 of 40")
    page.click("#addresses-in")
    expect(heading).to_contain_text("offsets 512 to 1,536 of 2,048")

    page.focus("#reset")
    for key in ("Enter", "Tab", "+", "ArrowRight"):
        page.keyboard.press(key)
    expect(span).to_contain_text("steps 14 to 33 of 40")
    page.keyboard.press("p")
    expect(page.locator("#selection strong")).to_have_text("t40")
    expect(span).to_contain_text("to 39 of 40")
    page.keyboard.press("0")
    expect(heading).to_contain_text("offsets 0 to 2,048 of 2,048; steps 0 to 39")


def test_names_stay_text(report: Report, tmp_path: Path) -> None:
    plain = [
        "<!--<script>",
        "</script><script>alert(1)</script>",
        "<img src=x onerror=alert(1)>",
        "\"double\" 'single' `${back}` \\ &amp; {{page}}",
        "\u5c42/\u0441\u043b\u043e\u0439/\u05e9\u05db\u05d1\u05d4/\U0001f9e0",
    ]
    shown = {name: name for name in plain} | {
        "abc\u202edef\u2028": r"abc\u202edef\u2028",
        "a\0b\n\x1b[0m\x85": r"a\x00b\x0a\x1b[0m\x85",
        "bad@@@end": "bad\ufffd(\ufffdend",
    }
    model = relus(*shown)
    model.subgraphs[0].operators[0].name = "<b>op</b>"
    path = tmp_path / "<i>&lt;.tflite"
    path.write_bytes(model.to_bytes().replace(b"@@@", b"\xc3(\xff"))
    profile = cli.write_json(tmp_path / "p.json", {"extends": "mcu", "description": "<u>board"})
    page, plan = report(path, profile, "--allow-unsupported", *BASELINE)

    assert sorted(row[0] for row in rows(page, "buffers")) == sorted(shown.values())
    assert rows(page, "steps")[0][1:3] == ["<b>op</b>", "unsupported"]
    assert "\n  operator 0 (<b>op</b>)" in page.inner_text("#warnings")
    assert page.title().startswith(path.name)
    expect(page.locator("header")).to_contain_text(re.compile(f"{path.name}.*<u>board", re.S))
    for name in plain:
        point_at(page, plan, name)
        expect(page.locator("#tooltip strong")).to_have_text(name)
        page.fill("#search", name)
        page.press("#search", "Enter")
        expect(page.locator("#selection strong")).to_have_text(name)
    assert page.locator("img, b, i, u").count() == 0
    assert page.locator("script").count() == 3


def test_a_plan_that_does_not_fit(report: Report) -> None:
    page, plan = report(EXAMPLE, "mcu", "--budget", 100, exit_code=cli.CANNOT_DEPLOY)
    expect(page.locator("h1")).to_contain_text("does not fit on mcu: it takes too much RAM")
    used = plan["ram_bytes"]
    assert rows(page, "memories")[0][:4] == ["ram", f"{used:,}", "100", f"{used - 100:,} short"]


def test_a_misfit_shows_what_would_help(report: Report) -> None:
    streamed = cli.plan(EXAMPLE, "mcu", "--stream-input")["ram_bytes"]
    page, _ = report(EXAMPLE, "mcu", "--budget", streamed, exit_code=cli.CANNOT_DEPLOY)
    expect(page.locator("#advice")).to_contain_text(
        f"--stream-input It then takes {streamed:,} bytes"
    )


def test_each_memory_has_a_map(report: Report, tmp_path: Path) -> None:
    memories = [{"name": "near", "size": 1024}, {"name": "far", "size": 1024, "cost": 2}]
    profile = cli.write_json(tmp_path / "two.json", {"extends": "mcu", "memories": memories})
    model = relus("kept", "made")
    page, plan = report(model, profile, "--keep-inputs")
    for chart, memory in enumerate(("near", "far")):
        (name,) = (buffer["name"] for buffer in plan["buffers"] if buffer["memory"] == memory)
        expect(page.locator("#charts h3").nth(chart)).to_contain_text(f"Arena in {memory}")
        point(page, 0.5, 0.5, chart)
        expect(page.locator("#tooltip strong")).to_have_text(name)


def test_cascades_and_the_trade_off_in_a_narrow_window(report: Report) -> None:
    page, plan = report(corpus.shared("models/mlperf_vww_int8.tflite"), "cortex-m55")
    cascades = [group for group in plan["groups"] if group["kind"] == "cascade"]
    assert cascades
    assert [row[1] for row in rows(page, "cascades")] == [
        f"{group['lower']} to {group['upper'] - 1}" for group in cascades
    ]
    points = rows(page, "trade-off")
    assert [row[2] for row in points] == [f"{p['ram_bytes']:,}" for p in plan["trade_off"]]
    assert [row[2] for row in points if row[3] == "this plan"] == [f"{plan['ram_bytes']:,}"]
    page.set_viewport_size({"width": 340, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 340


def test_fallbacks_and_control_flow(report: Report) -> None:
    page, plan = report(small_models.looping(), "cortex-m4")
    assert any(step["fallbacks"] for step in plan["steps"])
    for row, step in zip(rows(page, "steps"), plan["steps"], strict=True):
        assert row[-2] == (f"subgraph {step['subgraph']}" if step["subgraph"] else "")
        assert row[-1] == "; ".join(f"{no['plugin']}: {no['reason']}" for no in step["fallbacks"])
    counted = sum(int(row[0].split()[0]) for row in rows(page, "fallbacks"))
    assert counted == sum(bool(step["fallbacks"]) for step in plan["steps"])


def test_a_fused_step_shows_its_members(report: Report) -> None:
    page, _ = report(EXAMPLE, "mcu")
    (row,) = rows(page, "fused")
    assert [row[1], *row[3:]] == ["dense_softmax", "2", "FULLY_CONNECTED, SOFTMAX"]
    expect(page.locator("#target")).to_contain_text("6 steps for 7 operators")
    page.locator("#step-filter").fill("fully_connected")
    assert [(row[0], row[-2]) for row in rows(page, "steps")] == [("5", "2")]
    page.locator("#fused tbody button").click()
    expect(page.locator("#selection")).to_contain_text("FULLY_CONNECTED, SOFTMAX")
    for section in ("#padding", "#device"):
        expect(page.locator(section)).to_be_hidden()


@pytest.mark.parametrize(
    ("pools", "cpu"), [(0, "waits"), (1, "runs step 1, then waits")], ids=["alone", "beside"]
)
def test_a_devices_call_shows_its_wait(
    report: Report, pools: int, cpu: str, tmp_path: Path
) -> None:
    net = blocked.Net()
    image = net.image(16, 16, 8)
    outputs = [net.layer(net.layer(image, 8), 8)]
    outputs += [net.pool(image, "MAX", (3, 3), Window())] * pools
    nova = ("--plugin-path", BUILD / "tests" / "plugins" / "accelerator", "--optimize", "speed")
    page, _ = report(net.save(tmp_path, *outputs), "nova-board", *nova)
    assert rows(page, "device") == [["0", "chain", "nova: nova_job", cpu]]
    assert rows(page, "fused")[0][3:] == ["2", "2 \u00d7 CONV_2D"]
    page.locator("#device tbody button").click()
    expect(page.locator("#selection")).to_contain_text(f"the CPU {cpu}")


def test_padding_and_variants(report: Report, tmp_path: Path) -> None:
    """Three channels are padded to 8, and thirteen to 16, in each of 24 pixels."""
    net = blocked.Net()
    model = net.save(tmp_path, net.layer(net.image(6, 4, 3), 13))
    profile = blocked.profile(tmp_path, block=8)
    page, _ = report(model, profile, *blocked.PLUGIN, "--optimize", "speed", *BASELINE)
    scratch, weights = 8 * 6 * 8 * 2, 9 * 13 * 3 + 4 * 13
    (at_peak, in_weights) = rows(page, "padding")
    assert at_peak[1:3] == [f"{24 * (3 + 13) + scratch:,}", f"{24 * (5 + 3)}"]
    assert int(in_weights[1]) >= weights  # The PAD and the SLICE have small constants too.
    assert in_weights[2] == f"{9 * (16 * 8 - 13 * 3) + 4 * 3}"
    assert rows(page, "steps")[1][2] == "blocked: copy (variant 0)"
    page.locator("#peak tbody tr", has_text="(3 padding)").get_by_role("button").click()
    expect(page.locator("#selection")).to_contain_text(f"Padding{24 * 3} bytes")


def test_a_model_without_operators(report: Report) -> None:
    page, _ = report(relus("through"), "mcu")
    assert [row[0] for row in rows(page, "buffers")] == ["through"]
    point(page, 0.5, 0.5)
    expect(page.locator("#peak")).to_be_hidden()


def test_ten_thousand_buffers(report: Report) -> None:
    page, plan = report(large_models.blocks(10_000), "mcu", *BASELINE)
    assert len(plan["buffers"]) > 10_000
    assert page.locator("*").count() < 3_000
    page.click("#steps >> text=Next")
    assert rows(page, "steps")[0][0] == "50"
    page.click("#buffers th >> text=Bytes")
    assert rows(page, "buffers")[0][3] == f"{max(b['size'] for b in plan['buffers']):,}"

    buffer = plan["buffers"][-3000]
    page.fill("#search", buffer["name"])
    page.press("#search", "Enter")
    expect(page.locator("#span")).not_to_contain_text("steps 0 to")
    point(page, 0.5, (buffer["offset"] + buffer["size"] / 2) / plan["arena_bytes"])
    expect(page.locator("#tooltip strong")).to_have_text(buffer["name"])


def test_the_same_plan_gives_the_same_bytes(tmp_path: Path) -> None:
    files = [tmp_path / "a.html", tmp_path / "b.html"]
    plans = [cli.plan(EXAMPLE, "cortex-m4", "--report", file) for file in files]
    assert files[0].read_bytes() == files[1].read_bytes()
    embedded = re.search(r'id="plan-data".*?>(.*?)</script>', files[0].read_text(), re.S)
    plans[0].pop("graph", None)  # A report holds no weights.
    del plans[0]["planned_for"]["model_digest"]
    assert json.loads(embedded[1]) == plans[0]


def test_the_report_never_replaces_the_model(tmp_path: Path) -> None:
    model = relus("a", "b").save(tmp_path / "model.tflite")
    before = model.read_bytes()
    flags = ["--target-profile", "mcu", "--report", model]
    cli.toolkit("plan", model, *flags, exit_code=cli.WRONG_USAGE)
    assert model.read_bytes() == before


def test_a_plan_for_hops_says_that_it_is_one_hop(report: Report, tmp_path: Path) -> None:
    model = sliding_models.spotter(tmp_path).model
    page, plan = report(model, "stm32l4r5", "--hop", 2, "--hop-rate", 50)
    expect(page.locator("#target")).to_contain_text("One hop of 2 frames")
    figures = page.locator("#figures")
    expect(figures).to_contain_text(f"and the whole model {plan['hop']['whole_macs']:,}.")
    expect(figures).to_contain_text("At 50 hops a second")
