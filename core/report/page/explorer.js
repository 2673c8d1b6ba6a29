// The charts' section has search, selection, hover, pan and zoom.

const view = { steps: new ViewRange(steps.length, 2), selected: null, matches: null };
const arenas = memories.filter((memory) => memory.arena_bytes > 0);
const maps = arenas.map((memory) => new MemoryMap(view, memory, arenas.length > 1 ? 260 : 400));
const liveChart = new LiveChart(view);
const charts = [...maps, liveChart];
if (isTimed) charts.push(new TimeChart(view));
if (steps.some((step) => step.flash)) charts.push(new FlashChart(view));
const spanNote = element("span", { id: "span", className: "hint" });

function draw() {
  for (const chart of charts) chart.draw();
  const { from, to } = view.steps;
  const span = stepSpan({ lower: Math.floor(from), upper: Math.min(Math.ceil(to), steps.length) });
  spanNote.textContent = `; steps ${span} of ${steps.length}`;
  for (const { note, bytes, memory } of maps) {
    const part = `${grouped(Math.floor(bytes.from))} to ${grouped(Math.ceil(bytes.to))}`;
    note.textContent = `offsets ${part} of ${grouped(memory.arena_bytes)}`;
  }
}

let frame = 0;
function redraw() {
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(draw);
}

function bufferLink(buffer, longest = 48) {
  return link(isolated(shortened(buffer.name, longest)), () => goTo(buffer));
}

/** `item` is a step, a buffer or nothing. */
function select(item) {
  view.selected = item;
  const describe = () =>
    item.operator ? stepCard(item, bufferLink) : bufferCard(item, Infinity, bufferLink);
  find("#selection").replaceChildren(...(item ? describe() : []));
  redraw();
}

function reveal(item) {
  if (item.operator) view.steps.reveal(item.number, item.number + 1);
  const map = maps.find((candidate) => candidate.items.includes(item));
  if (map) {
    view.steps.reveal(item.lower, item.upper);
    map.bytes.reveal(item.offset, item.offset + item.size);
  }
  select(item);
  return map;
}

/** A link calls this, so that the keyboard follows the eye to the chart. */
function goTo(item) {
  const { canvas } = reveal(item) ?? liveChart;
  canvas.scrollIntoView({ block: "center" });
  canvas.focus();
}

function revealNext(items, direction) {
  const at = items.indexOf(view.selected);
  const next = items.at(at < 0 ? Math.min(direction, 0) : (at + direction) % items.length);
  if (next) reveal(next);
}

function showAll() {
  view.steps.reset();
  for (const map of maps) map.bytes.reset();
}

/** The outline is an element, so that pointing redraws no canvas. */
function hover(item, chart, event) {
  const [tooltip, highlight] = [find("#tooltip"), find("#highlight")];
  tooltip.hidden = highlight.hidden = !item;
  if (!item) return;
  const facts = item.operator ? stepCard(item, briefName) : bufferCard(item, 160, briefName);
  tooltip.replaceChildren(...facts);
  const [x, y, width, height] = chart.boxOf(item);
  const { offsetLeft, offsetTop } = chart.canvas;
  highlight.style.cssText =
    `left: ${offsetLeft + x}px; top: ${offsetTop + y}px; width: ${width}px; height: ${height}px`;
  const { clientWidth, clientHeight } = document.documentElement;
  const below = event.clientY + 16;
  const above = Math.max(event.clientY - 12 - tooltip.offsetHeight, 0);
  tooltip.style.left = `${Math.min(event.clientX + 14, clientWidth - tooltip.offsetWidth - 4)}px`;
  tooltip.style.top = `${below + tooltip.offsetHeight > clientHeight ? above : below}px`;
}

function listenToPointer(chart) {
  const { canvas } = chart;
  let drag = null;
  canvas.onpointerdown = (event) => {
    if (event.button !== 0) return;
    drag = { last: chart.locate(event), moved: false };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    const place = chart.locate(event);
    if (!drag) return hover(chart.itemAt(place), chart, event);
    drag.moved ||= Math.hypot(place.x - drag.last.x, place.y - drag.last.y) > 4;
    if (!drag.moved) return;
    view.steps.pan(drag.last.across - place.across);
    chart.bytes.pan(drag.last.up - place.up);
    drag.last = place;
    hover(null);
    redraw();
  };
  canvas.onpointerup = (event) => {
    if (drag && !drag.moved) select(chart.itemAt(chart.locate(event)));
    drag = null;
  };
  canvas.onpointercancel = () => (drag = null);
  canvas.onpointerleave = () => hover(null);
  // A plain wheel is left to scroll the page. A touchpad's pinch arrives with Ctrl.
  canvas.onwheel = (event) => {
    if (!event.ctrlKey && !event.metaKey && !event.shiftKey) return;
    event.preventDefault();
    const { across, up } = chart.locate(event);
    const factor = 2 ** clamp(-(event.deltaY || event.deltaX) / 150, -1, 1);
    if (event.shiftKey) chart.bytes.zoom(factor, clamp(up, 0, 1));
    else view.steps.zoom(factor, clamp(across, 0, 1));
    hover(null);
    redraw();
  };
}

function listenToKeys(chart) {
  const zoom = (factor) => [view.steps, chart.bytes].forEach((range) => range.zoom(factor));
  const actions = {
    arrowleft: () => view.steps.pan(-0.2),
    arrowright: () => view.steps.pan(0.2),
    arrowdown: () => chart.bytes.pan(-0.2),
    arrowup: () => chart.bytes.pan(0.2),
    "+": () => zoom(2),
    "=": () => zoom(2),
    "-": () => zoom(0.5),
    0: showAll,
    n: () => revealNext(chart.items, 1),
    p: () => revealNext(chart.items, -1),
    escape: () => select(null),
  };
  chart.canvas.onkeydown = (event) => {
    const action = actions[event.key.toLowerCase()];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
    hover(null);
    redraw();
  };
}

function listenToToolbar() {
  const search = find("#search");
  search.oninput = () => {
    view.matches = search.value.trim() ? new Set(matching(buffers, search.value)) : null;
    find("#matches").textContent = view.matches
      ? `${grouped(view.matches.size)} of ${counted(buffers.length, "buffer")}`
      : "";
    redraw();
  };
  search.onkeydown = (event) => {
    if (event.key === "Enter") revealNext([...(view.matches ?? [])], event.shiftKey ? -1 : 1);
  };
  const actions = {
    "#steps-in": () => view.steps.zoom(2),
    "#steps-out": () => view.steps.zoom(0.5),
    "#addresses-in": () => maps.forEach((map) => map.bytes.zoom(2)),
    "#addresses-out": () => maps.forEach((map) => map.bytes.zoom(0.5)),
    "#reset": showAll,
  };
  for (const [button, action] of Object.entries(actions)) {
    find(button).onclick = () => {
      action();
      redraw();
    };
  }
}

function showLegend() {
  const drawn = buffers.filter((buffer) => buffer.onMap);
  const meanings = {
    input: "input",
    output: "output",
    activation: "activation",
    ring: "ring of rows",
    scratch: "kernel's scratch",
    state: "state",
    constant: "constant",
  };
  const entries = Object.entries(meanings)
    .filter(([colour]) => drawn.some((buffer) => buffer.colour === colour))
    .map(([colour, meaning]) => [swatch(`var(--${colour})`), meaning]);
  if (drawn.some((buffer) => buffer.sharers.length > 0)) {
    const hatching = "repeating-linear-gradient(135deg, var(--faint) 0 1px, transparent 1px 4px)";
    entries.push([swatch(hatching), "bytes shared on purpose"]);
  }
  entries.push([element("span", { className: "bad" }, "\u25b2 "), "the step that takes most"]);
  find("#legend").append(...entries.map((entry) => element("li", {}, ...entry)));
}

for (const chart of charts) {
  const { title, remark = "" } = chart;
  chart.note = element("span", { className: "hint" }, remark);
  chart.canvas.ariaLabel = title;
  const notes = chart === charts[0] ? [chart.note, spanNote] : [chart.note];
  find("#charts").append(element("h3", {}, `${title} `, ...notes), chart.canvas);
  listenToPointer(chart);
  listenToKeys(chart);
}
listenToToolbar();
showLegend();
draw();
new ResizeObserver(redraw).observe(find("#charts"));
matchMedia("(prefers-color-scheme: dark)").onchange = redraw;
