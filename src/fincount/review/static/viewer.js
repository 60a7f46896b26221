// The picture: zoom, pan, and editing marks. Marks are in source units, pixels or metres.

import { clear, onGesture, onZoom } from "./canvas.js";

export class Viewer {
  showPoints = true;
  showHeat = false;
  picture = null;
  locked = false;
  #zoom = 1;
  #corner = [0, 0];
  #preview = null;
  #motion = null;

  constructor(canvas, taxon) {
    Object.assign(this, { canvas, taxon });
    onGesture(canvas, (from, shift) => (this.picture && !this.locked ? this.#gesture(from, shift) : {}));
    onZoom(canvas, (at, factor) => this.#zoomAt(at, factor));
    new ResizeObserver(() => this.fit()).observe(canvas);
  }

  show(picture, heat, editor) {
    const [last, next] = [this.picture?.bitmap, picture?.bitmap];
    const sameView = this.editor?.place.track === editor?.place.track && editor?.mode === "browse";
    Object.assign(this, { picture, heat, editor, locked: false });
    this.stop();
    if (sameView && last?.width === next?.width && last?.height === next?.height) this.draw();
    else this.fit();
  }

  fit() {
    if (this.picture) {
      const { width, height } = this.canvas.getBoundingClientRect();
      const { bitmap } = this.picture;
      this.#zoom = Math.min(width / bitmap.width, height / bitmap.height);
      this.#corner = [(width - bitmap.width * this.#zoom) / 2, (height - bitmap.height * this.#zoom) / 2];
    }
    this.draw();
  }

  get playing() {
    return this.#motion !== null;
  }

  play(images, stepSeconds) {
    this.stop();
    const timer = setInterval(() => {
      this.#motion.at = (this.#motion.at + 1) % images.length;
      this.draw();
    }, stepSeconds * 1000);
    this.#motion = { images, timer, at: 0 };
  }

  stop() {
    clearInterval(this.#motion?.timer);
    this.#motion = null;
  }

  draw() {
    const { pen } = clear(this.canvas);
    this.canvas.dataset.playing = this.playing;
    if (!this.picture) return;
    const { bitmap } = this.picture;
    const box = [...this.#corner, bitmap.width * this.#zoom, bitmap.height * this.#zoom];
    pen.drawImage(this.#motion?.images[this.#motion.at] ?? bitmap, ...box);
    if (this.playing) return;
    if (this.showHeat && this.heat) pen.drawImage(this.heat, ...box);
    if (!this.showPoints) return;
    pen.font = "12px system-ui";
    for (const mark of this.#preview ?? this.editor.marks) this.#drawMark(pen, mark);
  }

  get #radius() {
    return this.editor.marks.length > 40 ? 4 : 8;
  }

  #drawMark(pen, mark) {
    const [x, y] = this.#toScreen(mark);
    pen.beginPath();
    if (mark.kind === "noise") {
      const [left, top] = this.#toScreen({ x: mark.x - mark.width / 2, y: mark.y - mark.height / 2 });
      pen.rect(left, top, 2 * (x - left), 2 * (y - top));
    } else {
      pen.arc(x, y, this.#radius, 0, 2 * Math.PI);
    }
    const colour = mark.kind === "noise" ? "#ff7b72" : this.editor.accepted ? "#62dc8c" : "#ffd166";
    for (const [style, width] of [["#000", 3.5], [colour, 1.5]]) {
      Object.assign(pen, { strokeStyle: style, lineWidth: width }).stroke();
    }
    if (mark.taxon) {
      Object.assign(pen, { strokeStyle: "#000", lineWidth: 3, fillStyle: colour });
      pen.strokeText(mark.taxon, x + 12, y + 4);
      pen.fillText(mark.taxon, x + 12, y + 4);
    }
  }

  #toScreen({ x, y }) {
    const { scale_xy: scale, origin_xy: origin } = this.picture.placement;
    return [x, y].map((value, i) => ((value - origin[i]) / scale[i]) * this.#zoom + this.#corner[i]);
  }

  #toSource(at) {
    const { bitmap, placement: { scale_xy: scale, origin_xy: origin } } = this.picture;
    const size = [bitmap.width, bitmap.height];
    const working = at.map((value, i) => (value - this.#corner[i]) / this.#zoom);
    const kept = working.map((value, i) => Math.min(Math.max(value, 0), size[i] - 0.01));
    const [x, y] = kept.map((value, i) => Number((value * scale[i] + origin[i]).toFixed(3)));
    return [{ x, y }, working.every((value, i) => value === kept[i])];
  }

  // A fish is hit at its centre, and a noise box at its edge, so that fish can be marked inside it.
  #markAt(at) {
    const distance = (mark) => {
      const [x, y] = this.#toScreen(mark);
      if (mark.kind !== "noise") return Math.hypot(x - at[0], y - at[1]);
      const [edgeX, edgeY] = this.#toScreen({ x: mark.x + mark.width / 2, y: mark.y + mark.height / 2 });
      const beyondX = Math.abs(at[0] - x) - Math.abs(edgeX - x);
      return Math.abs(Math.max(beyondX, Math.abs(at[1] - y) - Math.abs(edgeY - y)));
    };
    const near = this.editor.marks.filter((mark) => distance(mark) <= this.#radius + 2);
    return near.sort((a, b) => distance(a) - distance(b))[0];
  }

  #gesture(from, shift) {
    const { marks } = this.editor;
    const [[start, inside], hit] = [this.#toSource(from), this.#markAt(from)];
    const corner = this.#corner;
    const pan = (to) => {
      this.#corner = corner.map((value, i) => value + to[i] - from[i]);
      this.draw();
    };
    // Nothing is edited unseen: the first click only brings the points back.
    if (this.playing || !this.showPoints) return { drag: pan, click: () => this.onReveal() };

    const swap = (mark) => marks.map((other) => (other === hit ? mark : other));
    const previewing = (change) => ({
      drag: (to) => {
        this.#preview = change(this.#toSource(to)[0]);
        this.draw();
      },
      drop: () => {
        const changed = this.#preview;
        this.#preview = null;
        this.editor.edit(changed);
      },
    });
    if (shift) {
      const box = ({ x, y }) => ({
        kind: "noise",
        x: (x + start.x) / 2,
        y: (y + start.y) / 2,
        width: Math.abs(x - start.x),
        height: Math.abs(y - start.y),
      });
      const name = () => hit && hit.kind !== "noise" && this.editor.edit(swap({ ...hit, taxon: this.taxon() }));
      return { click: name, ...previewing((end) => [...marks, box(end)]) };
    }
    if (!hit) {
      return { drag: pan, click: () => inside && this.editor.edit([...marks, { ...start, taxon: this.taxon() }]) };
    }
    return {
      click: () => this.editor.edit(marks.filter((mark) => mark !== hit)),
      ...previewing(({ x, y }) => swap({ ...hit, x: hit.x + x - start.x, y: hit.y + y - start.y })),
    };
  }

  #zoomAt(at, factor) {
    const zoom = Math.min(Math.max(this.#zoom * factor, 0.05), 30);
    this.#corner = this.#corner.map((value, i) => at[i] - ((at[i] - value) * zoom) / this.#zoom);
    this.#zoom = zoom;
    this.draw();
  }
}
