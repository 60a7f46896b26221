// Changes to a frame's marks. Each returns a new list, in which no spot is both fish and noise.
// Positions are in source units: pixels, or metres for raw sonar.

export const isFish = (mark) => mark.kind !== "noise";
export const fishIn = (marks) => marks.filter(isFish);
export const keyOf = ({ x, y }) => `${x},${y}`;

export function boxBetween(a, b) {
  return { x: (a.x + b.x) / 2, y: (a.y + b.y) / 2, width: Math.abs(a.x - b.x), height: Math.abs(a.y - b.y) };
}

export function holds(box, { x, y }) {
  return Math.abs(x - box.x) <= box.width / 2 && Math.abs(y - box.y) <= box.height / 2;
}

// The new mark wins: a noise box takes away the fish in it, and a fish the noise box around it.
export function placed(marks, mark) {
  const clashes = (other) => (isFish(mark) ? !isFish(other) && holds(other, mark) : isFish(other) && holds(mark, other));
  return [...marks.filter((other) => !clashes(other)), mark];
}

// `bounds` is the picture, as a box. A noise box stays whole within it.
export function moved(marks, mark, by, bounds) {
  const along = (axis, side) => {
    const room = Math.max(0, bounds[side] - (isFish(mark) ? 0 : mark[side])) / 2;
    return Math.min(Math.max(mark[axis] + by[axis], bounds[axis] - room), bounds[axis] + room);
  };
  const others = marks.filter((other) => other !== mark);
  return placed(others, { ...mark, x: along("x", "width"), y: along("y", "height") });
}

export function named(marks, chosen, taxon) {
  return marks.map((mark) => (isFish(mark) && chosen(mark) ? { ...mark, taxon, suggested: "" } : mark));
}
