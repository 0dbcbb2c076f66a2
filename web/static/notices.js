// Notices, which expire, and errors, which stay until they are dismissed.

import { createButton, createElement, getElement } from "./dom.js";
import { translate } from "./i18n.js";

const NOTICE_DURATION_MS = 6000;
let noticeTimer;

export function showNotice(text) {
  getElement("notice").textContent = text;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => getElement("notice").replaceChildren(), NOTICE_DURATION_MS);
}

/** Shows `error`, a string or an Error. */
export function showError(error) {
  const text = createElement("span", {}, error.message ?? error);
  getElement("error").replaceChildren(text, createButton(translate("Dismiss"), dismissError));
}

export function dismissError() {
  getElement("error").replaceChildren();
}
