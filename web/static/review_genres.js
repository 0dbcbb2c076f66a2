// The genre selection of the current song: its scored options, and the text field.

import { callApi } from "./api.js";
import { createBar, createElement, getElement, sortEntries } from "./dom.js";
import { translate } from "./i18n.js";

const MAX_SCORES = 9;
const input = getElement("custom-genre");

let scores = null;
let suggestedGenres = []; // selected until the editor marks or types a genre
let markedGenres = null;

const getTypedGenres = () => input.value.split(/[;,]/).map((genre) => genre.trim()).filter(Boolean);
const getPressedGenres = () => markedGenres ?? (getTypedGenres().length ? [] : suggestedGenres);

/** Returns the genres that the Save button names. */
export const getSelectedGenres = () => [...new Set([...getPressedGenres(), ...getTypedGenres()])];

/** Selects `genres`, or the best genre of an undecided `song`, and clears the text field. */
export function resetSelection(song, genres) {
  scores = song.scores;
  const bestGenres = song.status === "undecided" ? sortEntries(scores).slice(0, 1).map(([genre]) => genre) : [];
  [suggestedGenres, markedGenres, input.value] = [genres.length ? genres : bestGenres, null, ""];
  renderOptions();
}

/** With `toggle`, adds the option `index` to the marked genres or removes it; otherwise, marks only it. */
export function selectOption(index, toggle) {
  const [genre, pressed] = [listOptions()[index], getPressedGenres()];
  if (!genre) return;
  if (!toggle) markedGenres = [genre];
  else markedGenres = pressed.includes(genre) ? pressed.filter((name) => name !== genre) : [...pressed, genre];
  renderOptions();
}

/** Adds the known genres to the completions and to the genre filter. */
export async function loadKnownGenres() {
  addKnownGenres(await callApi("review/genres"));
}

export function addKnownGenres(genres) {
  for (const menu of [getElement("search").genre, getElement("genres")]) {
    const existing = new Set([...menu.options].map(({ value }) => value));
    menu.append(...genres.filter((genre) => !existing.has(genre)).map((genre) => new Option(genre, genre)));
  }
}

function listOptions() {
  const topGenres = sortEntries(scores).slice(0, MAX_SCORES).map(([genre]) => genre);
  return [...new Set([...topGenres, ...suggestedGenres])];
}

function renderOptions() {
  const container = getElement("scores");
  const focusedIndex = [...container.children].indexOf(document.activeElement);
  const buttons = listOptions().map((genre, index) => {
    const score = scores && Object.hasOwn(scores, genre) ? scores[genre] : undefined;
    const button = createBar(genre, score ?? 0, score?.toFixed(2), "button");
    if (index < MAX_SCORES) button.firstChild.prepend(createElement("kbd", {}, index + 1));
    button.ariaPressed = getPressedGenres().includes(genre);
    button.onclick = () => selectOption(index, true);
    return button;
  });
  container.replaceChildren(...buttons);
  buttons[focusedIndex]?.focus();
  const genres = getSelectedGenres().join(", ");
  getElement("save").textContent = genres ? translate("Save as {genres}", { genres }) : translate("Choose a genre");
}

input.oninput = renderOptions;
