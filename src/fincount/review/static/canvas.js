// What the page's parts share: sharp drawing, telling a click from a drag, and small helpers.

// A hand slips a few pixels in a click.
const DRAG_PIXELS = 7;

export const $ = (selector) => document.querySelector(selector);
export const plural = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

// Names from the survey are only ever set as text.
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function clear(canvas) {
  const { width, height } = canvas.getBoundingClientRect();
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui";
  return { pen, width, height };
}

// `begin` returns one gesture: any of the handlers click, drag, drop and end, and its own `slack`.
export function onGesture(canvas, begin) {
  canvas.addEventListener("pointerdown", (down) => {
    if (down.button !== 0 || canvas.onpointermove) return;
    document.activeElement.blur();
    const from = [down.offsetX, down.offsetY];
    const { click, drag, drop, end, slack = DRAG_PIXELS } = begin(from, down);
    let dragged = false;
    canvas.setPointerCapture(down.pointerId);
    canvas.onpointermove = ({ offsetX, offsetY }) => {
      dragged ||= Math.hypot(offsetX - from[0], offsetY - from[1]) > slack;
      if (dragged) drag?.([offsetX, offsetY]);
    };
    canvas.onpointerup = canvas.onpointercancel = ({ type }) => {
      canvas.onpointermove = canvas.onpointerup = canvas.onpointercancel = null;
      if (end?.() !== false && type === "pointerup") (dragged ? drop : click)?.();
    };
  });
}

export function onZoom(canvas, zoom) {
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    zoom([event.offsetX, event.offsetY], Math.exp(-event.deltaY / 400));
  });
}

// The index of the first of the ascending `values` that is at least `wanted`.
export function search(values, wanted) {
  let [low, high] = [0, values.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (values[middle] < wanted) low = middle + 1;
    else high = middle;
  }
  return low;
}

// The smallest of 1, 2, 5, 10, ... times a power of ten that is at least `least`.
export function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return [1, 2, 5, 10].map((digit) => digit * power).find((step) => step >= least);
}

export function clock(seconds, decimals = 0) {
  const rounded = Number(seconds.toFixed(decimals));
  const minutes = Math.floor(rounded / 60);
  const rest = (rounded % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  if (minutes < 60) return `${minutes}:${rest}`;
  return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${rest}`;
}
