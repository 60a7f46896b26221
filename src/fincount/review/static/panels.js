// The text around the picture, drawn from the state and from nothing else.

import { $, clock, element, plural } from "./canvas.js";
import { judgeShown } from "./edits.js";
import { turnTo } from "./gallery.js";
import { typedTaxon } from "./gestures.js";
import { fishIn } from "./marks.js";
import { openItem, openRecording, position } from "./navigation.js";
import { canAccept, canEdit, isSteady, state, update, watch } from "./state.js";

const PURPOSES = {
  browse: "Look through any recording. Yellow points are the model's. A frame becomes a label when you accept it.",
  maxn: "Each recording's fullest moments, for all fish and then for each taxon. Correct the points and accept.",
  teach: "These frames would teach the model most. Correct and accept them, and the whole survey follows.",
  species: "Each track's best view, with like fish together. Name a few, and the rest get suggestions.",
  audit: "Count a random sample without the model's points. It gives a mean count with an interval, whatever the model gets wrong.",
};
const MOST_TRACKS = 40;
const QUICK_NAMES = 9;
const NOTICE_MS = 10_000;
let noticeTimer;
const all = (selector) => document.querySelectorAll(selector);
const figure = (value) => Number(value.toPrecision(3)).toLocaleString("en");
const button = (action) => $(`[data-do=${action}]`);

function say(selector, text) {
  $(selector).textContent = text || "";
}

watch(({ mode }) => [mode], (mode) => {
  for (const tab of all("[data-mode]")) tab.ariaCurrent = tab.dataset.mode === mode;
  for (const part of all("[data-in]")) part.hidden = !part.dataset.in.split(" ").includes(mode);
  say("#purpose", PURPOSES[mode]);
});

watch(({ survey }) => [survey], (survey) => {
  if (!survey) return;
  const { title, missing, notes, taxa } = survey;
  say("#title", title);
  $("#passage").hidden = !survey.upstream;
  $("#moved").hidden = !missing;
  say("#moved span", missing);
  say("#notes", notes.join(" ").trim());
  $("#taxa").replaceChildren(...taxa.map((taxon) => new Option(taxon)));
  $("#quick").replaceChildren(...taxa.slice(0, QUICK_NAMES).map((taxon, i) => {
    const quick = element("button", { value: taxon }, element("kbd", {}, i + 1), ` ${taxon}`);
    quick.dataset.do = "quickName";
    return quick;
  }));
  showLearning(survey.learning);
});

const progressOf = ({ items }) => [items.filter(({ count }) => count !== null).length, items.length];

watch(({ survey, queue }) => [survey, queue], (survey, queue) => {
  const progress = { ...survey?.progress, ...(queue && { [state.mode]: progressOf(queue) }) };
  for (const [mode, [done, total]] of Object.entries(progress)) say(`[data-mode=${mode}] small`, total && `${done}/${total}`);
});

function showLearning({ on, busy, lines }) {
  $("#adapting").checked = on;
  $("#learning").ariaBusy = busy;
  $("#lesson").replaceChildren(...lines.map((line) => element("li", {}, line)));
}

function recordingEntry({ recording, status, maxn, confirmed, checked }, number) {
  const check = checked === "fully" ? `confirmed ${confirmed}` : checked && `partly checked: ${confirmed} so far`;
  const note = [status !== "ok" && status, maxn !== null && `MaxN ${maxn}`, check].filter(Boolean).join(" · ");
  return { name: recording, note, kind: { fully: "done", partly: "partly" }[checked], pick: () => openRecording(number) };
}

function queueEntry({ place, time_s: time, still, taxon, count }, index) {
  const note = [time === null ? still : clock(time, 1), taxon, count !== null && `✓ ${count} fish`].filter(Boolean).join(" · ");
  return { name: state.survey.recordings[place.recording].recording, note, kind: count !== null && "done", pick: () => openItem(index) };
}

function shelfEntry({ show, title, tracks, kind }) {
  return { name: title, note: plural(tracks, "track"), kind, pick: () => turnTo({ show }) };
}

watch(({ mode, survey, queue, gallery }) => [mode === "browse" ? survey : null, queue, gallery], (survey, queue, gallery) => {
  const entries = survey?.recordings.map(recordingEntry) ?? queue?.items.map(queueEntry) ?? gallery?.shelves.map(shelfEntry) ?? [];
  $("#list").replaceChildren(...entries.map(({ name, note, kind, pick }) => {
    const entry = element("button", { title: name, onclick: pick }, element("span", {}, name), element("small", {}, note));
    return element("li", { className: kind || "" }, entry);
  }));
  const [done, total] = queue ? progressOf(queue) : [0, 0];
  Object.assign($("#progress progress"), { max: total || 1, value: done });
  $("#progress").hidden = !total;
  say("#progress span", total && `${done} of ${total} checked.${done === total ? " This queue is done." : ""}`);
  if (queue?.audit) showAudit(queue.audit);
});

function currentEntry({ mode, shown, wanted, gallery, shelf }) {
  if (mode === "species") return gallery?.shelves.findIndex(({ show }) => show === shelf.show);
  return mode === "browse" ? (wanted?.place ?? shown?.place)?.recording : position();
}

watch((now) => [currentEntry(now), $("#list").firstChild], (index) => {
  $("#list [aria-current]")?.removeAttribute("aria-current");
  const entry = $("#list").children[index]?.firstChild;
  entry?.setAttribute("aria-current", "true");
  entry?.scrollIntoView({ block: "nearest" });
});

function showAudit({ estimate, notes, drawn }) {
  const { mean_count: mean, low, high, frames_checked: checked } = estimate ?? {};
  const interval = mean != null && `Mean count ${figure(mean)}, 95% interval ${figure(low)} to ${figure(high)}`;
  say("#estimate", interval && `${interval}${checked < drawn ? ", so far" : ""}.`);
  say("#audit-notes", notes.join(" "));
  if (drawn) $("#audit-size").defaultValue = drawn;
  $("#audit-size").dispatchEvent(new Event("input"));
}

export function showForecast({ least, width, mean }) {
  const around = state.queue?.audit?.estimate ? "" : `, around a mean near ${figure(mean ?? 0)}`;
  const reach = width ? `Expect an interval about ${figure(width)} wide${around}.` : "This many is every frame, so the mean will be exact.";
  say("#forecast", `At least ${least} frames are needed. ${width === null ? "" : reach}`);
}

function opinionOf({ model, blind, sampled }) {
  if (blind) return state.mode === "audit" ? "" : "drawn for the audit, so the model's count is hidden";
  if (!sampled) return "between samples: the model's points are carried from those beside it";
  if (model.p_fish === null) return "not read in the survey";
  if (model.count === null) return `model: ${Math.round(100 * model.p_fish)}% chance of fish`;
  const before = model.unadapted === model.count ? "" : `, ${model.unadapted} before adapting`;
  return `model: ${model.count} (${model.count_low} to ${model.count_high})${before}`;
}

function standingOf({ accepted, stretch, edited }) {
  if (accepted) return "accepted";
  if (stretch) return `in a stretch marked as ${stretch.present ? "fish" : "no fish"}`;
  return edited ? "edited, not accepted yet" : "not accepted yet";
}

watch(({ shown, motion, blank }) => [shown, motion, blank], (shown, motion, blank) => {
  const still = !motion && shown;
  say("#count", still && `${fishIn(shown.marks).length} fish`);
  say("#state", still && standingOf(shown));
  $("#state").classList.toggle("accepted", Boolean(shown?.accepted));
  say("#model", still && opinionOf(shown));
  const moment = shown?.time_s == null ? "" : `${clock((motion ?? shown).time_s, 2)} · ${still ? `frame ${shown.place.frame} · ` : ""}`;
  say("#where", shown && moment + shown.name);
  say("#blank", blank);
});

watch(({ shown }) => [shown], (shown) => {
  const agreed = shown?.taxon ? shown.marks.filter(({ suggested }) => suggested === shown.taxon).length : 0;
  say("[data-do=accept] span", agreed ? `Accept, and name ${agreed} ${shown.taxon}` : "Accept");
  $("#crossing").hidden = !shown?.line || shown.blind;
  $("[data-tool=measure]").hidden = !shown?.metres_per_unit;
});

function trackRow({ track, frames, taxon, suggested, verdict, direction }) {
  const judging = (title, text, given) =>
    element("button", { title, ariaLabel: title, onclick: () => judgeShown([track], given, typedTaxon() || suggested) }, text);
  const name = element("span", { className: taxon ? "named" : "suggested" }, taxon || (suggested && `${suggested}?`));
  const way = { 1: "upstream", "-1": "downstream" }[direction];
  const row = element(
    "li",
    { className: verdict, onpointerenter: () => update({ hovered: track }), onpointerleave: () => update({ hovered: null }) },
    element("div", {}, element("small", {}, [`#${track}`, verdict || plural(frames, "frame"), way].filter(Boolean).join(" · ")), name),
    judging(`Confirm track ${track}`, "✓", "confirm"),
    judging(`Reject track ${track}`, "✗", "reject"),
    judging(`Name track ${track}`, "Name", "name"),
  );
  row.dataset.track = track;
  return row;
}

watch(({ shown }) => [shown?.tracks], (tracks = []) => {
  $("#tracks ul").replaceChildren(...tracks.slice(0, MOST_TRACKS).map(trackRow));
  const more = tracks.length - MOST_TRACKS;
  say("#tracks p", more > 0 ? `and ${more} more. Point at a fish, then press C, X or N.` : !tracks.length && "None in this frame.");
});

watch(({ hovered }) => [hovered], (hovered) => {
  for (const row of all("#tracks li")) row.classList.toggle("hovered", Number(row.dataset.track) === hovered);
});

watch((now) => [canEdit(), canAccept(), isSteady(), now.shown, now.history, now.selected, now.stretch], () => {
  const { shown, history, selected, stretch, showPoints } = state;
  // With the points hidden, Accept stays within reach, and shows them.
  button("accept").disabled = button("empty").disabled = !canAccept() && (showPoints || !isSteady());
  button("name").disabled = !canEdit();
  button("reset").disabled = !canEdit() || !shown.edited;
  button("play").disabled = button("loop").disabled = !isSteady();
  for (const way of ["undo", "redo"]) Object.assign(button(way), { disabled: !history[way].length, title: history[way].at(-1)?.text ?? "" });
  say("[data-do=name]", selected.size ? `Name ${selected.size}` : "Name all");
  button("remove").hidden = button("unname").hidden = !selected.size;
  say("#selection", stretch ? `${plural(stretch.frames, "frame")} selected:` : "Click to go to a frame, drag to mark a stretch, drag the ruler to scrub.");
  button("stretchFish").hidden = button("stretchEmpty").hidden = !stretch;
  button("unmark").hidden = !shown?.stretch;
});

watch((now) => [now.showPoints, now.showHeat, now.tool, now.playing, now.speed], (points, heat, tool, playing, speed) => {
  button("points").ariaPressed = points;
  button("heat").ariaPressed = heat;
  for (const each of all("[data-tool]")) each.ariaPressed = each.dataset.tool === tool;
  button("play").ariaPressed = Boolean(playing && !playing.loop);
  button("loop").ariaPressed = Boolean(playing?.loop);
  $("#picture").dataset.playing = Boolean(playing);
  $("#speed").value = speed;
});

watch(({ notice }) => [notice], () => {
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => update({ notice: "" }), NOTICE_MS);
});

watch((now) => [now.unsaved, now.outcome, now.alert, now.notice], (unsaved, outcome, alert, notice) => {
  say("#saved", unsaved ? "Saving…" : { saved: "Saved", failed: "Not saved" }[outcome]);
  $("#saved").classList.toggle("failed", !unsaved && outcome === "failed");
  $("#alert").hidden = !alert;
  say("#alert span", alert);
  say("#notice", notice);
});
