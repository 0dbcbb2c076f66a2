// The current song's history, and its artist's other songs, which a save can include.

import { callApi } from "./api.js";
import { createElement, createRow, getElement, joinParts } from "./dom.js";
import { formatTimestamp, translate } from "./i18n.js";

let songId;
let relatedSongs = []; // each has its `checkbox`
let requestCount = 0;

/** Returns the other songs that are checked. */
export const getCheckedSongs = () => relatedSongs.filter(({ checkbox }) => checkbox.checked);

/** Checks exactly the other songs that satisfy `predicate`. */
export function checkSongs(predicate) {
  for (const song of relatedSongs) song.checkbox.checked = predicate(song);
  renderCheckedCount();
}

/** Fetches and renders the details of the song `id`. */
export async function loadDetails(id) {
  if (id !== songId) renderDetails({ history: [], related: [] });
  songId = id;
  const requestNumber = ++requestCount;
  const details = await callApi(`review/song?${new URLSearchParams({ id })}`);
  if (requestNumber === requestCount) renderDetails(details);
}

function renderCheckedCount() {
  const count = getCheckedSongs().length;
  getElement("checked-count").textContent = count ? translate("Other songs in this save: {count}", { count }) : "";
}

function createRelatedRow({ id, title, album, labels, predicted, checkbox }) {
  const name = createElement("span", {}, title ?? id, createElement("small", {}, album));
  const [className, text] = labels.length ? ["tags people", `✓ ${labels.join(", ")}`] : ["tags", predicted.join(", ")];
  return createRow(createElement("label", {}, checkbox, name), createElement("span", { className }, text));
}

function createEventRow({ labels, author, kind, created_at, change }) {
  const details = joinParts(author, formatTimestamp(created_at), `#${change} ${kind}`);
  return createRow(createElement("span", {}, labels.join(", ") || translate("no label"), createElement("small", {}, details)));
}

function renderDetails({ song, history, related, related_complete: isComplete }) {
  const checkedIds = new Set(getCheckedSongs().map(({ id }) => id));
  relatedSongs = related.toSorted((a, b) => b.same_album - a.same_album).map((other) => {
    const properties = { type: "checkbox", checked: checkedIds.has(other.id), onchange: renderCheckedCount };
    return { ...other, checkbox: createElement("input", properties) };
  });
  getElement("related").hidden = !related.length;
  getElement("related-songs").replaceChildren(...relatedSongs.map(createRelatedRow));
  getElement("check-album").hidden = !isComplete || !related.some((other) => other.same_album);
  getElement("check-artist").hidden = !isComplete;
  getElement("history").hidden = !history.length;
  getElement("events").replaceChildren(...history.map(createEventRow));
  getElement("withdraw").hidden = !song?.labels.length || !history.some(({ origin }) => origin === "correction");
  renderCheckedCount();
}

getElement("check-album").onclick = () => checkSongs((song) => song.same_album);
getElement("check-artist").onclick = () => checkSongs(() => true);
getElement("check-none").onclick = () => checkSongs(() => false);
