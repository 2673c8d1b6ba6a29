// This is the plan, joined with what plan_html.cpp adds to it, and the words for its steps and
// buffers.

function readData(selector) {
  const clean = (_key, value) => (typeof value === "string" ? visible(value) : value);
  return JSON.parse(find(selector).textContent, clean);
}

const plan = readData("#plan-data");
const page = readData("#page-data");
const { steps, memories } = plan;
const cascades = plan.groups.filter((group) => group.kind === "cascade");
const hasBodies = steps.some((step) => step.subgraph !== steps[0].subgraph);

memories.forEach((memory, i) => Object.assign(memory, page.memories[i]));
cascades.forEach((cascade, i) => (cascade.title = `cascade ${i + 1}`));

/** Returns "2 \u00d7 CONV_2D, ADD": each kind of operator once, in the order of its first. */
function tally(members) {
  const counts = new Map();
  for (const { operator } of members) counts.set(operator, (counts.get(operator) ?? 0) + 1);
  return [...counts].map(([name, n]) => (n > 1 ? `${grouped(n)} \u00d7 ${name}` : name)).join(", ");
}

/** Says what the CPU does between a device's call and the wait for it. */
function meanwhile({ number, wait_after: last }) {
  if (last === number) return "waits";
  const span = stepSpan({ lower: number + 1, upper: last + 1 });
  return `runs ${last === number + 1 ? "step" : "steps"} ${span}, then waits`;
}

steps.forEach((step, number) => {
  const group = plan.groups[step.group];
  step.number = number;
  step.live = page.live_bytes[number];
  [step.constant_bytes, step.code_bytes] = page.flash[number];
  step.flash = step.constant_bytes + step.code_bytes;
  step.name = step.custom_name ?? step.operator;
  step.runs = step.plugin ? `${step.plugin}: ${step.kernel}` : "unsupported";
  if (step.variant !== undefined) step.runs += ` (variant ${step.variant})`;
  step.fuses = step.members ? tally(step.members) : "";
  if (step.tiles) step.runs += `, in tiles of ${step.tiles.rows}\u00d7${step.tiles.columns}`;
  if (step.copies_weights) step.runs += ", on copied weights";
  step.cpu = step.wait_after === undefined ? "" : meanwhile(step);
  step.reasons = step.fallbacks.map((no) => `${no.plugin}: ${no.reason}`).join("; ");
  step.body = step.subgraph === steps[0].subgraph ? "" : `subgraph ${step.subgraph}`;
  step.within = step.body || (group?.title ?? group?.kind ?? "");
  step.words = [step.name, step.fuses, step.runs, step.reasons, step.within].join(" ").toLowerCase();
});

const isTimed = steps.some((step) => step.cycles);
const sumOf = (figure) => steps.reduce((sum, step) => sum + figure(step), 0);

function timeOf({ cycles }) {
  if (cycles === null) return "";
  if (!plan.milliseconds) return `${counted(cycles, "cycle")}, estimated`;
  const milliseconds = Number(((plan.milliseconds * cycles) / plan.cycles).toPrecision(3));
  return `${counted(cycles, "cycle")} (${milliseconds} ms), estimated`;
}

function flashOf({ constant_bytes: constants, code_bytes: code }) {
  const parts = [`${counted(constants, "byte")} of constants`];
  return [...parts, ...(code ? [`an estimated ${grouped(code)} of code`] : [])].join(", and ");
}

const ringOwners = new Map(
  cascades.flatMap((cascade) => cascade.rings.map((ring) => [ring.tensor, cascade])),
);
plan.buffers.forEach((buffer, i) => {
  const inEntry = buffer.kind === "tensor" && buffer.subgraph === steps[0]?.subgraph;
  Object.assign(buffer, page.buffers[i]);
  buffer.name ||= `(${buffer.kind} ${buffer.index})`;
  buffer.cascade = inEntry ? ringOwners.get(buffer.index) : undefined;
  buffer.colour = buffer.cascade && buffer.role === "activation" ? "ring" : buffer.role;
  buffer.onMap = buffer.in_arena && buffer.lower < buffer.upper;
  buffer.sharers = (buffer.shares_with ?? []).map((other) => plan.buffers[other]);
  buffer.words = [buffer.name, buffer.role, buffer.colour, buffer.type].join(" ").toLowerCase();
});

/** They are in the order of their birth. */
const buffers = [...plan.buffers].sort((a, b) => a.lower - b.lower || a.offset - b.offset);

function aliveAt(step) {
  return buffers
    .filter((buffer) => buffer.onMap && buffer.lower <= step.number && step.number < buffer.upper)
    .sort((a, b) => b.size - a.size);
}

function stepSpan({ lower, upper }) {
  if (lower === upper) return "none";
  return upper - lower === 1 ? `${lower}` : `${lower} to ${upper - 1}`;
}

/** Beside the arena, a runtime that reads a model file chooses the addresses itself. */
const hasAddress = (buffer) => buffer.in_arena || page.places_beside_arena;

function addressOf(buffer) {
  if (!hasAddress(buffer)) return "outside the arena";
  return (memories.length > 1 ? `${buffer.memory} + ` : "") + grouped(buffer.offset);
}

/** Returns the first few of `list`, each by `show`. */
function few(list, show) {
  if (list.length === 0) return null;
  const shown = list.slice(0, 4).map((item) => element("div", {}, show(item)));
  const rest = list.length - shown.length;
  return element("div", {}, ...shown, rest > 0 ? `and ${grouped(rest)} more` : "");
}

const briefName = (buffer) => isolated(shortened(buffer.name, 48));

function bufferCard(buffer, longestName, showOther) {
  const { lower, upper, offset, size } = buffer;
  const ends = lower < upper ? new Set([steps[lower], steps[upper - 1]]) : [];
  const operators = [...ends].map((step) => step.name).join(" to ");
  const bytes = `${addressOf(buffer)} (${hex(offset)} up to ${hex(offset + size)})`;
  return card(isolated(shortened(buffer.name, longestName)), [
    ["Role", buffer.role + (buffer.cascade ? `, a ring of ${buffer.cascade.title}` : "")],
    ["Type", buffer.type],
    ["Size", counted(size, "byte")],
    ["Padding", buffer.padding_bytes && counted(buffer.padding_bytes, "byte")],
    ["Offset", hasAddress(buffer) ? bytes : addressOf(buffer)],
    ["Steps", stepSpan(buffer) + (operators && ` (${operators})`)],
    ["Subgraph", hasBodies && `${buffer.subgraph}`],
    ["Shares bytes with", few(buffer.sharers, showOther)],
    ["Note", buffer.pinned && "the model fixes its offset"],
    ["Not on the map", !buffer.onMap && (buffer.in_arena ? "no step uses it" : "not in the arena")],
  ]);
}

function stepCard(step, showBuffer) {
  const sized = (buffer) => element("span", {}, `${grouped(buffer.size)}: `, showBuffer(buffer));
  return card(`Step ${step.number}: ${step.name}`, [
    ["Kernel", step.runs],
    ["Members", step.fuses],
    ["On a device", step.cpu && `the CPU ${step.cpu}`],
    ["Fallback", step.reasons],
    ["Part of", step.within],
    ["Live", counted(step.live, "byte")],
    ["Time", timeOf(step)],
    ["Flash", flashOf(step)],
    ["Buffers", few(aliveAt(step), sized)],
  ]);
}
