// What each key and button does.

import { addressOf, api, Unreachable } from "./api.js";
import { $ } from "./canvas.js";
import "./echogram.js";
import * as edits from "./edits.js";
import * as gallery from "./gallery.js";
import { typedTaxon } from "./gestures.js";
import { keyOf } from "./marks.js";
import * as go from "./navigation.js";
import { showForecast } from "./panels.js";
import { SPEEDS, setSpeed, togglePlay } from "./player.js";
import { state, update } from "./state.js";
import { fit, setLook } from "./viewer.js";

// The tracks of the selected points, or else the one under the pointer.
function judgePointedAt(verdict) {
  const selected = state.shown?.marks.filter((mark) => state.selected.has(keyOf(mark))) ?? [];
  const tracks = selected.length ? selected.map(({ track }) => track) : [state.hovered];
  return edits.judgeShown([...new Set(tracks)].filter(Number.isInteger), verdict, typedTaxon());
}

const useTool = (tool) => update({ tool: state.tool === tool ? "mark" : tool, ruler: null });
const changeSpeed = (by) => setSpeed(SPEEDS[SPEEDS.indexOf(state.speed) + by] ?? state.speed);

const actions = {
  accept: () => edits.accept(),
  empty: () => edits.accept(true),
  undo: edits.undo,
  redo: edits.redo,
  reset: edits.reset,
  name: () => edits.nameMarks(typedTaxon()),
  unname: edits.unnameSelected,
  remove: edits.removeSelected,
  confirmTrack: () => judgePointedAt("confirm"),
  rejectTrack: () => judgePointedAt("reject"),
  nameTrack: () => judgePointedAt("name"),
  taxon: () => $("#taxon").select(),
  select: () => useTool("select"),
  measure: () => state.shown?.metres_per_unit && useTool("measure"),
  upstream: () => edits.cross(1),
  downstream: () => edits.cross(-1),
  noCrossing: () => edits.cross(0),
  cancel: () => update({ gesture: null, selected: new Set(), stretch: null, ruler: null, tool: "mark" }),
  previous: () => go.step(-1),
  next: () => go.step(1),
  previousFrame: () => go.stepFrame(-1),
  nextFrame: () => go.stepFrame(1),
  previousFish: () => go.jumpToFish(-1),
  nextFish: () => go.jumpToFish(1),
  play: () => togglePlay(state.mode !== "browse"),
  loop: () => togglePlay(true),
  slower: () => changeSpeed(-1),
  faster: () => changeSpeed(1),
  points: () => state.gesture || update({ showPoints: !state.showPoints }),
  heat: () => update({ showHeat: !state.showHeat }),
  echogram: () => update({ showEchogram: !state.showEchogram }),
  fit,
  stretchFish: () => edits.markStretch(true),
  stretchEmpty: () => edits.markStretch(false),
  unmark: edits.unmarkStretch,
  help: () => $("#help").togglePopover(),
  dismiss: () => update({ alert: "" }),

  nameChosen: () => gallery.nameChosen(typedTaxon()),
  quickName({ key, target }) {
    const taxon = key ? state.survey.taxa[key - 1] : target.closest("button").value;
    return taxon && gallery.nameChosen(taxon);
  },
  agree: gallery.agreeWithChosen,
  reject: gallery.rejectChosen,
  chooseAll: gallery.chooseAll,
  left: (event) => gallery.move(-1, 0, event),
  right: (event) => gallery.move(1, 0, event),
  up: (event) => gallery.move(0, -1, event),
  down: (event) => gallery.move(0, 1, event),
  previousPage: () => gallery.turnTo({ page: state.gallery.page - 1 }),
  nextPage: () => gallery.turnTo({ page: state.gallery.page + 1 }),
};

const EVERYWHERE = {
  z: "undo", "ctrl+z": "undo", "shift+z": "redo", "ctrl+shift+z": "redo", "ctrl+y": "redo",
  t: "taxon", escape: "cancel", "?": "help",
};
const ON_A_FRAME = {
  ...EVERYWHERE,
  enter: "accept", 0: "empty", r: "reset", delete: "remove", backspace: "remove", s: "select", m: "measure",
  u: "upstream", d: "downstream", o: "noCrossing",
  c: "confirmTrack", x: "rejectTrack", n: "nameTrack", p: "points", h: "heat", e: "echogram", f: "fit",
  " ": "play", l: "loop", "-": "slower", "+": "faster", "=": "faster", ",": "previousFrame", ".": "nextFrame",
  arrowleft: "previous", arrowright: "next", arrowup: "previousFish", arrowdown: "nextFish",
};
const IN_THE_GALLERY = {
  ...EVERYWHERE,
  ...Object.fromEntries([..."123456789"].map((digit) => [digit, "quickName"])),
  enter: "nameChosen", c: "agree", x: "reject", delete: "reject", a: "chooseAll", "ctrl+a": "chooseAll",
  arrowleft: "left", arrowright: "right", arrowup: "up", arrowdown: "down",
};
// Only these repeat while a key is held, or run twice on a double click.
const REPEATABLE = new Set("previous next previousFrame nextFrame previousFish nextFish left right up down".split(" "));
const CLICKED_TWICE = REPEATABLE.union(new Set("undo redo previousPage nextPage points heat play loop".split(" ")));

addEventListener("keydown", (event) => {
  const { target, key = "", ctrlKey, metaKey, shiftKey, altKey, repeat } = event;
  const inGallery = state.mode === "species";
  if (target.matches("input:not([type=range], [type=checkbox]), select")) {
    if (target.id !== "taxon" || !["Enter", "Escape"].includes(key)) return;
    // Finishing a name must not accept the frame, even on a double press.
    target.blur();
    go.pause();
    return inGallery && key === "Enter" && actions.nameChosen();
  }
  const keys = inGallery ? IN_THE_GALLERY : ON_A_FRAME;
  const control = ctrlKey || metaKey ? "ctrl+" : "";
  const action = (shiftKey && keys[`${control}shift+${key.toLowerCase()}`]) || keys[control + key.toLowerCase()];
  const controlsOwn = target.matches("button, a, input") && (["Enter", " "].includes(key) || target.type === "range");
  if (!action || altKey || controlsOwn) return;
  event.preventDefault();
  if (!repeat || REPEATABLE.has(action)) actions[action](event);
});

addEventListener("click", (event) => {
  const control = event.target.closest("button, input[type=range], input[type=checkbox]");
  // After a click, Enter and Space belong to the frame again.
  if (event.detail) control?.blur();
  const { mode, tool, do: action } = control?.dataset ?? {};
  if (mode) go.setMode(mode);
  if (tool) useTool(tool);
  if (action && (event.detail < 2 || CLICKED_TWICE.has(action))) actions[action](event);
});

addEventListener("submit", (event) => {
  event.preventDefault();
  document.activeElement.blur();
  if (event.target.id === "audit") return edits.submit("audit", $("#audit-size").valueAsNumber);
  return edits.submit("footage", $("#footage").value);
});

$("#audit-size").addEventListener("input", async ({ target }) => {
  const size = target.value;
  const forecast = await api(`forecast/${Math.max(0, Math.round(size))}`);
  if (target.value === size) showForecast(forecast);
});
$("#adapting").addEventListener("change", ({ target }) => edits.setAdapting(target.checked));
$("#speed").append(...SPEEDS.map((speed) => new Option(`${speed}×`, speed)));
$("#speed").addEventListener("change", ({ target }) => {
  target.blur();
  setSpeed(Number(target.value));
});
$("#look").addEventListener("input", () => setLook(2 ** $("#brightness").value, 2 ** $("#contrast").value));
$("#look").addEventListener("reset", () => setLook(1, 1));
$("#passage").href = addressOf("/passage");
$("#report").href = addressOf("/report");
addEventListener("unhandledrejection", (event) => {
  update({ alert: event.reason.message });
  // A stopped server is no fault of the page, and the alert has dealt with it.
  if (event.reason instanceof Unreachable) event.preventDefault();
});
addEventListener("beforeunload", (event) => state.unsaved && event.preventDefault());

await go.start();
if (state.survey) edits.restoreHistory();
