// A recording's counts over time. Click to go to a frame, drag to select a stretch, scroll to zoom.

import { clear, clock, onGesture, onZoom } from "./canvas.js";

const TICK_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 36000];

export class Timeline {
  track = null;
  sample = 0;
  selection = null;
  #window = [0, 1];

  constructor(canvas, { onSeek, onSelect }) {
    this.canvas = canvas;
    onGesture(canvas, ([from]) => (!this.track?.times.length ? {} : {
      click: () => onSeek(this.#sampleAt(from)),
      drag: ([to]) => {
        this.selection = [this.#sampleAt(Math.min(from, to)), this.#sampleAt(Math.max(from, to))];
        this.draw();
      },
      drop: onSelect,
    }));
    onZoom(canvas, ([x], factor) => this.track?.times.length && this.#zoomAt(this.#timeAt(x), factor));
    new ResizeObserver(() => this.draw()).observe(canvas);
  }

  show(track, keepWindow = false) {
    this.track = track;
    this.selection = null;
    if (!keepWindow) this.#window = this.#whole;
    this.draw();
  }

  point(sample) {
    this.sample = sample;
    const [time, [start, end]] = [this.track.times[sample], this.#window];
    if (time < start || time > end) this.#look(time - (end - start) / 2, end - start);
    this.draw();
  }

  // The first sample at or after a time.
  search(time) {
    let [low, high] = [0, this.track.times.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.track.times[middle] < time) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  draw() {
    const { pen, width, height } = clear(this.canvas);
    const { track } = this;
    if (!track?.times.length || !width) return;
    const [start, end] = this.#window;
    const x = (time) => ((time - start) / (end - start)) * width;
    const floor = height - 22;
    const fill = (colour, first, last, top = 0, depth = floor) => {
      pen.fillStyle = colour;
      pen.fillRect(x(first), top, Math.max(x(last + this.#pace) - x(first), 2), depth);
    };
    for (const [first, last] of track.events) fill("#ffd16622", first, last);
    this.#drawCounts(pen, x, floor);
    for (const { first, last, present } of track.stretches) {
      fill(present ? "#62dc8c" : "#b48ead", track.times[first], track.times[last], floor + 1, 3);
    }
    for (const sample of track.labelled) fill("#62dc8c", track.times[sample], track.times[sample], 0, 4);
    if (this.selection) fill("#ffffff38", ...this.selection.map((sample) => track.times[sample]));
    pen.fillStyle = "#fff";
    pen.fillRect(x(track.times[this.sample] + this.#pace / 2) - 1, 0, 2, floor);

    const step = TICK_STEPS.find((each) => each >= (end - start) / 10) ?? end - start;
    pen.fillStyle = "#9db1bd";
    for (let time = Math.ceil(start / step) * step; time < end; time += step) {
      pen.fillText(track.timed ? clock(time) : time + 1, x(time) + 2, height - 5);
    }
  }

  #drawCounts(pen, x, floor) {
    const { times, count, count_low: low, count_high: high, p_fish: chance } = this.track;
    const [first, stop] = [Math.max(0, this.search(this.#window[0]) - 1), this.search(this.#window[1])];
    // The widest values in each column of pixels, so that hours draw as fast as seconds.
    const columns = new Map();
    let top = 1;
    for (let i = first; i < stop; i++) {
      const key = Math.round(x(times[i]));
      const column = columns.get(key) ?? { value: -1, low: Infinity, high: 0 };
      column.value = Math.max(column.value, count[i] ?? chance[i] ?? -1);
      column.low = Math.min(column.low, low[i] ?? Infinity);
      column.high = Math.max(column.high, high[i] ?? 0);
      top = Math.max(top, column.high);
      columns.set(key, column);
    }
    const y = (value) => floor - (value / top) * (floor - 10);
    const across = Math.ceil(x(this.#pace) - x(0));
    for (const [left, column] of columns) {
      const unread = column.value < 0;
      pen.fillStyle = unread ? "#55606a" : "#27586d";
      if (unread) pen.fillRect(left, 0, across, floor);
      else if (column.high) pen.fillRect(left, y(column.high), across, y(column.low) - y(column.high));
      pen.fillStyle = "#5cc2e8";
      if (!unread) pen.fillRect(left, y(column.value) - 1, across, 2);
    }
    Object.assign(pen, { fillStyle: "#eaf2f6", font: "11px system-ui" }).fillText(top, 5, 16);
  }

  get #pace() {
    const { times } = this.track;
    return times.length > 1 ? (times.at(-1) - times[0]) / (times.length - 1) : 1;
  }

  get #whole() {
    return [this.track.times[0] ?? 0, (this.track.times.at(-1) ?? 0) + this.#pace];
  }

  #timeAt(x) {
    return this.#window[0] + (x / this.canvas.clientWidth) * (this.#window[1] - this.#window[0]);
  }

  #sampleAt(x) {
    return Math.max(0, this.search(this.#timeAt(x)) - 1);
  }

  #look(start, length) {
    const [first, last] = this.#whole;
    const kept = Math.min(length, last - first);
    const from = Math.min(Math.max(start, first), last - kept);
    this.#window = [from, from + kept];
  }

  #zoomAt(time, factor) {
    const [start, end] = this.#window;
    const length = Math.max((end - start) / factor, 10 * this.#pace);
    this.#look(time - ((time - start) / (end - start)) * length, length);
    this.draw();
  }
}
