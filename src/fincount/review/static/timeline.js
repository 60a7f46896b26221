// A recording's counts over time. Click to go to a frame, drag to select a stretch, drag along the
// ruler to scrub, and scroll to zoom.

import { $, clear, clock, onGesture, onZoom, roundStep, search } from "./canvas.js";
import { leave, placeOf, preview, seek } from "./navigation.js";
import { state, update, watch } from "./state.js";

const TICK_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400];
const RULER = 24;
const canvas = $("#timeline");
let span = [0, 1];

const seriesNow = () => state.shown?.series;
const paceOf = ({ times }) => (times.length > 1 ? (times.at(-1) - times[0]) / (times.length - 1) : 1);
const wholeOf = (series) => [series.times[0], series.times.at(-1) + paceOf(series)];
export const xOf = (time) => ((time - span[0]) / (span[1] - span[0])) * canvas.clientWidth;
const timeAt = (x) => span[0] + (x / canvas.clientWidth) * (span[1] - span[0]);
const sampleAt = (series, x) => Math.max(0, search(series.times, timeAt(x)) - 1);
export const spanNow = () => span;

function look(start, length) {
  const [first, last] = wholeOf(seriesNow());
  const kept = Math.min(length, last - first);
  const from = Math.min(Math.max(start, first), last - kept);
  span = [from, from + kept];
  draw();
}

function draw() {
  const [{ pen, width, height }, series] = [clear(canvas), seriesNow()];
  if (!series || !width) return;
  const [floor, pace] = [height - RULER, paceOf(series)];
  const fill = (colour, first, last, top = 0, depth = floor) => {
    pen.fillStyle = colour;
    pen.fillRect(xOf(first), top, Math.max(xOf(last + pace) - xOf(first), 2), depth);
  };
  for (const [first, last] of series.events) fill("#ffd16622", first, last);
  for (const [first, last, present] of series.stretches) {
    fill(present ? "#62dc8c26" : "#b48ead40", first, last);
    fill(present ? "#62dc8c" : "#b48ead", first, last, floor - 3, 3);
  }
  drawCounts(pen, series, floor);
  for (const time of series.labelled) fill("#62dc8c", time, time, 0, 5);
  if (state.stretch) fill("#ffffff38", ...state.stretch.times);
  fill("#20313c", ...span, floor, RULER);
  const least = (span[1] - span[0]) / Math.max(2, width / 90);
  const step = (series.timed && TICK_STEPS.find((each) => each >= least)) || Math.max(1, roundStep(least));
  pen.fillStyle = "#9db1bd";
  for (let time = Math.ceil(span[0] / step) * step; time < span[1]; time += step) {
    pen.fillRect(xOf(time), floor, 1, 5);
    pen.fillText(series.timed ? clock(time) : time + 1, xOf(time) + 3, height - 6);
  }
  movePlayhead();
  canvas.dispatchEvent(new Event("drawn"));
}

function drawCounts(pen, series, floor) {
  const { times, count, count_low: low, count_high: high, p_fish: chance, unadapted, hidden } = series;
  const [first, stop] = [Math.max(0, search(times, span[0]) - 1), search(times, span[1])];
  const [blind, perSecond] = [new Set(hidden), canvas.clientWidth / (span[1] - span[0])];
  // The widest values in each column of pixels, so that hours draw as fast as seconds.
  const columns = new Map();
  let top = 1;
  for (let i = first; i < stop; i++) {
    if (blind.has(i)) continue;
    const key = Math.round((times[i] - span[0]) * perSecond);
    const column = columns.get(key) ?? { value: -1, before: -1, low: Infinity, high: 0, unread: false };
    column.value = Math.max(column.value, count[i] ?? chance[i] ?? -1);
    column.before = Math.max(column.before, unadapted?.[i] ?? -1);
    column.low = Math.min(column.low, low[i] ?? Infinity);
    column.high = Math.max(column.high, high[i] ?? 0);
    // A sample holds until the next, but not across a gap in the footage.
    column.right = Math.round((Math.min(times[i + 1] ?? Infinity, times[i] + 1.5 * paceOf(series)) - span[0]) * perSecond);
    column.unread ||= chance[i] === null;
    top = Math.max(top, column.high, column.before);
    columns.set(key, column);
  }
  const y = (value) => floor - 2 - (value / top) * (floor - 12);
  for (const [left, column] of columns) {
    const across = Math.max(1, column.right - left);
    const bar = (fillStyle, upper, depth) => Object.assign(pen, { fillStyle }).fillRect(left, upper, across, depth);
    if (column.unread) bar("#55606a", 0, floor);
    if (column.high) bar("#27586d", y(column.high), y(column.low) - y(column.high));
    if (column.before >= 0 && column.before !== column.value) bar("#e39a5c", y(column.before), 1);
    if (column.value >= 0) bar("#5cc2e8", y(column.value) - 1, 2);
  }
  Object.assign(pen, { fillStyle: "#eaf2f6" }).fillText(top, 5, 18);
}

function movePlayhead() {
  const [series, time] = [seriesNow(), state.motion?.time_s ?? state.shown?.axis];
  $("#playhead").hidden = !series || time < span[0] || time > span[1];
  if (series) $("#playhead").style.left = `${xOf(time + paceOf(series) / 2)}px`;
}

// One preview at a time, always of the latest position, so that scrubbing never builds a backlog.
function scrubbing(series) {
  let [sample, showing] = [null, null];
  const follow = async () => {
    for (let asked = null; asked !== sample; ) await preview(series, (asked = sample));
    showing = null;
  };
  return {
    drag([x]) {
      if (sample === null) leave({});
      sample = sampleAt(series, x);
      showing ??= follow();
    },
    end: () => void (sample !== null && seek(series, sample)),
  };
}

onGesture(canvas, ([from, down]) => {
  const series = seriesNow();
  if (!series) return {};
  const select = ([to]) => {
    // The selection belongs to the recording that it was drawn on.
    if (state.wanted || seriesNow()?.number !== series.number) return;
    const ends = [sampleAt(series, Math.min(from, to)), sampleAt(series, Math.max(from, to))];
    const [times, places] = [ends.map((sample) => series.times[sample]), ends.map((sample) => placeOf(series, sample))];
    update({ stretch: { times, places, frames: ends[1] - ends[0] + 1 } });
  };
  const gesture = down > canvas.clientHeight - RULER ? scrubbing(series) : { drag: select };
  return { click: () => seek(series, sampleAt(series, from)), ...gesture };
});

export const seekTo = (x) => seek(seriesNow(), sampleAt(seriesNow(), x));

export function zoomAt([x], factor) {
  if (!seriesNow()) return;
  const length = Math.max((span[1] - span[0]) / factor, 10 * paceOf(seriesNow()));
  look(timeAt(x) - (x / canvas.clientWidth) * length, length);
}

onZoom(canvas, zoomAt);
new ResizeObserver(draw).observe(canvas);

watch(() => [seriesNow()?.number], () => seriesNow() && look(-Infinity, Infinity));
watch(() => [seriesNow(), state.stretch], draw);
watch(({ motion, shown }) => [motion?.time_s ?? shown?.axis], (time) => {
  const length = span[1] - span[0];
  if (seriesNow() && (time < span[0] || time > span[1])) look(time - length / 2, length);
  movePlayhead();
});
