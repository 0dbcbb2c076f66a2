// The overview's lists of what blocks tagging, and of failures, each with its remedy.

import { callApi } from "./api.js";
import { createButton, createElement, createRow, getElement, sortEntries } from "./dom.js";
import { formatNumber, translate } from "./i18n.js";
import { showError, showNotice } from "./notices.js";

const QUEUE_TIMEOUT_MS = 600_000;
const PROBLEM_MESSAGES = {
  redis_down: translate("Redis is down. Start it, or tag without it with `genretag run`."),
  no_worker: translate("No worker is running. Start `genretag worker`, or use `genretag run`."),
  no_scheduler: translate("No scheduler is running. Start `genretag scheduler` to queue new and lost songs."),
  stuck: translate("Some songs are stuck: their messages were lost, or their worker stopped."),
  not_queued: translate("Some songs are not queued yet."),
};
const PROBLEMS_FIXED_BY_ENQUEUE = ["stuck", "not_queued"];
let renderedJson;

function createQueueButton(text, path, body) {
  const showResponse = ({ queued, note }) => showNotice(`${translate("Newly queued: {count}.", { count: queued })} ${note ?? ""}`);
  return createButton(text, () => callApi(path, "POST", body, QUEUE_TIMEOUT_MS).then(showResponse, showError));
}

function createProblemRow(problem) {
  const button = PROBLEMS_FIXED_BY_ENQUEUE.includes(problem) ? createQueueButton(translate("Queue them"), "enqueue", {}) : null;
  return createRow(createElement("span", {}, PROBLEM_MESSAGES[problem]), button);
}

function createFailureRow([reason, count]) {
  const link = createElement("a", { href: `/review?${new URLSearchParams({ queue: "failed", reason })}` }, reason);
  return createRow(link, createElement("b", {}, formatNumber(count)), createQueueButton(translate("Retry"), "retry", { reason }));
}

/** Renders the problems of `status`, as warnings if `hasBacklog`, and its failures. */
export function renderProblems({ problems, failures, deferrals, sources, registry_problem: registryError }, hasBacklog) {
  Object.assign(getElement("problems"), { hidden: !problems.length, className: `wide ${hasBacklog ? "warning" : "muted"}` });
  const json = JSON.stringify([problems, failures, deferrals, sources, registryError]);
  if (json === renderedJson) return; // re-rendering would take the focus from a button
  renderedJson = json;
  getElement("problem-list").replaceChildren(...problems.map(createProblemRow));
  const messages = [
    ...sortEntries(deferrals).map(([reason, count]) => `${formatNumber(count)} ${translate("deferred")}: ${reason}`),
    ...Object.entries(sources).map(([name, error]) => error && translate("Source {name}: {error}", { name, error })),
    registryError,
  ];
  const rows = [...sortEntries(failures).map(createFailureRow), ...messages.filter(Boolean).map((text) => createRow(text))];
  getElement("failures").replaceChildren(...(rows.length ? rows : [createRow(translate("None."))]));
}
