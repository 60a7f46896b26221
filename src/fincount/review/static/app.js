// Moving between modes, recordings and frames, and what each key and button does.

import { api, decodeImage, loadPicture, loadSurvey, token } from "./api.js";
import { clock } from "./canvas.js";
import { Editor } from "./editor.js";
import * as panels from "./panels.js";
import { Timeline } from "./timeline.js";
import { Viewer } from "./viewer.js";

const { $ } = panels;
const READ_AHEAD = 2;

let survey;
let mode = "browse";
let queue = [];
let position = 0;
let place = null;
let editor = null;
let trackShown = null;
let visit = 0;

const taxon = () => $("#taxon").value.trim();
const viewer = new Viewer($("#picture"), taxon);
const timeline = new Timeline($("#timeline"), { onSeek: seek, onSelect: showStretchTools });
viewer.onReveal = () => (viewer.playing ? actions.play() : actions.points());

const editing = {
  onChange() {
    panels.showSaving("Saving…");
    panels.showLabel(editor);
    viewer.draw();
  },
  onSaved: () => panels.showSaving("Saved"),
  async onFailed(error) {
    panels.showSaving("Not saved", true);
    panels.showAlert(`Your last edit was not saved: ${error.message}.`);
    await open(place);
  },
};

async function setMode(name) {
  await editor?.settled;
  mode = name;
  survey = await loadSurvey();
  panels.showSurvey(survey);
  panels.showMode(mode);
  if (mode === "browse") {
    showList();
    const readable = Math.max(0, survey.recordings.findIndex(({ status }) => status !== "failed"));
    return place ? open(place) : openRecording(readable);
  }
  await loadQueue();
  return openItem(Math.max(0, firstUndone()));
}

async function loadQueue() {
  const { items, estimate } = await api(`queue/${mode}`);
  queue = items;
  if (mode === "audit") panels.showEstimate(estimate, queue.length);
  showList();
}

function firstUndone() {
  return queue.findIndex(({ count }) => count === null);
}

function showList() {
  if (mode === "browse") {
    const entries = survey.recordings.map(({ recording, status, maxn, confirmed }) => ({
      name: recording,
      note: [status !== "ok" && status, maxn && `MaxN ${maxn}`, confirmed !== null && `confirmed ${confirmed}`]
        .filter(Boolean).join(" · "),
      done: confirmed !== null,
    }));
    panels.showList(entries, openRecording);
  } else {
    const entries = queue.map(({ track, sample, time_s: time, count }) => ({
      name: survey.recordings[track].recording,
      note: (time === null ? `still ${sample + 1}` : clock(time, 1)) + (count === null ? "" : ` · ✓ ${count} fish`),
      done: count !== null,
    }));
    panels.showList(entries, openItem);
  }
  panels.markCurrent(mode === "browse" ? place?.track : position);
}

async function showTrack(number, refresh = false) {
  if (number === trackShown && !refresh) return;
  timeline.show(await api(`track/${number}`), number === trackShown);
  trackShown = number;
}

async function openRecording(track) {
  await showTrack(track);
  panels.markCurrent(track);
  const { times, events } = timeline.track;
  if (!times.length) return showNothing(survey.recordings[track].message);
  return open({ track, sample: events.length ? timeline.search(events[0][0] - 0.001) : 0 });
}

function openItem(wanted) {
  if (!queue.length) return showNothing(mode === "audit" ? "Choose how many frames to check, and press Draw." : "Nothing is left here.");
  const limit = mode === "audit" && firstUndone() >= 0 ? firstUndone() : queue.length - 1;
  if (wanted > limit && limit < queue.length - 1) panels.showAlert("An audit cannot skip a frame: count this one first.");
  position = Math.min(Math.max(wanted, 0), limit);
  panels.markCurrent(position);
  return open(queue[position], queue.slice(position + 1, position + 1 + READ_AHEAD));
}

function seek(wanted) {
  const last = timeline.track.times.length - 1;
  const sample = Math.min(Math.max(wanted, 0), last);
  timeline.selection = null;
  return open({ track: trackShown, sample }, sample < last ? [{ track: trackShown, sample: sample + 1 }] : []);
}

function showNothing(reason) {
  editor = null;
  viewer.show(null, null, null);
  panels.showLabel(null);
  panels.showFrame(null, null, reason);
}

async function open(target, coming = []) {
  const [mine, leaving] = [++visit, editor];
  const { track, sample } = (place = target);
  // Until the new frame is on screen, no key may accept or edit anything.
  editor = null;
  $("[data-do=accept]").disabled = true;
  viewer.locked = true;
  try {
    await leaving?.settled;
    const [frame, picture] = await Promise.all([
      api(`frame/${track}/${sample}/${mode === "audit" ? "blind" : "seen"}`),
      loadPicture(place, mode === "browse"),
      mode === "audit" || showTrack(track),
    ]);
    const heat = frame.heat && (await decodeImage(frame.heat, "png"));
    if (mine !== visit) return;
    editor = new Editor(target, frame.label, mode, editing);
    viewer.show(picture, heat, editor);
    panels.showLabel(editor);
    panels.showFrame(frame, mode === "audit" ? target.time_s : timeline.track.timed ? timeline.track.times[sample] : null);
    if (mode !== "audit") {
      timeline.point(sample);
      showStretchTools();
    }
    for (const next of coming) loadPicture(next, mode === "browse").catch(() => {});
  } catch (error) {
    if (mine === visit) showNothing(error.message);
  }
}

function stretchHere() {
  return timeline.track.stretches.findLast(({ first, last }) => first <= place.sample && place.sample <= last);
}

function showStretchTools() {
  panels.showStretchTools(timeline.selection, place && stretchHere());
}

async function changeStretches(path, method, body) {
  panels.showSaving("Saving…");
  await api(path, method, body);
  panels.showSaving("Saved");
  await showTrack(trackShown, true);
  showStretchTools();
}

function markStretch(present) {
  const [first, last] = timeline.selection;
  return changeStretches(`stretch/${trackShown}`, "POST", { first, last, present });
}

async function accept(marks) {
  const accepting = editor;
  if (!accepting || !(await accepting.accept(marks)) || editor !== accepting) return;
  panels.showAlert("");
  if (trackShown === place.track) timeline.track.labelled.push(place.sample);
  if (mode === "browse" || place !== queue[position]) return seek(place.sample + 1);
  place.count = accepting.fish.length;
  showList();
  const finished = firstUndone() < 0;
  await openItem(finished ? position : position + 1 < queue.length ? position + 1 : firstUndone());
  if (finished) panels.showSaving("Saved. This queue is done, and the report has the result.");
  if (mode === "audit") panels.showEstimate((await api("queue/audit")).estimate, queue.length);
}

function step(by) {
  return mode === "browse" ? place && seek(place.sample + by) : openItem(position + by);
}

function jump(find) {
  if (mode === "audit" || !place) return;
  const { events, count, timed } = timeline.track;
  const starts = timed ? events.map(([start]) => timeline.search(start - 0.001)) : count.flatMap((n, i) => (n ? [i] : []));
  const sample = find(starts);
  if (sample !== undefined) seek(sample);
}

function toggle(property, action) {
  viewer[property] = !viewer[property];
  $(`[data-do=${action}]`).ariaPressed = viewer[property];
  viewer.draw();
}

const actions = {
  accept: () => accept(),
  empty: () => accept(editor?.marks.filter(({ kind }) => kind === "noise")),
  undo: () => editor?.undo(),
  name: () => editor?.edit(editor.marks.map((mark) => (mark.kind === "noise" ? mark : { ...mark, taxon: taxon() }))),
  taxon: () => $("#taxon").select(),
  previous: () => step(-1),
  next: () => step(1),
  previousEvent: () => jump((starts) => starts.findLast((sample) => sample < place.sample)),
  nextEvent: () => jump((starts) => starts.find((sample) => sample > place.sample)),
  points: () => toggle("showPoints", "points"),
  heat: () => toggle("showHeat", "heat"),
  fit: () => viewer.fit(),
  stretchFish: () => markStretch(true),
  stretchEmpty: () => markStretch(false),
  unmark: () => changeStretches(`stretch/${stretchHere().batch}`, "DELETE"),
  async play() {
    if (viewer.playing || !editor) {
      viewer.stop();
      return viewer.draw();
    }
    const mine = visit;
    const { frames, step_s: stepSeconds } = await api(`motion/${place.track}/${place.sample}`);
    const images = await Promise.all(frames.map((frame) => decodeImage(frame, "jpeg")));
    if (mine === visit && images.length) viewer.play(images, stepSeconds);
  },
};

const KEYS = {
  enter: "accept", 0: "empty", z: "undo", " ": "play", p: "points", h: "heat", f: "fit", t: "taxon",
  arrowleft: "previous", arrowright: "next", arrowup: "previousEvent", arrowdown: "nextEvent",
};

addEventListener("keydown", (event) => {
  const action = KEYS[event.key.toLowerCase()];
  if (event.target.matches("input")) {
    if (event.target.id === "taxon" && ["Enter", "Escape"].includes(event.key)) event.target.blur();
    return;
  }
  const browsersOwn = event.altKey || ((event.ctrlKey || event.metaKey) && action !== "undo");
  const pressesButton = event.target.matches("button, a") && ["accept", "play"].includes(action);
  // A held key must not accept a run of frames that nobody has seen.
  const held = event.repeat && ["accept", "empty"].includes(action);
  if (!action || browsersOwn || pressesButton || held) return;
  event.preventDefault();
  actions[action]();
});

addEventListener("click", ({ target, detail }) => {
  const button = target.closest("button");
  if (detail) button?.blur();
  if (button?.dataset.mode) setMode(button.dataset.mode);
  if (button?.dataset.do) actions[button.dataset.do]();
});

addEventListener("submit", async (event) => {
  event.preventDefault();
  document.activeElement.blur();
  if (event.target.id === "audit") await api("audit", "POST", $("#audit-size").valueAsNumber);
  else await api("footage", "POST", $("#footage").value);
  panels.showAlert("");
  await setMode(mode);
});

addEventListener("unhandledrejection", ({ reason }) => panels.showAlert(reason.message));
addEventListener("beforeunload", (event) => $("#saved").textContent === "Saving…" && event.preventDefault());
$("#alert button").onclick = () => panels.showAlert("");
$("#report").href = `/report?token=${encodeURIComponent(token)}`;
setMode("browse");
