// The text around the picture. Names from the survey are only ever set as text.

import { clock } from "./canvas.js";

export const $ = (selector) => document.querySelector(selector);

const PURPOSES = {
  browse: "Look through any recording. Yellow points are the model's. A frame becomes a label only when you accept it.",
  maxn: "These are each recording's fullest moments. Correct the points, name the taxa if you wish, and accept. Your MaxN goes into the tables and the report.",
  teach: "The model is least sure of these frames. Correct and accept them, then run fincount train on this results folder with --from, and survey again.",
  audit: "Count a random sample yourself, without the model's points. That gives a mean count with a confidence interval, and measures the model on this footage. No frame can be skipped.",
};

export function showMode(mode) {
  for (const tab of document.querySelectorAll("[data-mode]")) tab.ariaCurrent = tab.dataset.mode === mode;
  $("#purpose").textContent = PURPOSES[mode];
  $("#audit").hidden = mode !== "audit";
  $("#time").hidden = $("[data-do=heat]").hidden = mode === "audit";
}

export function showSurvey({ title, missing, footage, taxa }) {
  $("#title").textContent = title;
  $("#moved").hidden = !missing.length;
  const others = missing.length > 3 ? ` and ${missing.length - 3} more` : "";
  $("#moved span").textContent = `Not found in ${footage}: ${missing.slice(0, 3).join(", ")}${others}.`;
  $("#taxa").replaceChildren(...taxa.map((taxon) => new Option(taxon)));
}

export function showList(entries, onPick) {
  $("#list").replaceChildren(...entries.map(({ name, note, done }, position) => {
    const [item, button, title, small] = ["li", "button", "span", "small"].map((tag) => document.createElement(tag));
    title.textContent = button.title = name;
    small.textContent = note;
    item.classList.toggle("done", done);
    button.append(title, small);
    button.onclick = () => onPick(position);
    item.append(button);
    return item;
  }));
}

export function markCurrent(position) {
  $("#list [aria-current]")?.removeAttribute("aria-current");
  const button = $("#list").children[position]?.firstChild;
  button?.setAttribute("aria-current", "true");
  button?.scrollIntoView({ block: "nearest" });
}

export function showLabel(editor) {
  $("#count").textContent = editor ? `${editor.fish.length} fish` : "";
  $("#state").textContent = !editor ? "" : editor.accepted ? "accepted" : "not accepted yet";
  $("#state").classList.toggle("accepted", Boolean(editor?.accepted));
  for (const action of ["accept", "empty", "undo", "play", "name"]) $(`[data-do=${action}]`).disabled = !editor;
}

export function showFrame(frame, time, blank = "") {
  const model = frame?.model;
  let opinion = model ? "not read in the survey" : "";
  if (model?.p_fish != null) opinion = `model: ${Math.round(100 * model.p_fish)}% chance of fish`;
  if (model?.count != null) opinion = `model: ${model.count} (${model.count_low} to ${model.count_high})`;
  $("#model").textContent = opinion;
  const moment = time == null ? "" : `${clock(time, 1)} · frame ${frame?.frame} · `;
  $("#where").textContent = frame ? moment + frame.file : "";
  $("#blank").textContent = blank;
}

export function showEstimate(estimate, drawn) {
  let text = drawn ? `${estimate?.frames_checked ?? 0} of ${drawn} checked.` : "";
  if (estimate?.mean_count != null) {
    const [mean, low, high] = [estimate.mean_count, estimate.low, estimate.high].map((n) => n.toPrecision(3));
    text += ` Mean count ${mean}, 95% interval ${low} to ${high}.`;
  }
  $("#estimate").textContent = text;
}

export function showStretchTools(selection, marked) {
  $("#selection").textContent = selection
    ? `${selection[1] - selection[0] + 1} frames selected:`
    : "Click the timeline to go to a frame, drag to mark a stretch, scroll to zoom.";
  $("[data-do=stretchFish]").hidden = $("[data-do=stretchEmpty]").hidden = !selection;
  $("[data-do=unmark]").hidden = !marked;
}

export function showSaving(text, failed = false) {
  $("#saved").textContent = text;
  $("#saved").classList.toggle("failed", failed);
}

export function showAlert(message) {
  $("#alert").hidden = !message;
  $("#alert span").textContent = message;
}
