// What the pointer does on the picture.

import { $, onGesture } from "./canvas.js";
import { edit, measure, nameMarks } from "./edits.js";
import { boxBetween, fishIn, holds, isFish, keyOf, moved, placed } from "./marks.js";
import { stop } from "./player.js";
import { canEdit, isSteady, state, update } from "./state.js";
import { bounds, canvas, panner, radius, toScreen, toSource } from "./viewer.js";

// A box this small is a slip in a click.
const BOX_PIXELS = 14;
const THINNEST_PIXELS = 4;

export const typedTaxon = () => $("#taxon").value.trim();

// A fish is hit at its centre, and a noise box at its edge.
function markAt(at) {
  const distance = (mark) => {
    const [x, y] = toScreen(mark);
    if (isFish(mark)) return Math.hypot(x - at[0], y - at[1]);
    const [edgeX, edgeY] = toScreen({ x: mark.x + mark.width / 2, y: mark.y + mark.height / 2 });
    const beyondX = Math.abs(at[0] - x) - Math.abs(edgeX - x);
    return Math.abs(Math.max(beyondX, Math.abs(at[1] - y) - Math.abs(edgeY - y)));
  };
  const near = state.shown.marks.filter((mark) => distance(mark) <= radius() + 2);
  return near.sort((a, b) => distance(a) - distance(b))[0];
}

// While it lasts, nothing else can change the frame. Leaving the frame, or Escape, calls it off.
function held({ preview, drag, drop, ...handlers }) {
  let gesture = {};
  update({ gesture });
  return {
    ...handlers,
    drag(to) {
      if (state.gesture !== gesture) return;
      if (preview) update({ gesture: (gesture = preview(to)) });
      drag?.(to);
    },
    drop: () => drop?.(gesture),
    end() {
      const stillOn = state.gesture === gesture;
      update({ gesture: null });
      return stillOn;
    },
  };
}

function selecting(start, hit, adding) {
  const kept = adding ? state.selected : new Set();
  const within = (box) => new Set(fishIn(state.shown.marks).filter((mark) => holds(box, mark)).map(keyOf));
  return {
    click: () => update({ selected: hit && isFish(hit) ? state.selected.symmetricDifference(new Set([keyOf(hit)])) : kept }),
    preview: (to) => ({ box: boxBetween(start, toSource(to)[0]) }),
    drop: ({ box }) => update({ selected: kept.union(within(box)) }),
  };
}

function boxing(start, hit) {
  const name = () => hit && isFish(hit) && nameMarks(typedTaxon(), (mark) => mark === hit);
  return {
    slack: BOX_PIXELS,
    click: name,
    preview(to) {
      const [end] = toSource(to);
      const sides = toScreen(end).map((value, i) => Math.abs(value - toScreen(start)[i]));
      if (Math.min(...sides) < THINNEST_PIXELS || Math.hypot(...sides) < BOX_PIXELS) return {};
      return { marks: placed(state.shown.marks, { kind: "noise", ...boxBetween(start, end) }) };
    },
    drop: ({ marks }) => marks && edit("Boxed something that is not a fish", marks),
  };
}

function moving(start, hit) {
  const { marks } = state.shown;
  return {
    click: () => edit(isFish(hit) ? "Removed a fish" : "Removed a box", marks.filter((mark) => mark !== hit)),
    preview(to) {
      const [{ x, y }] = toSource(to);
      return { marks: moved(marks, hit, { x: x - start.x, y: y - start.y }, bounds()) };
    },
    drop: (gesture) => edit("Moved a mark", gesture.marks),
  };
}

function adding(from, start, inside) {
  const add = () => inside && edit("Added a fish", placed(state.shown.marks, { ...start, taxon: typedTaxon() }));
  return { drag: panner(from), click: () => (state.selected.size ? update({ selected: new Set() }) : add()) };
}

onGesture(canvas, (from, { shiftKey, ctrlKey, metaKey }) => {
  if (!isSteady()) return {};
  // Nothing is edited unseen: the first click only brings the frame and its points back.
  if (!canEdit()) return { drag: panner(from), click: () => (state.playing ? stop() : update({ showPoints: true })) };
  const [[start, inside], hit] = [toSource(from), markAt(from)];
  if (state.tool === "measure") return held({ drag: panner(from), click: () => inside && measure(start) });
  if (state.tool === "select" || ctrlKey || metaKey) return held(selecting(start, hit, shiftKey));
  if (shiftKey) return held(boxing(start, hit));
  return held(hit ? moving(start, hit) : adding(from, start, inside));
});

canvas.addEventListener("pointermove", ({ offsetX, offsetY }) => {
  if (canEdit()) update({ hovered: markAt([offsetX, offsetY])?.track ?? null });
});
canvas.addEventListener("pointerleave", () => update({ hovered: null }));
