// What the picture and the timeline share: sharp drawing, and telling a click from a drag.

const DRAG_PIXELS = 4;

export function clear(canvas) {
  const { width, height } = canvas.getBoundingClientRect();
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  return { pen, width, height };
}

// `begin` returns the handlers for one gesture: click, drag and drop, each of them optional.
export function onGesture(canvas, begin) {
  canvas.addEventListener("pointerdown", (down) => {
    if (down.button !== 0) return;
    document.activeElement.blur();
    const from = [down.offsetX, down.offsetY];
    const { click, drag, drop } = begin(from, down.shiftKey);
    let dragged = false;
    canvas.setPointerCapture(down.pointerId);
    canvas.onpointermove = ({ offsetX, offsetY }) => {
      dragged ||= Math.hypot(offsetX - from[0], offsetY - from[1]) > DRAG_PIXELS;
      if (dragged) drag?.([offsetX, offsetY]);
    };
    canvas.onpointerup = () => {
      canvas.onpointermove = canvas.onpointerup = null;
      (dragged ? drop : click)?.();
    };
  });
}

export function onZoom(canvas, zoom) {
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    zoom([event.offsetX, event.offsetY], Math.exp(-event.deltaY / 400));
  });
}

export function clock(seconds, decimals = 0) {
  const rounded = Number(seconds.toFixed(decimals));
  const minutes = Math.floor(rounded / 60);
  const rest = (rounded % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  if (minutes < 60) return `${minutes}:${rest}`;
  return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${rest}`;
}
