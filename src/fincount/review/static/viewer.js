// The picture and its marks: drawing, zooming, and the way between screen and source units.

import { $, clear, onZoom, roundStep } from "./canvas.js";
import { boxBetween, isFish, keyOf } from "./marks.js";
import { state, watch } from "./state.js";

const COLOURS = { model: "#ffd166", person: "#62dc8c", noise: "#ff7b72", chosen: "#fff" };
export const canvas = $("#picture");
// Brightness and contrast apply to the footage alone, so it has a canvas of its own.
const footage = $("#footage-layer");
// The picture's centre and height on screen, which hold for a picture of any resolution.
let view = { centre: [0, 0], height: 1 };

const pictureNow = () => (state.motion ?? state.shown)?.picture;
export const radius = () => ((state.motion ?? state.shown).marks.length > 40 ? 4 : 8);

function frameOf({ bitmap }) {
  const zoom = view.height / bitmap.height;
  return { zoom, corner: [view.centre[0] - (bitmap.width * zoom) / 2, view.centre[1] - view.height / 2] };
}

export function toScreen({ x, y }) {
  const picture = pictureNow();
  const [{ zoom, corner }, { scale_xy: scale, origin_xy: origin }] = [frameOf(picture), picture.placement];
  return [x, y].map((value, i) => ((value - origin[i]) / scale[i]) * zoom + corner[i]);
}

// The nearest spot of the picture, and whether the screen position was within it.
export function toSource(at) {
  const picture = pictureNow();
  const [{ zoom, corner }, { scale_xy: scale, origin_xy: origin }] = [frameOf(picture), picture.placement];
  const size = [picture.bitmap.width, picture.bitmap.height];
  const working = at.map((value, i) => (value - corner[i]) / zoom);
  const kept = working.map((value, i) => Math.min(Math.max(value, 0), size[i] - 0.01));
  const [x, y] = kept.map((value, i) => Number((value * scale[i] + origin[i]).toFixed(3)));
  return [{ x, y }, working.every((value, i) => value === kept[i])];
}

export const bounds = () => boxBetween(toSource([-Infinity, -Infinity])[0], toSource([Infinity, Infinity])[0]);

export function fit() {
  const [{ width, height }, bitmap] = [canvas.getBoundingClientRect(), pictureNow()?.bitmap];
  if (bitmap) view = { centre: [width / 2, height / 2], height: Math.min(height, (width * bitmap.height) / bitmap.width) };
  draw();
}

export function panner(from) {
  const { centre } = view;
  return (to) => {
    view.centre = centre.map((value, i) => value + to[i] - from[i]);
    draw();
  };
}

export function setLook(brightness, contrast) {
  footage.style.filter = `brightness(${brightness}) contrast(${contrast})`;
}

function draw() {
  const [{ pen: ground }, { pen, height }, picture] = [clear(footage), clear(canvas), pictureNow()];
  if (!picture) return;
  const { shown, motion, gesture } = state;
  const { zoom, corner } = frameOf(picture);
  const box = [...corner, picture.bitmap.width * zoom, view.height];
  ground.drawImage(picture.bitmap, ...box);
  if (state.showHeat && shown?.heat && !motion) pen.drawImage(shown.heat, ...box);
  if (shown?.metres_per_unit) drawScale(pen, height, shown, zoom / Math.abs(picture.placement.scale_xy[0]));
  if (!state.showPoints || !shown) return;
  if (shown.line) outline(pen, "#5cc2e8", () => shown.line.forEach(([x, y]) => pen.lineTo(...toScreen({ x, y }))));
  const path = !motion && shown.tracks.find(({ track }) => track === state.hovered)?.path;
  if (path) outline(pen, COLOURS.chosen, () => path.forEach(([x, y]) => pen.lineTo(...toScreen({ x, y }))));
  for (const mark of motion?.marks ?? gesture?.marks ?? shown.marks) drawMark(pen, mark);
  if (gesture?.box) outline(pen, COLOURS.chosen, () => pen.rect(...rectangle(gesture.box)));
  for (const ruler of motion ? [] : shown.lengths.concat(state.ruler ?? [])) drawRuler(pen, ruler);
}

function outline(pen, colour, trace) {
  pen.beginPath();
  trace();
  for (const [strokeStyle, lineWidth] of [["#000", 3.5], [colour, 1.5]]) Object.assign(pen, { strokeStyle, lineWidth }).stroke();
}

function write(pen, text, [x, y], colour, style = "") {
  Object.assign(pen, { strokeStyle: "#000", lineWidth: 3, fillStyle: colour, font: `${style} 12px system-ui` });
  pen.strokeText(text, x, y);
  pen.fillText(text, x, y);
}

function rectangle({ x, y, width, height }) {
  const [[left, top], [right, bottom]] = [-0.5, 0.5].map((side) => toScreen({ x: x + side * width, y: y + side * height }));
  return [left, top, right - left, bottom - top];
}

// While one taxon's MaxN is checked, the names suggested for other fish would only cover them.
const isAskedAbout = ({ suggested }) => !state.shown.taxon || suggested === state.shown.taxon;

function drawMark(pen, mark) {
  if (!isFish(mark)) return outline(pen, COLOURS.noise, () => pen.rect(...rectangle(mark)));
  const [[x, y], { motion, shown, selected, hovered }] = [toScreen(mark), state];
  const chosen = !motion && (selected.has(keyOf(mark)) || mark.track === hovered);
  const colour = chosen ? COLOURS.chosen : mark.checked || (!motion && shown.accepted) ? COLOURS.person : COLOURS.model;
  outline(pen, colour, () => pen.arc(x, y, radius() + 2 * chosen, 0, 2 * Math.PI));
  const beside = [x + radius() + 5, y + 4];
  if (mark.taxon) write(pen, mark.taxon, beside, COLOURS.person);
  else if (mark.suggested && (chosen || isAskedAbout(mark))) write(pen, `${mark.suggested}?`, beside, COLOURS.model, "italic");
}

function drawRuler(pen, { from, to = from, metres }) {
  outline(pen, COLOURS.chosen, () => {
    for (const end of [from, to]) pen.arc(...toScreen(end), 2, 0, 2 * Math.PI);
  });
  if (metres) write(pen, `${metres.toFixed(2)} m`, toScreen(to).map((value) => value + 12), COLOURS.chosen);
}

function drawScale(pen, height, { metres_per_unit: metres, sonar }, pixelsPerUnit) {
  const perMetre = pixelsPerUnit / metres;
  const step = roundStep(60 / perMetre);
  const text = (length) => `${Number(length.toPrecision(6))} m`;
  outline(pen, "#fff", () => [[16, -22], [16, -16], [16 + step * perMetre, -16], [16 + step * perMetre, -22]]
    .forEach(([x, y]) => pen.lineTo(x, height + y)));
  write(pen, text(step), [22, height - 22], "#fff");
  if (!sonar) return;
  // Range from the sonar, which stands at the origin, marked along the picture's middle.
  const { y, height: depth } = bounds();
  for (let range = Math.ceil((y - depth / 2) / step) * step; range < y + depth / 2; range += step) {
    const [[left, top], origin] = [toScreen({ x: 0, y: range }), toScreen({ x: 0, y: 0 })];
    const toward = Math.atan2(top - origin[1], left - origin[0]);
    pen.beginPath();
    pen.arc(...origin, Math.abs(range) * perMetre, toward - 0.27, toward + 0.27);
    Object.assign(pen, { strokeStyle: "#ffffff38", lineWidth: 1 }).stroke();
    const edge = [Math.cos(toward + 0.28), Math.sin(toward + 0.28)];
    write(pen, text(range), origin.map((value, i) => value + edge[i] * range * perMetre), "#cfdde5");
  }
}

onZoom(canvas, (at, factor) => {
  const height = Math.min(Math.max(view.height * factor, 50), 30_000);
  view = { height, centre: view.centre.map((value, i) => at[i] - ((at[i] - value) * height) / view.height) };
  draw();
});
new ResizeObserver(fit).observe(canvas);

// Zoom is kept while browsing within one recording. In a queue, each frame starts whole.
watch(({ shown, mode }) => {
  const bitmap = shown?.picture.bitmap;
  return [mode === "browse" ? shown?.place.recording : shown?.picture, bitmap?.width, bitmap?.height];
}, fit);
watch((s) => [s.shown, s.motion, s.gesture, s.selected, s.hovered, s.showPoints, s.showHeat, s.ruler], draw);
