// Playing a recording. The server sends small pictures with their fish, and the page paces them.

import { decodeImage, pathOf, streamed } from "./api.js";
import { open } from "./navigation.js";
import { isSteady, state, update } from "./state.js";

export const SPEEDS = [0.25, 0.5, 1, 2, 4, 8];
const LONGEST_WAIT_S = 1;
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// With `loop`, the seconds around the frame repeat, and stopping returns to the frame.
export function togglePlay(loop) {
  if (state.playing) return stop();
  if (isSteady()) return play(state.shown.place, loop);
}

export function setSpeed(speed) {
  const { playing, motion, shown } = state;
  update({ speed });
  if (playing && !playing.loop) return play(motion?.place ?? shown.place, false);
}

export function stop() {
  const { playing, motion } = state;
  playing.abort();
  if (motion && !playing.loop) return open({ place: motion.place });
  update({ playing: null, motion: null });
}

async function play(place, loop) {
  state.playing?.abort();
  const playing = Object.assign(new AbortController(), { loop });
  update({ playing });
  const path = loop ? `loop/${pathOf(place)}/${state.shown.blind ? "blind" : "seen"}` : `play/${pathOf(place)}/${state.speed}`;
  const seen = [];
  let [due, last] = [0, null];
  const present = async ({ jpeg, placement, ...frame }) => {
    const bitmap = await decodeImage(jpeg);
    const wait = Math.min(Math.abs(frame.time_s - (last ?? frame.time_s)) / state.speed, LONGEST_WAIT_S);
    // When decoding falls behind, playing slows down. No frame is skipped to catch up.
    [due, last] = [Math.max(due + 1000 * wait, performance.now() - 50), frame.time_s];
    await sleep(due - performance.now());
    playing.signal.throwIfAborted();
    const before = state.motion;
    update({ motion: { ...frame, picture: { bitmap, placement } } });
    before?.picture.bitmap.close();
  };
  try {
    for await (const frame of streamed(path, playing.signal)) {
      if (loop) seen.push(frame);
      await present(frame);
    }
    while (seen.length > 1) {
      last = seen[1].time_s;
      for (const frame of seen) await present(frame);
    }
  } catch (error) {
    if (!playing.signal.aborted) update({ alert: `Playing stopped: ${error.message}.` });
  }
  if (!playing.signal.aborted) await stop();
}
