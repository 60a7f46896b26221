// Requests to the server. Each carries the token, and names the survey that the page shows.

export const token = new URLSearchParams(location.search).get("token");
const headers = { "X-Token": token };
const pictures = new Map();
const KEPT_PICTURES = 12;
const PATIENCE_MS = 60_000;

// A place is a frame of the survey: { recording, file, frame }, all numbers.
export const pathOf = ({ recording, file, frame }) => `${recording}/${file}/${frame}`;
export const samePlace = (a, b) => Boolean(a && b) && pathOf(a) === pathOf(b);
export const addressOf = (path) => `${path}${path.includes("?") ? "&" : "?"}token=${encodeURIComponent(token)}`;

export class Unreachable extends Error {}

async function request(path, { method = "GET", body, signal = AbortSignal.timeout(PATIENCE_MS) } = {}) {
  const response = await fetch(`/api/${path}`, { method, headers, signal, body: JSON.stringify(body) }).catch(() => {
    throw new Unreachable(`fincount review ${signal.aborted ? "does not answer" : "is no longer running"}`);
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export async function api(path, method, body) {
  return (await request(path, { method, body })).json();
}

export async function loadSurvey() {
  const survey = await api("survey");
  headers["X-Survey"] = survey.survey;
  return survey;
}

export async function fetchPicture(path) {
  const response = await request(path);
  const placement = JSON.parse(response.headers.get("X-Placement"));
  return { bitmap: await createImageBitmap(await response.blob()), placement };
}

// `ahead` tells the server which frames are likely to be wanted next.
export function loadPicture(place, ahead = "none") {
  const key = pathOf(place);
  if (!pictures.has(key)) {
    const loading = fetchPicture(`picture/${key}/${ahead}`);
    loading.catch(() => pictures.delete(key));
    pictures.set(key, loading);
    if (pictures.size > KEPT_PICTURES) pictures.delete(pictures.keys().next().value);
  }
  return pictures.get(key);
}

// An answer with one JSON value on each line, read no faster than it is used.
export async function* streamed(path, signal) {
  const reader = (await request(path, { signal })).body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const lines = (rest + piece.value).split("\n");
    rest = lines.pop();
    for (const line of lines) yield JSON.parse(line);
  }
}

export const decodeImage = (base64) => createImageBitmap(new Blob([Uint8Array.fromBase64(base64)]));
