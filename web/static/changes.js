// The changes page: lists the last changes of labels, and undoes them.

import { callApi } from "./api.js";
import { requireAuthor } from "./author.js";
import { createButton, createElement, createRow, getElement, joinParts } from "./dom.js";
import { formatTimestamp, translate } from "./i18n.js";
import { showError } from "./notices.js";

const MAX_CHANGES = 200;
const UNDO_TIMEOUT_MS = 600_000; // an import can have a million events

async function undoChange(change, button) {
  const author = requireAuthor();
  if (!author) return;
  button.disabled = true;
  await callApi(`history/${change}/undo`, "POST", { author }, UNDO_TIMEOUT_MS).then(loadChanges).catch(showError);
  button.disabled = false;
}

function createChangeRow({ change, kind, subject, author, created_at, event_count, undone_by }) {
  const details = joinParts(formatTimestamp(created_at), author, translate("Songs: {count}", { count: event_count }));
  const description = createElement("span", {}, joinParts(`#${change}`, kind, subject), createElement("small", {}, details));
  if (undone_by) return createRow(description, createElement("small", {}, translate("Undone by #{change}", { change: `${undone_by}` })));
  // After an undo the rows shift, so the second click of a double click would hit another change.
  const button = createButton(translate("Undo"), (event) => event.detail <= 1 && undoChange(change, button));
  return createRow(description, kind === "migration" ? null : button);
}

async function loadChanges() {
  const rows = (await callApi(`history?limit=${MAX_CHANGES}`)).map(createChangeRow);
  getElement("changes").replaceChildren(...(rows.length ? rows : [createRow(translate("None."))]));
}

loadChanges().catch(showError);
