// Sends edits in order, retries them, and lists those that are unsaved. They survive a reload.
//
// An edit is the body of POST /api/review/labels, with a `title`. It gains `error` after a failed
// attempt, `isRejected` if a retry cannot succeed, `conflict` on 409, and `change` once it is saved.

import { callApi } from "./api.js";
import { createButton, createElement, createRow, getElement } from "./dom.js";
import { formatGenres, translate } from "./i18n.js";

const RETRY_INTERVAL_MS = 2000;

export class SaveQueue {
  #edits = JSON.parse(sessionStorage.unsavedEdits ?? "[]");
  #sending = Promise.resolve();
  #retryTimer;
  #onUpdate;
  #renderedJson;

  /** `onUpdate(results, savedEdit)` is called when the queue changes. Both may be undefined. */
  constructor(onUpdate) {
    this.#onUpdate = onUpdate;
    addEventListener("beforeunload", (event) => {
      if (this.#edits.length) event.preventDefault();
    });
    this.#render();
    this.sendEdits();
  }

  addEdit(edit) {
    this.#edits.push(edit);
    this.#publish();
    this.sendEdits();
  }

  discardEdit(edit) {
    this.#removeEdit(edit);
    this.#publish();
  }

  hasEdit(edit) {
    return this.#edits.includes(edit);
  }

  /** Returns the last unsaved edit of the song `id`, if any. */
  findEdit(id) {
    return this.#edits.findLast((edit) => edit.songs.some((song) => song.id === id));
  }

  /** Resolves when every edit is saved or rejected, or one has failed and will be retried. */
  sendEdits() {
    return (this.#sending = this.#sending.then(async () => {
      clearTimeout(this.#retryTimer);
      for (let edit; (edit = this.#edits.find(({ isRejected }) => !isRejected)); ) {
        if (await this.#sendEdit(edit)) continue;
        this.#retryTimer = setTimeout(() => this.sendEdits(), RETRY_INTERVAL_MS);
        return;
      }
    }));
  }

  // Returns false after a transient error.
  async #sendEdit(edit) {
    const { songs, genres, author } = edit;
    let response;
    try {
      response = await callApi("review/labels", "POST", { songs, genres, author });
    } catch (error) {
      const conflict = error.status === 409 ? error.body : undefined;
      Object.assign(edit, { error: error.message, isRejected: !error.isTransient, conflict });
      this.#publish(conflict?.songs);
      return edit.isRejected;
    }
    Object.assign(edit, { change: response.change, changedIds: response.changed_ids, siblingsPending: response.siblings_pending });
    this.#removeEdit(edit);
    // The editor made the later edits knowing this one, so it is no conflict for them.
    for (const laterEdit of this.#edits) updateRevisions(laterEdit, response.songs);
    this.#publish(response.songs, edit);
    return true;
  }

  #removeEdit(edit) {
    this.#edits = this.#edits.filter((other) => other !== edit);
  }

  #overwriteConflict(edit) {
    updateRevisions(edit, edit.conflict.songs);
    Object.assign(edit, { error: undefined, isRejected: false, conflict: undefined });
    this.#publish();
    this.sendEdits();
  }

  #publish(results, savedEdit) {
    sessionStorage.unsavedEdits = JSON.stringify(this.#edits);
    this.#render();
    this.#onUpdate(results, savedEdit);
  }

  #render() {
    const visibleEdits = this.#edits.some(({ error }) => error) ? this.#edits : [];
    const json = JSON.stringify(visibleEdits);
    if (json === this.#renderedJson) return; // re-rendering would take the focus from a button
    this.#renderedJson = json;
    getElement("unsaved").hidden = !visibleEdits.length;
    getElement("unsaved-edits").replaceChildren(...visibleEdits.map((edit) => this.#createEditRow(edit)));
  }

  #createEditRow(edit) {
    const summary = `${edit.title}: ${edit.genres.join(", ") || translate("Withdraw the correction")}`;
    return createRow(
      createElement("span", {}, summary, createElement("small", {}, describeFailure(edit))),
      edit.conflict ? createButton(translate("Save mine"), () => this.#overwriteConflict(edit)) : null,
      edit.isRejected ? createButton(translate("Discard mine"), () => this.discardEdit(edit)) : null,
    );
  }
}

function updateRevisions(edit, results) {
  const revisionsById = new Map(results.map(({ id, label_revision }) => [id, label_revision]));
  for (const song of edit.songs) song.label_revision = revisionsById.get(song.id) ?? song.label_revision;
}

function describeFailure({ conflict, error, isRejected }) {
  if (!conflict) return isRejected ? error : `${error ?? ""} ${translate("Retrying…")}`;
  const songs = conflict.songs.map((song) => `${song.id}: ${formatGenres(song)}`).join("; ");
  return translate("Changed meanwhile by {author}. Now {songs}", { author: conflict.author ?? "?", songs });
}
