// The passage audit: watch a drawn stretch, and count the fish that cross the line.

import { addressOf, api, decodeImage, loadSurvey, streamed } from "./api.js";
import { $, clear, clock, element } from "./canvas.js";

const ARROWS = { left: "←", right: "→", up: "↑", down: "↓" };
let [audit, number, frames, loading, timer] = [null, 0, [], null, null];

async function show(answer, next = answer.stretches.findIndex(({ count }) => !count)) {
  audit = answer;
  $("#draw button").disabled = false;
  $("#totals").replaceChildren(...audit.totals.map(({ direction, total, low, high, model }) =>
    element("div", {}, `${direction}: ${total} (${low} to ${high}); the model had ${model}`)));
  $("#desk").hidden = !audit.stretches.length;
  if (audit.stretches.length) await open(Math.max(next, 0));
}

async function open(wanted) {
  const { name = "", count } = audit.stretches[wanted];
  pause();
  loading?.abort();
  const { signal } = (loading = new AbortController());
  [number, frames] = [wanted, []];
  $("#list").replaceChildren(...audit.stretches.map(({ count: own }, n) => element("li", { className: own ? "done" : "" },
    element("button", { onclick: () => open(n), ariaCurrent: String(n === number) }, element("span", {}, `Stretch ${n + 1}`),
      element("small", {}, own ? `${own.upstream} up, ${own.downstream} down` : "not counted")))));
  $("#count").textContent = `Upstream is ${ARROWS[audit.upstream]}`;
  $("#where").textContent = `${name}: loading`;
  [$("#up").value, $("#down").value] = [count?.upstream ?? 0, count?.downstream ?? 0];
  // A stretch that could not be shown must not be counted as empty.
  $("#accept").disabled = true;
  clear($("#picture"));
  const loaded = [];
  try {
    for await (const frame of streamed(`passage/${wanted}`, signal)) loaded.push(frame);
  } catch (error) {
    if (signal.aborted) return;
    throw error;
  }
  frames = loaded;
  $("#accept").disabled = !frames.length;
  $("#scrub").max = frames.length - 1;
  $("#scrub").value = 0;
  await (count ? draw() : play());
}

async function draw() {
  const frame = frames[$("#scrub").valueAsNumber];
  if (!frame) return;
  const bitmap = await decodeImage(frame.jpeg);
  const { name, line } = audit.stretches[number];
  const { pen, width, height } = clear($("#picture"));
  const zoom = Math.min(width / bitmap.width, height / bitmap.height);
  const corner = [(width - zoom * bitmap.width) / 2, (height - zoom * bitmap.height) / 2];
  const { origin_xy: origin, scale_xy: scale } = frame.placement;
  const onScreen = (point) => point.map((value, axis) => corner[axis] + (zoom * (value - origin[axis])) / scale[axis]);
  pen.drawImage(bitmap, ...corner, zoom * bitmap.width, zoom * bitmap.height);
  bitmap.close();
  pen.strokeStyle = "#ffd166";
  pen.setLineDash([6, 6]);
  pen.moveTo(...onScreen(line[0]));
  pen.lineTo(...onScreen(line[1]));
  pen.stroke();
  $("#where").textContent = `${name} at ${clock(frame.time_s, 1)}`;
}

function pause() {
  clearTimeout(timer);
  timer = null;
}

function play() {
  const at = $("#scrub").valueAsNumber;
  pause();
  if (at + 1 < frames.length) {
    timer = setTimeout(() => {
      $("#scrub").value = at + 1;
      play();
    }, (1000 * (frames[at + 1].time_s - frames[at].time_s)) / $("#speed").value);
  }
  return draw();
}

function togglePlay() {
  if (timer) return pause();
  if ($("#scrub").valueAsNumber === frames.length - 1) $("#scrub").value = 0;
  return play();
}

function step(by) {
  pause();
  $("#scrub").stepUp(by);
  return draw();
}

const KEYS = {
  " ": togglePlay,
  u: () => $("#up").stepUp(),
  d: () => $("#down").stepUp(),
  arrowleft: () => step(-1),
  arrowright: () => step(1),
  enter: () => $("#accept").click(),
};

addEventListener("keydown", (event) => {
  const action = KEYS[event.key?.toLowerCase()];
  if (!action || event.ctrlKey || event.metaKey || event.target.closest("#draw")) return;
  event.preventDefault();
  if (!event.repeat || event.key.startsWith("Arrow")) action();
});

$("#tally").addEventListener("submit", async (event) => {
  event.preventDefault();
  $("#accept").disabled = true;
  const count = { upstream: $("#up").valueAsNumber, downstream: $("#down").valueAsNumber };
  const answer = await api(`passage/${number}`, "POST", count).finally(() => ($("#accept").disabled = false));
  $("#saved").textContent = "Saved";
  await show(answer);
});

$("#draw").addEventListener("submit", async (event) => {
  event.preventDefault();
  document.activeElement.blur();
  if (audit.stretches.some(({ count }) => count) && !confirm("Set your counts aside, and draw new stretches?")) return;
  await show(await api("passage", "POST", $("#size").valueAsNumber));
});

$("#play").addEventListener("click", togglePlay);
$("#scrub").addEventListener("input", () => step(0));
$("#back").href = addressOf("/");
$("#report").href = addressOf("/report");
addEventListener("resize", draw);
addEventListener("unhandledrejection", ({ reason }) => Object.assign($("#alert"), { hidden: false, textContent: reason.message }));

await loadSurvey();
await show(await api("passage"));
