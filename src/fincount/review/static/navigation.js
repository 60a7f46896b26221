// Moving between modes, recordings and frames, and keeping what is shown up to date.

import { api, decodeImage, fetchPicture, loadPicture, loadSurvey, pathOf, samePlace } from "./api.js";
import { search } from "./canvas.js";
import { fishIn } from "./marks.js";
import { state, until, update } from "./state.js";

const MODES = ["browse", "maxn", "teach", "species", "audit"];
// Longer than a double press, and about the least that it takes to see a frame.
const FRESH_MS = 350;
const FOLLOW_MS = 700;

// The revision of each recording that the page has shown. The server refuses edits to older ones.
export const revisions = new Map();
let visit = 0;
let [listsAsked, listsShown] = [0, 0];
let freshTimer;
let followTimer;

const saved = () => until(({ unsaved }) => !unsaved);
// What has not changed is not drawn again, or a list could lose its scrolling or a click.
const newer = (old, next) => (JSON.stringify(old) === JSON.stringify(next) ? old : next);
const isBlindMode = () => state.mode === "audit";
export const placeOf = (series, sample) => ({ recording: series.number, file: series.file[sample], frame: series.frame[sample] });
export const position = () => state.queue?.items.findIndex(isCurrent) ?? -1;

function isCurrent(item) {
  const { place, taxon } = state.wanted ?? state.shown ?? {};
  return samePlace(item.place, place) && (taxon === undefined || item.taxon === taxon);
}

export function start() {
  const [mode, recording, file, frame] = location.hash.slice(1).split("/");
  const place = frame && { recording: Number(recording), file: Number(file), frame: Number(frame) };
  return setMode(MODES.includes(mode) ? mode : "browse", mode === "browse" && place);
}

// Whatever was loading or playing is dropped. Returns whether this is still the latest visit.
export function leave(wanted) {
  const mine = ++visit;
  state.playing?.abort();
  update({ wanted, playing: null, gesture: null, hovered: null, stretch: null, ruler: null });
  return () => mine === visit;
}

export async function setMode(mode, place = mode === "browse" && state.shown?.place) {
  const isLatest = leave({});
  update({ mode, queue: null, gallery: null, selected: new Set(), notice: "" });
  history.replaceState(null, "", `#${mode}`);
  if (mode === "audit" || mode === "species") update({ shown: null, motion: null, blank: "" });
  try {
    await loadLists();
  } catch (error) {
    return isLatest() && showNothing(error.message);
  }
  if (!isLatest()) return;
  if (mode === "species") return showNothing("");
  if (place) return open({ place });
  if (mode !== "browse") return openItem(Math.max(0, firstUndone()));
  return openRecording(Math.max(0, state.survey.recordings.findIndex(({ status }) => status !== "failed")));
}

export async function loadLists() {
  const [mine, { mode }] = [++listsAsked, state];
  await saved();
  const [survey, list] = await Promise.all([
    loadSurvey(),
    mode === "browse" ? null : api(mode === "species" ? `gallery?${new URLSearchParams(state.shelf)}` : `queue/${mode}`),
  ]);
  if (mode !== state.mode || mine < listsShown) return;
  listsShown = mine;
  for (const [recording, revision] of list?.revisions ?? []) revisions.set(recording, revision);
  const name = mode === "species" ? "gallery" : "queue";
  update({ survey: newer(state.survey, survey), [name]: newer(state[name], list) });
  clearTimeout(followTimer);
  if (survey.settling || list?.busy) followTimer = setTimeout(refresh, FOLLOW_MS);
}

// Brings every figure up to date, and stays on the same frame.
export function refresh() {
  return Promise.all([loadLists(), reloadFrame()]);
}

async function reloadFrame() {
  const { shown } = state;
  if (!shown || state.wanted) return;
  const view = await fetchView(shown.place);
  await until(({ gesture }) => !gesture);
  // An answer from before the last edit is dropped, since that edit has asked for a newer one.
  if (state.shown !== shown || state.wanted || view.revision < revisions.get(shown.place.recording)) return;
  // A draft stays as it was left, or a suggestion that was taken away would come back.
  if (shown.edited && !shown.accepted && view.revision === revisions.get(shown.place.recording)) view.marks = shown.marks;
  show({ ...shown, ...view, tracks: newer(shown.tracks, view.tracks) }, {}, fishIn(view.marks).length !== fishIn(shown.marks).length);
}

async function fetchView(place) {
  await saved();
  const frame = await api(`frame/${pathOf(place)}/${isBlindMode() ? "blind" : "seen"}`);
  const known = state.shown?.series;
  const current = known?.number === place.recording && known.version === frame.version;
  const [series, heat] = await Promise.all([
    isBlindMode() ? null : current ? known : api(`recording/${place.recording}`),
    frame.heat && decodeImage(frame.heat),
  ]);
  return { ...frame, series, heat };
}

function show(shown, changes, fresh) {
  revisions.set(shown.place.recording, shown.revision);
  if (fresh) pause();
  update({ shown, ...changes });
}

export function pause() {
  clearTimeout(freshTimer);
  freshTimer = setTimeout(() => update({ fresh: false }), FRESH_MS);
  update({ fresh: true });
}

export function showNothing(blank) {
  leave(null);
  update({ shown: null, motion: null, blank });
}

// `wanted` has a place, and a taxon if the frame is to be checked for one.
export async function open(wanted, { ahead = "none", coming = [], unasked = false } = {}) {
  const isLatest = leave(wanted);
  try {
    const [view, picture] = await Promise.all([fetchView(wanted.place), loadPicture(wanted.place, ahead)]);
    if (!isLatest()) return;
    const changes = { wanted: null, motion: null, blank: "", selected: new Set() };
    show({ ...view, picture, taxon: wanted.taxon }, changes, unasked);
    if (state.mode === "browse") history.replaceState(null, "", `#browse/${pathOf(view.place)}`);
    for (const place of coming) loadPicture(place, ahead).catch(() => {});
  } catch (error) {
    if (isLatest()) showNothing(error.message);
  }
}

export function openRecording(number) {
  const { opens_at: place, message } = state.survey.recordings[number];
  return place ? open({ place }, { ahead: "samples" }) : showNothing(message);
}

export const firstUndone = () => state.queue.items.findIndex(({ count }) => count === null);

export function openItem(wanted, options) {
  const { items, empty } = state.queue;
  if (!items.length) return showNothing(empty);
  const limit = isBlindMode() && firstUndone() >= 0 ? firstUndone() : items.length - 1;
  if (wanted > limit && limit < items.length - 1) update({ alert: "An audit cannot skip a frame: count this one first." });
  const at = Math.min(Math.max(wanted, 0), limit);
  const coming = items.slice(at + 1, at + 3).map(({ place }) => place);
  return open({ place: items[at].place, taxon: items[at].taxon }, { ...options, coming });
}

export function openSample(series, wanted, options) {
  const last = series.times.length - 1;
  const sample = Math.min(Math.max(wanted, 0), last);
  const coming = sample < last ? [placeOf(series, sample + 1)] : [];
  return open({ place: placeOf(series, sample), sample }, { ahead: "samples", coming, ...options });
}

// The nearest keyframe, which decodes at once, stands in until the frame itself arrives.
export async function preview(series, sample) {
  const { wanted } = state;
  const picture = await fetchPicture(`preview/${pathOf(placeOf(series, sample))}`).catch(() => null);
  if (picture && wanted && state.wanted === wanted) update({ motion: { picture, marks: [], time_s: series.times[sample] } });
}

export function seek(series, sample) {
  return Promise.all([openSample(series, sample), preview(series, sample)]);
}

// Steps count from the frame on its way, if there is one, so that quick presses add up.
function heading() {
  const { wanted, shown, motion } = state;
  if (!shown || (wanted && wanted.place?.recording !== shown.place.recording)) return null;
  if (wanted) return { place: wanted.place, time: shown.series?.times[wanted.sample] ?? shown.axis };
  return { place: motion?.place ?? shown.place, time: motion?.time_s ?? shown.axis };
}

export function stepSample(by, options) {
  const [from, series] = [heading(), state.shown?.series];
  if (!from || !series) return;
  const next = by > 0 ? search(series.times, from.time + 1e-4) : search(series.times, from.time - 1e-4) - 1;
  return openSample(series, next, options);
}

export function stepFrame(by) {
  const from = heading();
  if (!from || isBlindMode()) return;
  return open({ place: { ...from.place, frame: from.place.frame + by } }, { ahead: by > 0 ? "forward" : "back" });
}

export function step(by) {
  return state.mode === "browse" ? stepSample(by) : state.queue && openItem(position() + by);
}

export function jumpToFish(by) {
  const [from, series] = [heading(), state.shown?.series];
  if (!from || !series) return;
  const starts = series.timed ? series.events.map(([time]) => time) : series.times.filter((_, i) => series.count[i]);
  const time = by > 0 ? starts.find((each) => each > from.time + 1e-3) : starts.findLast((each) => each < from.time - 1e-3);
  if (time !== undefined) return seek(series, search(series.times, time - 1e-3));
}
