// Range against time, above the timeline and on the same axis, to find fish by.

import { api, decodeImage } from "./api.js";
import { $, clear, onGesture, onZoom } from "./canvas.js";
import { state, watch } from "./state.js";
import { seekTo, spanNow, xOf, zoomAt } from "./timeline.js";

const QUIET_MS = 250;
const canvas = $("#echogram");
let [drawn, asked, timer] = [null, "", null];

function draw() {
  const { pen, height } = clear(canvas);
  if (!drawn || drawn.recording !== state.shown?.place.recording) return;
  const [left, right] = drawn.span.map(xOf);
  pen.drawImage(drawn.bitmap, left, 0, right - left, height);
  pen.fillStyle = "#eaf2f6";
  for (const [i, range] of (drawn.ranges ?? []).entries()) pen.fillText(`${range.toFixed(1)} m`, 5, i ? 14 : height - 5);
}

// The old picture stretches along until the zooming has stopped.
function follow() {
  draw();
  if (canvas.hidden || !state.shown) return;
  const [{ recording }, span] = [state.shown.place, spanNow()];
  const path = `echogram/${recording}/${span.join("/")}`;
  if (path === asked) return;
  asked = path;
  clearTimeout(timer);
  timer = setTimeout(async () => {
    const { jpeg, ranges } = await api(path);
    const bitmap = await decodeImage(jpeg);
    if (path === asked) drawn = { recording, span, ranges, bitmap };
    draw();
  }, QUIET_MS);
}

onGesture(canvas, ([x]) => ({ click: () => seekTo(x) }));
onZoom(canvas, zoomAt);
$("#timeline").addEventListener("drawn", follow);
watch(({ shown, showEchogram }) => [Boolean(shown?.series?.echogram), showEchogram], (offered, show) => {
  canvas.hidden = !(offered && show);
  Object.assign($("[data-do=echogram]"), { hidden: !offered, ariaPressed: show });
  follow();
});
