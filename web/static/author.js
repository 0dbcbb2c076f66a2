// The editor's name, which the browser remembers and every change records.

import { getElement } from "./dom.js";
import { translate } from "./i18n.js";
import { showNotice } from "./notices.js";

const input = getElement("author");
input.value = localStorage.author ?? "";
input.oninput = () => (localStorage.author = input.value);

/** Returns the name. If it is empty, asks for it. */
export function requireAuthor() {
  const name = input.value.replace(/\s+/g, " ").trim();
  if (!name) {
    input.focus();
    showNotice(translate("Enter your name first. It is recorded with each change."));
  }
  return name;
}
