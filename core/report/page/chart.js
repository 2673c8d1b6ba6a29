// This is a canvas with steps along x and bytes along y.

/** This is the part of [0, total) that is in view. */
class ViewRange {
  constructor(total, shortest) {
    this.total = Math.max(total, 1);
    this.shortest = Math.min(shortest, this.total);
    this.reset();
  }

  reset() {
    this.set(0, this.total);
  }

  set(from, length) {
    this.length = clamp(length, this.shortest, this.total);
    this.from = clamp(from, 0, this.total - this.length);
    this.to = this.from + this.length;
  }

  pan(fraction) {
    this.set(this.from + fraction * this.length, this.length);
  }

  /** What lies at the fraction `anchor` of the view stays there. */
  zoom(factor, anchor = 0.5) {
    const length = clamp(this.length / factor, this.shortest, this.total);
    this.set(this.from + anchor * (this.length - length), length);
  }

  /** Moves only if [from, to) is out of view, or smaller than a fiftieth of it. */
  reveal(from, to) {
    const length = clamp(this.length, to - from, 50 * (to - from));
    if (length === this.length && this.from <= from && to <= this.to) return;
    this.set((from + to - length) / 2, length);
  }

  /** Returns multiples of a power of two for bytes, or else of 1, 2 or 5 times a power of ten. */
  ticks(most, binary) {
    const least = Math.max(this.length / Math.max(most, 1), 1);
    const power = binary ? 2 ** Math.floor(Math.log2(least)) : 10 ** Math.floor(Math.log10(least));
    const gap = power * [1, 2, 5, 10].find((factor) => factor * power >= least);
    const ticks = [];
    for (let at = Math.ceil(this.from / gap) * gap; at <= this.to; at += gap) ticks.push(at + 0);
    return ticks;
  }
}

/** These are cascades and the bodies of control flow, as { lower, upper, title }. */
const bands = [...cascades];
for (const { body, number } of steps.filter((step) => step.body)) {
  const last = bands.at(-1);
  if (last?.title === body && last.upper === number) last.upper += 1;
  else bands.push({ lower: number, upper: number + 1, title: body });
}

/** All the charts leave room for it, so that their steps line up. */
const longestLabel = grouped(
  steps.reduce((top, step) => Math.max(top, 2 * step.cycles, 2 * step.flash), 10 * plan.arena_bytes),
);

/** A subclass has `items` (steps or buffers), `boxOf(item)`, `itemAt(place)`, `drawContent()`. */
class Chart {
  unit = "bytes";
  markedStep = page.peak_step;

  /** `view` is shared: the range of steps, the selection and the matches of the search. */
  constructor(view, bytes, height) {
    this.view = view;
    this.bytes = bytes;
    this.canvas = element("canvas", { tabIndex: 0, role: "application" });
    this.canvas.setAttribute("aria-describedby", "keys");
    this.canvas.style.height = `${height}px`;
    this.pen = this.canvas.getContext("2d");
  }

  x(step) {
    return this.left + ((step - this.view.steps.from) / this.view.steps.length) * this.width;
  }

  y(byte) {
    return this.top + ((this.bytes.to - byte) / this.bytes.length) * this.height;
  }

  /** Returns a mouse event's place, in pixels and as fractions of the plot from its bottom left. */
  locate(event) {
    const box = this.canvas.getBoundingClientRect();
    const [x, y] = [event.clientX - box.left, event.clientY - box.top];
    return { x, y, across: (x - this.left) / this.width, up: 1 - (y - this.top) / this.height };
  }

  colour(name) {
    return (this.colours[name] ??= getComputedStyle(this.canvas).getPropertyValue(`--${name}`));
  }

  fill(colour, ...box) {
    this.pen.fillStyle = this.colour(colour);
    this.pen.fillRect(...box);
  }

  outline(colour, width, ...box) {
    Object.assign(this.pen, { strokeStyle: this.colour(colour), lineWidth: width });
    this.pen.strokeRect(...box);
  }

  label(text, x, y, textAlign, colour = "faint") {
    Object.assign(this.pen, { textAlign, fillStyle: this.colour(colour) });
    this.pen.fillText(text, x, y);
  }

  fits(text, width) {
    return this.pen.measureText(text).width <= width - 4;
  }

  /** Draws a dashed line across the plot, named "above" or "below" its right end. */
  level(byte, text, colour, side) {
    const y = this.y(byte);
    for (let x = 0; x < this.width; x += 10) this.fill(colour, this.left + x, y - 0.75, 6, 1.5);
    const width = this.pen.measureText(text).width + 8;
    const x = this.left + this.width - width;
    const top = clamp(side === "above" ? y - 17 : y + 2, this.top, this.top + this.height - 15);
    this.fill("paper", x, top, width, 15);
    this.label(text, x + 4, top + 8, "left", colour);
  }

  /**
   * Returns the pixels of the steps [lower, upper) and the bytes [from, to), cut near the plot's
   * edges.
   */
  box(lower, upper, from, to) {
    const x = (step) => clamp(this.x(step), this.left - 3, this.left + this.width + 3);
    const y = (byte) => clamp(this.y(byte), this.top - 3, this.top + this.height + 3);
    return [x(lower), y(to), Math.max(x(upper) - x(lower), 1), Math.max(y(from) - y(to), 1)];
  }

  draw() {
    const { canvas, pen, view } = this;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { font: "11px system-ui, sans-serif", textBaseline: "middle" });
    this.colours = {};
    this.left = Math.max(14 + pen.measureText(longestLabel).width, 44);
    this.top = 22;
    this.width = canvas.clientWidth - this.left - 6;
    this.height = canvas.clientHeight - this.top - 36;

    this.fill("panel", this.left, this.top, this.width, this.height);
    this.drawAxes();
    pen.beginPath();
    pen.rect(this.left, 0, this.width, canvas.clientHeight);
    pen.clip();
    this.drawBands();
    pen.beginPath();
    pen.rect(this.left, this.top, this.width, this.height);
    pen.clip();
    this.drawContent();
    if (view.selected?.operator) {
      const { number } = view.selected;
      this.outline("ink", 2, ...this.box(number, number + 1, 0, this.bytes.total));
    }
  }

  drawAxes() {
    const bottom = this.top + this.height;
    const range = this.view.steps;
    for (const byte of this.bytes.ticks(this.height / 28, this.unit === "bytes")) {
      this.fill("rule", this.left - 4, Math.round(this.y(byte)), this.width + 4, 1);
      this.label(grouped(byte), this.left - 7, this.y(byte), "right");
    }
    this.label(this.unit, this.left - 7, 7, "right");
    this.label("step", this.left - 7, bottom + 15, "right");
    const room = this.width / range.length;
    const digits = this.pen.measureText(`${steps.length}`).width + 14;
    for (const number of range.ticks(this.width / digits / (room < digits ? 2 : 1), false)) {
      const x = this.x(number + 0.5);
      if (number >= steps.length || x + digits / 2 > this.left + this.width + 13) continue;
      this.label(`${number}`, x, bottom + 15, "center");
      let name = steps[number].name.slice(0, 40);
      while (name && !this.fits(name, room)) name = name.slice(0, -1);
      if (room >= 34) this.label(name, x, bottom + 27, "center");
    }
  }

  drawBands() {
    for (const { lower, upper, title } of bands) {
      const [x, , width] = this.box(lower, upper, 0, 0);
      this.fill("rule", x + 1, 3, Math.max(width - 2, 1), 16);
      const text = [title, title.split(" ")[1]].find((choice) => this.fits(choice, width));
      this.label(text ?? "", x + width / 2, 11.5, "center", "ink");
    }
    if (steps.length === 0) return;
    const [x, y] = [this.x(this.markedStep + 0.5), this.top + this.height];
    this.pen.fillStyle = this.colour("bad");
    this.pen.fill(new Path2D(`M${x} ${y}l6 7h-12z`));
  }
}
