// Everything that a person can change, saved in turn, with undo and redo across frames.

import { api, pathOf } from "./api.js";
import { plural } from "./canvas.js";
import { fishIn, isFish, keyOf, named } from "./marks.js";
import * as go from "./navigation.js";
import { canAccept, canEdit, isSteady, state, update } from "./state.js";

const KEPT_STEPS = 500;
let turn = Promise.resolve();
let failures = 0;

export function restoreHistory() {
  const history = JSON.parse(sessionStorage.getItem(state.survey.survey));
  if (history) update({ history });
}

function setHistory(undo, redo) {
  update({ history: { undo: undo.slice(-KEPT_STEPS), redo } });
  sessionStorage.setItem(state.survey.survey, JSON.stringify(state.history));
}

// Resolves to whether `send` worked. Writes that waited behind a failed one rest on it, and go too.
async function write(send) {
  const failedBefore = failures;
  update({ unsaved: state.unsaved + 1 });
  turn = turn.then(async () => {
    try {
      if (failures !== failedBefore) return false;
      const answer = await send();
      for (const [recording, revision] of answer?.revisions ?? []) go.revisions.set(recording, revision);
      update({ outcome: "saved", alert: "" });
      return true;
    } catch (error) {
      failures++;
      update({ outcome: "failed", notice: "", alert: `Your last edit was not saved: ${error.message}.` });
      return false;
    } finally {
      update({ unsaved: state.unsaved - 1 });
    }
  });
  const [worked, { shown }] = [await turn, state];
  // What is on screen was never saved, so it gives way to what was.
  if (!worked) await Promise.all([shown && go.open(shown), go.loadLists().catch(() => {})]);
  return worked;
}

// One step of the history. `recordings` are those that it changes.
function act(text, path, body, recordings = [state.shown.place.recording]) {
  const step = { text, mode: state.mode, place: state.shown?.place };
  return write(async () => {
    const revisions = recordings.map((recording) => [recording, go.revisions.get(recording)]);
    const answer = await api(path, "POST", { ...body, revisions });
    setHistory([...state.history.undo, { ...step, batch: answer.batch, withdrawn: answer.withdrawn }], []);
    return answer;
  });
}

async function actAndRefresh(text, ...request) {
  if (!(await act(text, ...request))) return;
  update({ notice: `${text}.` });
  await go.refresh();
}

async function travel(back) {
  if (state.gesture || !(state.unsaved || state.history[back ? "undo" : "redo"].length)) return;
  let step;
  const worked = await write(async () => {
    const { undo, redo } = state.history;
    if (!(step = (back ? undo : redo).at(-1))) return null;
    const answer = await api(back === Boolean(step.withdrawn) ? "restore" : "withdraw", "POST", step.batch);
    if (back) setHistory(undo.slice(0, -1), [...redo, step]);
    else setHistory([...undo, step], redo.slice(0, -1));
    return answer;
  });
  if (!worked || !step) return;
  if (step.mode !== state.mode) await go.setMode(step.mode, step.place);
  else await Promise.all([go.loadLists(), step.place && go.open({ place: step.place })]);
  update({ notice: `${back ? "Undone" : "Redone"}: ${step.text}.` });
}

export const undo = () => travel(true);
export const redo = () => travel(false);

function saveLabel(text, marks, accepted, queue) {
  const { shown } = state;
  update({ shown: { ...shown, marks, accepted, edited: true }, selected: new Set() });
  return act(text, `label/${pathOf(shown.place)}`, { marks, accepted, queue, blind: shown.blind });
}

export async function edit(text, marks) {
  if (!canEdit()) return;
  const { accepted, marks: before } = state.shown;
  const [was, is] = [before, marks].map((each) => fishIn(each).length);
  const change = was === is ? "" : ` from ${was} to ${is} fish`;
  update({ notice: accepted ? `You changed an accepted frame${change}. Z undoes it.` : "" });
  if ((await saveLabel(text, marks, accepted, "")) && accepted) await go.refresh();
}

export async function accept(empty = false) {
  if (isSteady() && !state.showPoints) return update({ showPoints: true, notice: "The points were hidden. Check them, then accept." });
  if (!canAccept()) return;
  const { shown, mode } = state;
  const kept = empty ? shown.marks.filter((mark) => !isFish(mark)) : shown.marks;
  const marks = shown.taxon ? named(kept, ({ suggested }) => suggested === shown.taxon, shown.taxon) : kept;
  const text = `Accepted ${fishIn(marks).length} fish`;
  const saving = saveLabel(text, marks, true, mode === "maxn" && shown.taxon ? `maxn:${shown.taxon}` : mode);
  const isLatest = go.leave(shown);
  if (!(await saving)) return;
  const cut = shown.stretch?.present === !fishIn(marks).length;
  update({ notice: cut ? `${text}. This frame now stands apart from the stretch that you marked.` : "" });
  const lists = go.loadLists();
  const queued = state.queue && go.position() >= 0;
  if (queued) await lists.catch((error) => go.showNothing(error.message));
  if (!isLatest()) return;
  if (!queued) return go.stepSample(1, { unasked: true });
  const next = state.queue.items.findIndex(({ count }, i) => count === null && i > go.position());
  return go.openItem([next, go.firstUndone(), go.position(), 0].find((i) => i >= 0), { unasked: true });
}

export function reset() {
  if (canEdit() && state.shown.edited) return actAndRefresh("Reset the frame", `reset/${pathOf(state.shown.place)}`, { blind: state.shown.blind });
}

const isSelected = (mark) => state.selected.has(keyOf(mark));

// An empty box names nothing, so that it can never wipe a name.
export function hasName(taxon) {
  if (!taxon) update({ notice: "Type or choose a taxon first (T)." });
  return Boolean(taxon);
}

export function nameMarks(taxon, chosen = state.selected.size ? isSelected : isFish) {
  if (canEdit() && hasName(taxon)) return edit(`Named fish ${taxon}`, named(state.shown.marks, chosen, taxon));
}

export function unnameSelected() {
  if (state.selected.size) return edit("Took names away", named(state.shown.marks, isSelected, ""));
}

export function removeSelected() {
  const { size } = state.selected;
  if (size) return edit(`Removed ${plural(size, "point")}`, state.shown.marks.filter((mark) => !isSelected(mark)));
}

export function markStretch(present) {
  if (!isSteady() || !state.stretch) return;
  const { places: [first, last], frames } = state.stretch;
  update({ stretch: null });
  const text = `Marked ${plural(frames, "frame")} as ${present ? "fish" : "no fish"} throughout`;
  return actAndRefresh(text, "stretch", { first, last, present }, [first.recording]);
}

export function unmarkStretch() {
  if (isSteady() && state.shown.stretch) return actAndRefresh("Unmarked a stretch", `unmark/${state.shown.stretch.batch}`);
}

// `tracks` are { recording, track }, and `verdict` is reject, confirm or name.
export function judge(tracks, verdict, taxon = "") {
  if (!tracks.length || (verdict === "name" && !tracks.every((track) => hasName(track.taxon ?? taxon)))) return;
  const [subject, recordings] = [plural(tracks.length, "track"), new Set(tracks.map(({ recording }) => recording))];
  const text = { reject: `Rejected ${subject}`, confirm: `Confirmed ${subject}`, name: `Named ${subject} ${taxon}`.trim() }[verdict];
  const verdicts = tracks.map((track) => ({ verdict, taxon: verdict === "name" ? taxon : "", ...track }));
  return actAndRefresh(text, "tracks", { verdicts }, [...recordings]);
}

export function judgeShown(numbers, verdict, taxon) {
  if (!canAccept() || !numbers.length) return;
  const { recording } = state.shown.place;
  // The list is about to change under the pointer, so a second click must not land on it.
  go.pause();
  return judge(numbers.map((track) => ({ recording, track })), verdict, taxon);
}

// Two clicks, on the snout and on the tail.
export function measure(spot) {
  const { ruler, shown } = state;
  if (!ruler) return update({ ruler: { from: spot }, notice: "Now click the other end of the fish." });
  update({ ruler: null, notice: "" });
  const metres = Math.hypot(spot.x - ruler.from.x, spot.y - ruler.from.y) * shown.metres_per_unit;
  const ends = { ...ruler.from, x_end: spot.x, y_end: spot.y };
  if (metres) return actAndRefresh(`Measured a fish at ${metres.toFixed(2)} m`, `length/${pathOf(shown.place)}`, ends);
}

// Of the selected fish, or else the one under the pointer, or else a point that was just added.
export function cross(direction) {
  if (!canAccept() || !state.shown.line || state.shown.blind) return;
  const fish = fishIn(state.shown.marks);
  const pointedAt = fish.filter(({ track }) => track === state.hovered && Number.isInteger(track));
  const added = fish.filter(({ track }) => !Number.isInteger(track)).slice(-1);
  const chosen = [fish.filter(isSelected), pointedAt, added].find(({ length }) => length);
  if (!chosen) return update({ notice: "Point at a fish first, or click to add one." });
  const text = { 1: "Counted as passing upstream", "-1": "Counted as passing downstream", 0: "Not counted as passing" }[direction];
  return actAndRefresh(text, `crossing/${pathOf(state.shown.place)}`, { points: chosen.map(({ x, y }) => [x, y]), direction });
}

export async function setAdapting(on) {
  if (await write(() => api("adapting", "POST", on))) await go.refresh();
}

export async function submit(path, body) {
  await api(path, "POST", body);
  update({ alert: "" });
  await go.setMode(state.mode);
}
