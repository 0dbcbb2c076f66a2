// The search form, its counts, and the address, which holds the search and the current song.

import { callApi } from "./api.js";
import { getElement } from "./dom.js";
import { formatNumber } from "./i18n.js";
import { addKnownGenres } from "./review_genres.js";

const DEBOUNCE_MS = 150;
const form = getElement("search");

/** Returns the fields that are not empty. */
export const getQuery = () => new URLSearchParams([...new FormData(form)].filter(([, value]) => value));

export function writeAddress(songId) {
  const query = getQuery();
  if (songId) query.set("song", songId);
  history.replaceState(null, "", `?${query}`);
}

/** Fills the form from the address, and returns its song id. Calls `onChange` after each edit. */
export function initializeSearch(onChange) {
  const query = new URLSearchParams(location.search);
  if (query.get("genre")) addKnownGenres([query.get("genre")]);
  for (const field of form.elements) field.value = query.get(field.name) ?? field.value;
  if (!form.queue.value) form.queue.selectedIndex = 0;
  form.reason.hidden = !form.reason.value;

  let timer;
  form.onsubmit = (event) => event.preventDefault();
  form.oninput = ({ target }) => {
    // A queue omits labelled and pending songs, which a search by name must find.
    const isNameSearch = [form.q, form.artist].includes(target) && target.value;
    if (isNameSearch && form.queue.selectedOptions[0].hasAttribute("data-queue")) form.queue.value = "all";
    if (target === form.queue) Object.assign(form.reason, { value: "", hidden: true });
    clearTimeout(timer);
    timer = setTimeout(onChange, target.matches("select") ? 0 : DEBOUNCE_MS);
  };
  return query.get("song");
}

export async function loadCounts() {
  const { lists, truncated } = await callApi("review/counts");
  for (const option of form.queue.options) {
    const count = formatNumber(lists[option.value]) + (truncated.includes(option.value) ? "+" : "");
    option.text = `${option.dataset.label} (${count})`;
  }
}
