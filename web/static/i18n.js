// Messages, numbers and times in the page's language. The server embeds the translations.

import { getElement } from "./dom.js";

const language = document.documentElement.lang;
const messages = JSON.parse(getElement("messages").textContent);

export const formatNumber = (value) => value.toLocaleString(language);

/** Formats Unix `seconds` in the browser's time zone. */
export function formatTimestamp(seconds) {
  return new Date(1000 * seconds).toLocaleString(language, { dateStyle: "medium", timeStyle: "short" });
}

/** Translates the English `message`, and replaces each `{name}` in it with `values[name]`. */
export function translate(message, values = {}) {
  const formatValue = (value) => (typeof value === "number" ? formatNumber(value) : value);
  const template = Object.hasOwn(messages, message) ? messages[message] : message;
  return template.replace(/\{(\w+)\}/g, (_, name) => formatValue(values[name]));
}

/** Describes the model version and the inputs of `result`, if it was scored. */
export function formatProvenance({ model, used }) {
  return used.length ? `${model} (${used.map((input) => translate(input)).join(", ")})` : "";
}

/** Returns the genres of `result`, or else its status. */
export function formatGenres({ genres, status }) {
  return genres.join(", ") || (status === "tagged" ? translate("no genre") : translate(status));
}
