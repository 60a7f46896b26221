// All that the page knows. Everything on screen is drawn from it, so no two figures can disagree,
// and every edit starts from `shown`, so none can land on a frame that is only on its way.

export const state = {
  survey: null,
  mode: "browse",
  queue: null,
  gallery: null,
  // Which tracks the gallery shows.
  shelf: { show: "unnamed", page: 0 },

  // The frame on screen, with its picture, its marks and its recording's series.
  shown: null,
  // Where the page is going, while `shown` is still the frame that it leaves.
  wanted: null,
  // Why there is no frame.
  blank: "",
  // True for a moment after the marks on screen changed without being asked for.
  fresh: false,
  // A picture that stands in for `shown` during playing and seeking.
  motion: null,
  playing: null,
  speed: 1,

  // What the pointer is dragging, until it is released.
  gesture: null,
  tool: "mark",
  selected: new Set(),
  hovered: null,
  stretch: null,
  ruler: null,
  showPoints: true,
  showHeat: false,
  showEchogram: true,

  unsaved: 0,
  outcome: "",
  history: { undo: [], redo: [] },
  notice: "",
  alert: "",
};

const listeners = new Set();

export function update(changes) {
  Object.assign(state, changes);
  for (const listener of listeners) listener();
}

// Calls `draw` whenever one of the values that `pick` lists has changed.
export function watch(pick, draw) {
  let last = null;
  listeners.add(() => {
    const values = pick(state);
    if (last?.every((value, i) => value === values[i])) return;
    last = values;
    draw(...values);
  });
}

export function until(holds) {
  const { promise, resolve } = Promise.withResolvers();
  const check = () => holds(state) && listeners.delete(check) && resolve();
  listeners.add(check);
  check();
  return promise;
}

export const isSteady = () => Boolean(state.shown) && !state.wanted && !state.gesture;

// Marks change only while they are in plain sight.
export const canEdit = () => isSteady() && !state.motion && !state.playing && state.showPoints;

export const canAccept = () => canEdit() && !state.fresh;
