// The species gallery: each track's best view, with like fish together, to name many at once.

import { addressOf } from "./api.js";
import { $, element, plural } from "./canvas.js";
import { judge } from "./edits.js";
import { loadLists, setMode } from "./navigation.js";
import { state, update, watch } from "./state.js";

const grid = $("#tiles");
const keyOf = ({ recording, track }) => `${recording}/${track}`;
const tilesNow = () => state.gallery?.tiles ?? [];
// Tiles are reused, so that their pictures do not blink when names change.
let made = new Map();
let [anchor, cursor] = [0, -1];

const chosen = () => tilesNow().filter((tile) => state.selected.has(keyOf(tile)));
const bare = ({ recording, track }) => ({ recording, track });

export const nameChosen = (taxon) => judge(chosen().map(bare), "name", taxon);
export const rejectChosen = () => judge(chosen().map(bare), "reject");
export const chooseAll = () => update({ selected: new Set(tilesNow().map(keyOf)) });

export function agreeWithChosen() {
  const suggested = chosen().filter((tile) => tile.suggested);
  return judge(suggested.map((tile) => ({ ...bare(tile), taxon: tile.suggested })), "name");
}

function choose(index, { shiftKey, ctrlKey, metaKey }) {
  const tiles = tilesNow();
  if (!tiles.length) return;
  cursor = Math.min(Math.max(index, 0), tiles.length - 1);
  if (!shiftKey) anchor = cursor;
  const range = new Set(tiles.slice(Math.min(anchor, cursor), Math.max(anchor, cursor) + 1).map(keyOf));
  update({ selected: ctrlKey || metaKey ? state.selected.symmetricDifference(range) : range });
  grid.children[cursor].scrollIntoView({ block: "nearest" });
}

export function move(across, down, event) {
  const columns = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
  // Once the chosen tiles have been named and have left, the next ones stand in their place.
  choose(chosen().length ? cursor + across + down * columns : Math.min(anchor, cursor), event);
}

export function turnTo(shelf) {
  [anchor, cursor] = [0, -1];
  update({ shelf: { ...state.shelf, page: 0, ...shelf }, selected: new Set() });
  return loadLists();
}

function captionOf({ taxon, suggested, score, rejected }) {
  if (rejected) return ["rejected", "not a fish"];
  if (taxon) return ["named", taxon];
  return suggested ? ["suggested", `${suggested}? ${Math.floor(100 * score)}%`] : ["unknown", "unknown"];
}

function tileFor(tile, index) {
  const picture = () => element("img", { loading: "lazy", alt: "", draggable: false, src: addressOf(`/api/crop/${keyOf(tile)}`) });
  const item = made.get(keyOf(tile)) ?? element("li", { role: "option" }, picture(), element("span"));
  [item.className, item.lastChild.textContent] = captionOf(tile);
  item.title = `${item.lastChild.textContent}\n${state.survey.recordings[tile.recording].recording}, ${plural(tile.frames, "frame")}`;
  item.onclick = (event) => choose(index, event);
  item.ondblclick = () => setMode("browse", tile.place);
  return item;
}

watch(({ gallery }) => [gallery], (gallery) => {
  made = new Map(tilesNow().map((tile, index) => [keyOf(tile), tileFor(tile, index)]));
  grid.replaceChildren(...made.values());
  $("#shelf").textContent = gallery?.summary ?? "";
  $("[data-do=previousPage]").disabled = !gallery?.page;
  $("[data-do=nextPage]").disabled = !gallery || gallery.page + 1 >= gallery.pages;
});

watch(({ gallery, selected }) => [gallery, selected], (_, selected) => {
  for (const [key, item] of made) item.ariaSelected = selected.has(key);
  const { length } = chosen();
  $("#chosen").textContent = length ? `${plural(length, "track")} selected` : "";
  for (const button of document.querySelectorAll("#gallery [data-chosen]")) button.disabled = !length;
});
