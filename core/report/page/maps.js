// These are the kinds of chart: the map of one memory, and bars of RAM, time and flash.

class MemoryMap extends Chart {
  constructor(view, memory, height) {
    super(view, new ViewRange(memory.arena_bytes, 16), height);
    this.memory = memory;
    this.title = `Arena in ${memory.name}`;
    this.items = buffers.filter((buffer) => buffer.onMap && buffer.memory === memory.name);
    // A buffer that lies inside another is drawn after it.
    this.largestFirst = [...this.items].sort((a, b) => b.size - a.size);
  }

  boxOf({ lower, upper, offset, size }) {
    return this.box(lower, upper, offset, offset + size);
  }

  /** Returns the smallest buffer under the pointer, or else one within two pixels. */
  itemAt({ x, y, across, up }) {
    if (across < 0 || across > 1 || up < 0 || up > 1) return undefined;
    const within = (slack) =>
      this.shown.findLast((buffer) => {
        const [left, top, width, height] = this.boxOf(buffer);
        return Math.max(left - x, x - left - width, top - y, y - top - height) <= slack;
      });
    return within(0) ?? within(2);
  }

  drawContent() {
    const { pen, view, bytes } = this;
    this.shown = this.largestFirst.filter(
      ({ lower, upper, offset, size }) =>
        upper > view.steps.from && lower < view.steps.to &&
        offset + size > bytes.from && offset < bytes.to,
    );
    const found = view.matches ? this.shown.filter((buffer) => view.matches.has(buffer)) : [];
    pen.globalAlpha = view.matches ? 0.2 : 1;
    this.drawBuffers(this.shown);
    pen.globalAlpha = 1;
    this.drawBuffers(found);
    for (const buffer of found) this.outline("ink", 1.5, ...this.boxOf(buffer));
    this.drawLimit();
    if (this.shown.includes(view.selected)) this.outline("ink", 3, ...this.boxOf(view.selected));
  }

  drawBuffers(list) {
    for (const buffer of list) this.fill(buffer.colour, ...this.boxOf(buffer));
    // Hatching, edges and names would blot out boxes of a few pixels.
    const roomy = list.filter((buffer) => Math.min(...this.boxOf(buffer).slice(2)) >= 3);
    this.pen.fillStyle = this.hatching();
    for (const a of roomy) {
      for (const b of a.sharers.filter((other) => other.size >= a.size)) {
        const [lower, upper] = [Math.max(a.lower, b.lower), Math.min(a.upper, b.upper)];
        const end = Math.min(a.offset + a.size, b.offset + b.size);
        this.pen.fillRect(...this.box(lower, upper, Math.max(a.offset, b.offset), end));
      }
    }
    for (const buffer of roomy) this.outline("faint", 0.75, ...this.boxOf(buffer));
    if (this.pen.globalAlpha === 1) this.drawNames(roomy);
  }

  hatching() {
    const tile = element("canvas", { width: 6, height: 6 });
    const pen = Object.assign(tile.getContext("2d"), { fillStyle: this.colour("faint") });
    for (let i = 0; i < 6; ++i) pen.fillRect(i, 5 - i, 1, 1);
    return this.pen.createPattern(tile, "repeat");
  }

  /** Each name goes where no other name is, and where no box is drawn over its own. */
  drawNames(list) {
    const taken = [];
    for (const buffer of list) {
      const [x, y, width, height] = this.boxOf(buffer);
      if (width < 44 || height < 14) continue;
      let longest = Math.floor(width / 5);
      while (longest > 4 && !this.fits(shortened(buffer.name, longest), width - 6)) longest -= 1;
      const lines = [shortened(buffer.name, longest), `${grouped(buffer.size)} B`]
        .slice(0, height < 30 ? 1 : 2)
        .filter((line) => this.fits(line, width));
      const half = Math.max(0, ...lines.map((line) => this.pen.measureText(line).width / 2));
      const [across, tall] = [x + width / 2, 13 * lines.length];
      const over = buffer.sharers.filter((other) => other.size < buffer.size);
      const covers = over.map((other) => this.boxOf(other));
      const meets = (top, reach) => ([left, upper, wide, high]) =>
        left < across + reach && across - reach < left + wide &&
        upper < top + tall && top < upper + high;
      const top = [y + (height - tall) / 2, y + 1, y + height - tall - 1].find(
        (place) => !taken.some(meets(place, half)) && !covers.some(meets(place, -1)),
      );
      if (top === undefined) continue;
      taken.push([across - half, top, 2 * half, tall]);
      this.fill(buffer.colour, ...taken.at(-1));
      lines.forEach((line, i) => this.label(line, across, top + 7 + 13 * i, "center", "ink"));
    }
  }

  /** In a memory that overflows, this marks where the arena would have to end. */
  drawLimit() {
    const { capacity, ram_bytes, arena_bytes } = this.memory;
    if (capacity === null || ram_bytes <= capacity) return;
    const limit = arena_bytes - (ram_bytes - capacity);
    // Below TFLM's temporary bytes, a smaller arena saves nothing.
    if (limit <= (plan.tflm?.temporary_bytes ?? 0)) return;
    this.pen.globalAlpha = 0.13;
    this.fill("bad", ...this.box(0, steps.length, limit, arena_bytes));
    this.pen.globalAlpha = 1;
    this.level(limit, `room ends at ${grouped(limit)}`, "bad", "above");
  }
}

/** It has a bar for each step, as tall as `figure(step)`, and marks the first of the tallest. */
class BarChart extends Chart {
  constructor(view, figure, colour, { least = 0, height = 170 } = {}) {
    const most = steps.reduce((top, step) => Math.max(top, figure(step)), 0);
    const top = 1.22 * Math.max(most, least, 1);
    super(view, new ViewRange(top, top), height);
    Object.assign(this, { items: steps, figure, barColour: colour });
    this.markedStep = steps.findIndex((step) => figure(step) === most);
  }

  boxOf(step) {
    return this.box(step.number, step.number + 1, 0, this.figure(step));
  }

  itemAt({ across }) {
    const { from, length } = this.view.steps;
    return across >= 0 && across < 1 ? steps[Math.floor(from + across * length)] : undefined;
  }

  drawBars(figure, colour) {
    const range = this.view.steps;
    const gap = this.width / range.length >= 6 ? 1 : 0;
    for (const step of steps.slice(Math.floor(range.from), Math.ceil(range.to))) {
      const [x, y, width, height] = this.box(step.number, step.number + 1, 0, figure(step));
      if (figure(step)) this.fill(colour, Math.round(x), y, Math.ceil(width) - 2 * gap, height);
    }
  }

  drawContent() {
    this.drawBars(this.figure, this.barColour);
  }
}

class LiveChart extends BarChart {
  title = "RAM";
  remark = `the bytes that are live at each step${memories.length > 1 ? ", in all memories" : ""}`;

  constructor(view) {
    super(view, (step) => step.live, "activation", { least: plan.arena_bytes, height: 180 });
  }

  drawContent() {
    super.drawContent();
    const [arena, bound] = [plan.arena_bytes, plan.lower_bound_bytes];
    if (!plan.optimal) this.level(bound, `lower bound ${grouped(bound)}`, "good", "below");
    const name = plan.optimal ? "arena = lower bound" : "arena";
    this.level(arena, `${name} ${grouped(arena)}`, "ink", "above");
  }
}

class TimeChart extends BarChart {
  title = "Time";
  unit = "cycles";
  remark = `an estimate for each step${plan.cycles === null ? " that has one" : ""}`;

  constructor(view) {
    super(view, (step) => step.cycles ?? 0, "time");
  }
}

class FlashChart extends BarChart {
  title = "Flash";

  constructor(view) {
    super(view, (step) => step.flash, "flash");
    const rest = plan.flash_bytes - sumOf((step) => step.flash);
    this.remark = element("span", {}, swatch("var(--flash)"), "each step's constants");
    if (plan.code_bytes !== null) this.remark.append(" ", swatch("var(--code)"), "its own code");
    if (rest > 0) this.remark.append(`; ${counted(rest, "more byte")} belong to no single step`);
  }

  drawContent() {
    super.drawContent();
    this.drawBars((step) => step.code_bytes, "code");
  }
}
