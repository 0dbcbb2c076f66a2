// The Try page: submits an audio file or lyrics, and renders the scores and the taggram.

import { sendRequest } from "./api.js";
import { createBar, createElement, getElement, joinParts, sortEntries } from "./dom.js";
import { formatGenres, formatProvenance, translate } from "./i18n.js";
import { dismissError, showError } from "./notices.js";

const MAX_GENRES = 14;
const form = getElement("song");

const formatTime = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

function renderTaggram(genres, { starts, taggram }) {
  getElement("taggram-section").hidden = !starts.length;
  if (!starts.length) return;
  const intervals = starts.slice(1).map((start, index) => start - starts[index]);
  const hopSeconds = intervals.length ? Math.min(...intervals) : 1;
  const duration = starts.at(-1) + hopSeconds;
  const createCell = (score, index) => {
    const cell = createElement("i", { title: `${formatTime(starts[index])}  ${score.toFixed(2)}` });
    const [left, width] = [starts[index], hopSeconds].map((seconds) => `${(100 * seconds) / duration}%`);
    Object.assign(cell.style, { left, width, opacity: score });
    return cell;
  };
  const ticks = [0, duration / 2, duration].map((seconds) => createElement("span", {}, formatTime(seconds)));
  getElement("taggram").replaceChildren(
    ...genres.flatMap((genre) => [
      createElement("span", {}, genre),
      createElement("div", { className: "strip" }, ...taggram[genre].map(createCell)),
    ]),
    createElement("div", { className: "axis" }, ...ticks),
  );
}

function renderResult(result) {
  const scores = sortEntries(result.scores).slice(0, MAX_GENRES);
  getElement("prediction").textContent = formatGenres(result);
  getElement("details").textContent = joinParts(formatProvenance(result), result.language, result.reason);
  getElement("scores").replaceChildren(...scores.map(([genre, score]) => createBar(genre, score, score.toFixed(2))));
  renderTaggram(scores.map(([genre]) => genre), result);
}

function clearResult(heading) {
  renderResult({ genres: [heading], used: [], starts: [] });
}

let latestBody; // responses to earlier requests are discarded
async function submitSong() {
  const body = (latestBody = new FormData(form));
  const [file] = form.audio.files;
  if (!file) body.delete("audio");
  dismissError();
  clearResult(translate("Tagging…"));
  getElement("input-name").textContent = joinParts(file?.name, form.lyrics.value.trim() && translate("Lyrics"));
  try {
    if (file?.size > form.audio.dataset.maxBytes) throw new Error(translate("The file exceeds the upload limit."));
    const result = await (await sendRequest("/api/try", { method: "POST", body })).json();
    if (body === latestBody) renderResult(result);
  } catch (error) {
    if (body !== latestBody) return;
    clearResult(translate("Not tagged"));
    showError(error);
  }
}

form.onreset = () => {
  latestBody = undefined;
  dismissError();
  clearResult(translate("No song yet"));
  getElement("input-name").textContent = "";
};
form.onsubmit = (event) => (event.preventDefault(), submitSong());
form.audio.onchange = submitSong;
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  form.audio.files = event.dataTransfer.files;
  submitSong();
};
