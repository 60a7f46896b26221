// Requests to the server. Each carries the token, and names the survey that the page shows.

export const token = new URLSearchParams(location.search).get("token");
const headers = { "X-Token": token };
const pictures = new Map();
const KEPT_PICTURES = 12;

async function request(path, method = "GET", body = undefined) {
  const response = await fetch(`/api/${path}`, { method, headers, body: JSON.stringify(body) })
    .catch(() => { throw new Error("fincount review is no longer running"); });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export async function api(path, method, body) {
  return (await request(path, method, body)).json();
}

export async function loadSurvey() {
  const survey = await api("survey");
  headers["X-Survey"] = survey.survey;
  return survey;
}

export function loadPicture({ track, sample }, ahead) {
  const key = `${track}/${sample}`;
  if (!pictures.has(key)) {
    const loading = request(`picture/${key}/${ahead ? "ahead" : "alone"}`).then(async (response) => ({
      bitmap: await createImageBitmap(await response.blob()),
      placement: JSON.parse(response.headers.get("X-Placement")),
    }));
    loading.catch(() => pictures.delete(key));
    pictures.set(key, loading);
    if (pictures.size > KEPT_PICTURES) pictures.delete(pictures.keys().next().value);
  }
  return pictures.get(key);
}

export async function decodeImage(base64, type) {
  const image = new Image();
  image.src = `data:image/${type};base64,${base64}`;
  await image.decode();
  return image;
}
