// The list of songs: loads the pages of a search, and renders one row per song.

import { callApi, sendRequest } from "./api.js";
import { createElement, getElement, joinParts } from "./dom.js";
import { formatGenres, translate } from "./i18n.js";

// Identifies this tab, for which the server reserves the songs of a queue.
const editor = (sessionStorage.editor ??= crypto.getRandomValues(new Uint32Array(3)).join("-"));

addEventListener("pagehide", () => {
  sendRequest(`/api/review/reservations?editor=${editor}`, { method: "DELETE", keepalive: true }).catch(() => {});
});

export class SongList {
  songs = [];
  #rowsById = new Map();
  #cursor = "0.0";
  #reservedCount = 0;
  #minCount = 0;
  #isLoading = false;
  #isClosed = false;
  #query;
  #callbacks;

  /** `callbacks` are `onLoad()`, `onClick(index)`, and `findEdit(id)` for an unsaved edit. */
  constructor(query, callbacks) {
    [this.#query, this.#callbacks] = [query, callbacks];
    getElement("songs").replaceChildren();
  }

  get isComplete() {
    return !this.#cursor;
  }

  /** Discards the responses that are still pending. */
  close() {
    this.#isClosed = true;
  }

  appendSongs(songs) {
    if (this.#isClosed) return;
    for (const song of songs.filter(({ id }) => !this.#rowsById.has(id))) {
      const index = this.songs.push(song) - 1;
      const row = createElement("li", { onclick: () => this.#callbacks.onClick(index) });
      this.#rowsById.set(song.id, row);
      this.#renderRow(song);
      getElement("songs").append(row);
    }
    this.#callbacks.onLoad();
  }

  /** Fetches pages until `minCount` songs are loaded. On a large catalog, some may be empty. */
  async loadSongs(minCount) {
    this.#minCount = Math.max(this.#minCount, minCount);
    if (this.#isLoading) return;
    this.#isLoading = true;
    try {
      while (!this.#isClosed && this.#cursor && this.songs.length < this.#minCount) {
        this.#renderFooter();
        const page = await callApi(`review?${this.#query}&editor=${editor}&after=${this.#cursor}`);
        [this.#cursor, this.#reservedCount] = [page.next, page.reserved_by_others];
        this.appendSongs(page.songs);
      }
    } finally {
      this.#isLoading = false;
      if (!this.#isClosed) this.#renderFooter();
    }
  }

  /** Merges `results` into the loaded songs, and renders every row again. */
  updateSongs(results = []) {
    const resultsById = new Map(results.map((result) => [result.id, result]));
    for (const song of this.songs) this.#renderRow(Object.assign(song, resultsById.get(song.id)));
  }

  highlightSong({ id }) {
    for (const [rowId, row] of this.#rowsById) row.ariaCurrent = rowId === id ? "true" : null;
    const queue = getElement("queue");
    queue.scrollTop = this.#rowsById.get(id).offsetTop - queue.clientHeight / 2;
  }

  #renderRow(song) {
    const details = song.status === "failed" ? song.audio : joinParts(song.artist, song.title && song.id);
    const name = createElement("span", {}, song.title ?? song.id, createElement("small", {}, details));
    const edit = this.#callbacks.findEdit(song.id);
    let [style, text] = [song.status, formatGenres(song)];
    if (edit) [style, text] = ["unsaved", `${edit.genres.join(", ")} (${translate("unsaved")})`];
    else if (song.source === "people") [style, text] = ["people", `✓ ${text}`];
    this.#rowsById.get(song.id).replaceChildren(name, createElement("span", { className: `badge ${style}` }, text));
  }

  #renderFooter() {
    let text = this.#isLoading ? translate("Searching…") : "";
    if (this.isComplete) text = this.songs.length ? translate("End of the list.") : translate("No song matches.");
    const count = this.#reservedCount;
    if (count) text += ` ${translate("Reserved by other editors: {count}.", { count })}`;
    getElement("search-status").textContent = text;
    getElement("load-more").hidden = this.isComplete || this.#isLoading;
  }
}
