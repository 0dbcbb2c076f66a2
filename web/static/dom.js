// DOM utilities. All text is inserted as text nodes, so user data is never parsed as HTML.

export const getElement = (id) => document.getElementById(id);

/** Creates a `tag` element with `properties`. Null and undefined `children` are skipped. */
export function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => child !== null && child !== undefined));
  return element;
}

/** Creates a bar chart row: `label`, a bar whose width is `fraction`, and `valueText`. */
export function createBar(label, fraction, valueText, tag = "div") {
  const bar = createElement("i");
  bar.style.width = `${100 * fraction}%`;
  const cells = [createElement("span", { title: label }, label), bar, createElement("span", {}, valueText)];
  return createElement(tag, {}, ...cells);
}

/** Returns the entries of `valuesByKey`, which may be null, in descending order of value. */
export function sortEntries(valuesByKey) {
  return Object.entries(valuesByKey ?? {}).sort((a, b) => b[1] - a[1]);
}

/** Creates a button that calls `onClick`. */
export function createButton(text, onClick) {
  return createElement("button", { type: "button", onclick: onClick }, text);
}

/** Creates a list item. Null and undefined `cells` are skipped. */
export const createRow = (...cells) => createElement("li", {}, ...cells);

/** Joins the truthy `parts` into one line. */
export const joinParts = (...parts) => parts.filter(Boolean).join(" · ");
