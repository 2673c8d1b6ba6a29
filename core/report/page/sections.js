// This shows the verdict and the tables.

/** A section that would be empty is hidden. */
function optionalTable(section, columns, rows) {
  find(section).hidden = rows.length === 0;
  new Table(section, columns, rows);
}

function filteredTable(section, filter, columns, rows) {
  const table = new Table(section, columns, rows);
  find(filter).oninput = (event) => table.show(matching(rows, event.target.value));
}

const stepLink = (step, text = `${step.number}`) => link(text, () => goTo(step));

function showVerdict() {
  document.title = `${page.model}: plan`;
  find("#verdict").append(page.verdict);
  find("#verdict").classList.toggle("misfit", !plan.fits);
  const operators = sumOf((step) => step.members?.length ?? 1);
  const fused = operators > steps.length ? ` for ${counted(operators, "operator")}` : "";
  const counts = `${counted(steps.length, "step")}${fused}, ${counted(buffers.length, "buffer")}`;
  const hop = plan.hop && `One hop of ${counted(plan.hop.frames, "frame")}`;
  const sentences = [hop, counts, counted(plan.macs, "multiply-accumulate"), page.target];
  find("#target").append(sentences.filter(Boolean).join(" \u00b7 "));
  const edges = (plan.edge_changes ?? []).map((edge) => `Now ${edge}.`);
  // A warning may list operators on indented lines, whose breaks visible() has spelt out.
  const warnings = plan.warnings.map((text) => `Warning: ${text.replaceAll("\\x0a  ", "\n  ")}.`);
  for (const text of [...warnings, ...edges, ...page.notes]) {
    find("#warnings").append(element("li", {}, text));
  }
}

/** The names of the buffers are too long for its box; the section on the peak has them. */
function ramBottleneck() {
  const step = steps[page.peak_step];
  const alive = step ? aliveAt(step) : [];
  if (alive.length === 0) return null;
  const largest = counted(alive[0].size, "byte");
  const after = `, with ${counted(alive.length, "buffer")}. The largest takes ${largest}.`;
  return { step: step.number, before: "The peak is at ", after };
}

function bottleneckText({ step, before, after }) {
  const name = `step ${step} (${shortened(steps[step].name, 48)})`;
  return element("p", { className: "hint" }, before, stepLink(steps[step], name), after);
}

/** Each of RAM, time and flash has what the plan needs, and the layer that bounds it. */
function showNeeds() {
  const { flash_bytes: flash, cycles, gap_cycles: gap } = plan.overruns ?? {};
  const missed = [plan.shortfall_bytes, cycles || gap, flash];
  const bottlenecks = [ramBottleneck(), ...page.bottlenecks];
  page.needs.forEach(([title, need], i) => {
    const className = missed[i] ? "bad" : "";
    const box = element("div", {},
      element("h3", { className }, title),
      element("p", { className }, need),
      bottlenecks[i] ? bottleneckText(bottlenecks[i]) : "");
    box.style.borderColor = `var(--${missed[i] ? "bad" : ["activation", "time", "flash"][i]})`;
    find("#needs").append(box);
  });
}

/** The lines that are indented once hold flags. */
function showAdvice() {
  for (const line of page.advice.split("\\x0a").filter(Boolean)) {
    find("#advice").append(/^ {2}\S/.test(line) ? element("code", {}, line) : line, "\n");
  }
}

function showFigures() {
  const meanings = {
    arena: "tensors and scratch, reused from step to step",
    state: "variables, kept between runs",
  };
  new Table("#figures", [
    textColumn("Part", ([part]) => part),
    textColumn("Bytes", ([, bytes]) => bytes, "number"),
    textColumn("", ([part, , note]) => meanings[part] ?? note, "prose"),
  ], page.figures);
  for (const sentences of [page.hop, page.times]) {
    if (sentences.length) find("#figures").append(element("p", {}, sentences.join(" ")));
  }
}

function showBaseline() {
  const { arena_bytes: arena, baseline_bytes: baseline, lower_bound_bytes: bound } = plan;
  const share = (bytes) => (baseline ? `${Math.round((100 * bytes) / baseline)}%` : "");
  new Table("#baseline", [
    textColumn("Arena", ([name]) => name),
    numberColumn("Bytes", ([, bytes]) => bytes),
    textColumn("", ([, bytes]) => share(bytes), "number"),
    textColumn("", ([, bytes, colour]) => bar(bytes / Math.max(arena, baseline), colour), "wide"),
  ], [
    ["Baseline", baseline, "constant"],
    ["This plan", arena, "accent"],
    ["Lower bound", bound, "good"],
  ]);
  find("#baseline p").append(
    "The baseline places the model as given, largest buffer first, with no sharing. ",
    `The bound holds for ${plan.lower_bound_scope}`,
    plan.optimal ? "; this plan meets it." : "; a plan that small may not exist.",
    arenas.length > 1 ? " Spreading over several memories can take more bytes than one would." : "",
  );
}

function showMemories() {
  const over = ({ capacity, ram_bytes }) => capacity !== null && ram_bytes > capacity;
  const left = (memory) => {
    if (memory.capacity === null) return "";
    const bytes = grouped(Math.abs(memory.capacity - memory.ram_bytes));
    return over(memory) ? element("strong", { className: "bad" }, `${bytes} short`) : bytes;
  };
  const gauge = (memory) =>
    memory.capacity ? bar(memory.ram_bytes / memory.capacity, over(memory) ? "bad" : "accent") : "";
  const matters = memories.length > 1 || memories[0].capacity !== null;
  optionalTable("#memories", [
    textColumn("Memory", (memory) => memory.name),
    numberColumn("Bytes used", (memory) => memory.ram_bytes),
    textColumn("Of", ({ capacity }) => (capacity === null ? "any" : grouped(capacity)), "number"),
    textColumn("Free", left, "number"),
    textColumn("", gauge, "wide"),
    numberColumn("Bytes moved in a run", (memory) => memory.traffic_bytes),
    numberColumn("Access cost", (memory) => memory.cost),
  ], matters ? memories : []);
}

const bufferColumns = [
  textColumn("Name", (buffer) => bufferLink(buffer, 80), "prose"),
  textColumn("Role", ({ colour, role }) => element("span", {}, swatch(`var(--${colour})`), role)),
  textColumn("Type", (buffer) => buffer.type),
  sortable("Bytes", (buffer) => buffer.size),
  { ...textColumn("Offset", addressOf, "number"), key: (buffer) => buffer.offset },
  { ...textColumn("Steps", stepSpan, "number"), key: (buffer) => buffer.lower },
];

function showPeak() {
  const step = steps[page.peak_step];
  const alive = step ? aliveAt(step) : [];
  optionalTable("#peak", bufferColumns, alive);
  if (!step) return;
  const sum = alive.reduce((bytes, buffer) => bytes + buffer.size, 0);
  find("#peak p").append(
    `The most bytes, ${grouped(step.live)}, are first alive at `,
    stepLink(step, `step ${step.number} (${step.name})`),
    sum > step.live ? `. These buffers add up to ${grouped(sum)}, but share bytes.` : ".",
  );
}

function showPadding() {
  const { padding } = plan;
  optionalTable("#padding", [
    textColumn("Bytes", ([part]) => part),
    numberColumn("Data", ([, all, unused]) => all - unused),
    numberColumn("Padding", ([, , unused]) => unused),
    textColumn("", ([, all, unused]) => bar(unused / all, "constant"), "wide"),
  ], padding ? [
    ["At the peak", steps[page.peak_step].live, padding.peak_bytes],
    ["Weights", plan.weights_bytes, padding.weights_bytes],
  ] : []);
}

function showCascades() {
  const ringBytes = new Map();
  for (const { cascade, size, slot } of buffers) {
    if (!slot) ringBytes.set(cascade, (ringBytes.get(cascade) ?? 0) + size);
  }
  const stages = ({ lower, upper, streams }) =>
    (streams.length > 0 ? "streamed input, " : "") +
    steps.slice(lower, upper).map((step) => step.name).join(", ");
  optionalTable("#cascades", [
    textColumn("Cascade", (cascade) => stepLink(steps[cascade.lower], cascade.title)),
    textColumn("Steps", stepSpan),
    numberColumn("Rows at a time", (cascade) => cascade.band),
    numberColumn("Turns", (cascade) => cascade.turns),
    numberColumn("Rings", (cascade) => cascade.rings.length),
    numberColumn("Ring bytes", (cascade) => ringBytes.get(cascade) ?? 0),
    numberColumn("Saved rings", ({ rings }) => rings.filter((ring) => ring.saved_until).length),
    textColumn("Operators", stages, "prose"),
  ], cascades);
}

function showTradeOff() {
  const points = plan.trade_off ?? [];
  const chosen = (point) => point === points[page.chosen_trade_off];
  const most = Math.max(...points.map((point) => point.ram_bytes));
  const gauge = (point) => bar(point.ram_bytes / most, chosen(point) ? "accent" : "constant");
  optionalTable("#trade-off", [
    textColumn("Time", (point) => `\u00d7${(point.cost / points[0].cost).toFixed(3)}`, "number"),
    numberColumn("Cascades", (point) => point.cascades),
    numberColumn("RAM bytes", (point) => point.ram_bytes),
    textColumn("", (point) => (chosen(point) ? element("strong", {}, "this plan") : "")),
    textColumn("", gauge, "wide"),
  ], points.length > 1 ? points : []);
}

const stepColumns = [
  { ...textColumn("Step", stepLink, "number"), key: (step) => step.number },
  textColumn("Operator", (step) => shortened(step.name, 48)),
  textColumn("Kernel", (step) => step.runs),
];

function showFused() {
  optionalTable("#fused", [
    ...stepColumns,
    sortable("Count", (step) => step.members.length),
    textColumn("Members", (step) => step.fuses, "prose"),
  ], steps.filter((step) => step.members));
}

function showDeviceCalls() {
  optionalTable("#device", [
    ...stepColumns,
    textColumn("The CPU", (step) => step.cpu, "prose"),
  ], steps.filter((step) => step.cpu));
}

function showFallbacks() {
  optionalTable("#fallbacks", [
    textColumn("Count", ([count]) => count, "number"),
    textColumn("Operator", ([, operator]) => operator),
    textColumn("Runs", ([, , where]) => where),
    textColumn("Reason", ([, , , reason]) => reason, "prose"),
  ], page.fallbacks);
}

function showRewrites() {
  optionalTable("#rewrites", [
    numberColumn("Count", (change) => change.count),
    textColumn("Change", (change) => change.what, "prose"),
    numberColumn("Activations saved", (change) => change.activation_bytes_saved),
    numberColumn("Weights saved", (change) => change.weights_bytes_saved),
    ...(plan.recomputed_macs ? [numberColumn("MACs added", (change) => change.added_macs ?? 0)] : []),
  ], plan.rewrites);
}

function showLists() {
  const members = textColumn("Members", (step) => step.members?.length ?? "", "number");
  const cyclesOf = (step) => (step.cycles === null ? "" : grouped(step.cycles));
  const cycles = textColumn("Cycles", cyclesOf, "number");
  filteredTable("#steps", "#step-filter", [
    ...stepColumns,
    sortable("Scratch bytes", (step) => step.scratch_bytes),
    sortable("Live bytes", (step) => step.live),
    ...(isTimed ? [{ ...cycles, key: (step) => step.cycles ?? -1 }] : []),
    sortable("Flash bytes", (step) => step.flash),
    textColumn("Part of", (step) => step.within),
    ...(steps.some((step) => step.members) ? [members] : []),
    textColumn("Fallback reason", (step) => step.reasons, "prose"),
  ], steps);
  filteredTable("#buffers", "#buffer-filter", bufferColumns, buffers);
}

showVerdict();
showNeeds();
showAdvice();
showFigures();
showBaseline();
showMemories();
showPeak();
showPadding();
showCascades();
showTradeOff();
showFused();
showDeviceCalls();
showFallbacks();
showRewrites();
showLists();
for (const section of document.querySelectorAll("section:not([hidden])")) {
  const title = section.querySelector("h2").textContent;
  find("nav").append(element("a", { href: `#${section.id}` }, title));
}
