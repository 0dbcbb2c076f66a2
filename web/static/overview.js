// The overview page: polls the status and the counts, and renders them.

import { callApi } from "./api.js";
import { createBar, createElement, createRow, getElement, sortEntries } from "./dom.js";
import { formatNumber, formatTimestamp, translate } from "./i18n.js";
import { renderProblems } from "./overview_problems.js";

const MAX_GENRES = 15;
const CHART_SECONDS = 15 * 60;

function formatDuration(seconds) {
  const units = [[86400, "day"], [3600, "hour"], [60, "minute"]];
  const [unitSeconds, unit] = units.find(([unitSeconds]) => seconds >= 2 * unitSeconds) ?? [1, "second"];
  return Math.round(seconds / unitSeconds).toLocaleString(document.documentElement.lang, { style: "unit", unit });
}

function formatCounts(countsByName) {
  const nonZero = Object.entries(countsByName).filter(([, count]) => count);
  return nonZero.map(([name, count]) => `${formatNumber(count)} ${translate(name)}`).join(", ");
}

function renderThroughput(rates, endedAt) {
  const peakRate = Math.max(...rates);
  const xStep = 900 / (rates.length - 1);
  const points = rates.map((rate, index) => `${index * xStep},${119 - (115 * rate) / (peakRate || 1)}`);
  getElement("chart").firstChild.setAttribute("d", `M-9,129L${points.join("L")}L909,129`);
  getElement("peak").textContent = translate("peak {rate} songs per second", { rate: peakRate });
  getElement("chart-start").textContent = formatTimestamp(endedAt - CHART_SECONDS);
  getElement("chart-end").textContent = formatTimestamp(endedAt);
}

function renderStatus(status) {
  const { tagged, undecided, failed, stale, backlog, model, seconds_left: secondsLeft } = status;
  const { cancelled, ...pendingJobs } = backlog.jobs;
  const pendingCount = Object.values(pendingJobs).reduce((sum, count) => sum + count);
  const timeLeft = secondsLeft === null ? translate("Idle") : formatDuration(secondsLeft);
  getElement("songs").textContent = formatNumber(status.songs);
  getElement("outcomes").textContent = formatCounts({ tagged, undecided, failed, stale, cancelled });
  getElement("rate").textContent = formatNumber(status.songs_per_second);
  getElement("backlog").textContent = formatNumber(pendingCount);
  getElement("job-states").textContent = formatCounts(pendingJobs);
  getElement("time-left").textContent = pendingCount ? timeLeft : translate("Done");
  getElement("model").textContent = model ? translate("{model} is in production", { model }) : translate("No model is in production");

  const rows = status.workers.map(({ name, model, device }) =>
    createRow(createElement("span", {}, name), createElement("small", {}, device), createElement("b", {}, model)),
  );
  getElement("workers").replaceChildren(...(rows.length ? rows : [createRow(translate("None."))]));
  renderThroughput(status.throughput, status.throughput_ended_at);
  renderProblems(status, pendingCount > 0);
}

function renderGenreCounts(countsByGenre) {
  const genres = sortEntries(countsByGenre);
  const bars = genres.slice(0, MAX_GENRES).map(([genre, count]) => createBar(genre, count / genres[0][1], formatNumber(count)));
  getElement("genre-counts").replaceChildren(...bars);
  const count = genres.length - bars.length;
  const note = count ? translate("Genres not shown: {count}", { count }) : "";
  getElement("genre-note").textContent = genres.length ? note : translate("None.");
}

function renderLabelCounts({ lists, labelled_since_training: count }) {
  getElement("labelled").textContent = translate("Labelled songs: {count}", { count: lists.labelled });
  getElement("new-labels").textContent = count === null ? "" : translate("Labels newer than the model: {count}", { count });
}

function renderAccuracy(accuracy) {
  const formatShare = (share) => share?.toLocaleString(document.documentElement.lang, { style: "percent" }) ?? "–";
  getElement("accuracy").textContent = accuracy
    ? translate("{precision} of tags are right, and {coverage} of songs get a right tag.", {
        precision: formatShare(accuracy.precision),
        coverage: formatShare(accuracy.coverage),
      })
    : translate("Not measured yet. Label the songs of the Audit queue.");
  getElement("accuracy-note").textContent = accuracy
    ? translate("Labelled songs that were measured, as if they were new to {model}: {count}", { model: accuracy.model, count: accuracy.songs })
    : "";
}

const errorsByPath = new Map();
const updateTimesByPath = new Map();

function renderOutdatedWarning() {
  const [path, error] = errorsByPath.entries().next().value ?? [];
  const updatedAt = updateTimesByPath.get(path);
  const age = updatedAt ? translate("These figures are from {time}.", { time: formatTimestamp(updatedAt) }) : "";
  Object.assign(getElement("outdated"), { hidden: !error, textContent: `${error?.message ?? ""} ${age}` });
}

async function pollApi(path, render, intervalSeconds) {
  try {
    if (document.hidden) return;
    render(await callApi(path));
    updateTimesByPath.set(path, Date.now() / 1000);
    errorsByPath.delete(path);
  } catch (error) {
    errorsByPath.set(path, error);
  } finally {
    renderOutdatedWarning();
    setTimeout(pollApi, 1000 * intervalSeconds, path, render, intervalSeconds);
  }
}

pollApi("status", renderStatus, 2);
pollApi("genres", renderGenreCounts, 5);
pollApi("accuracy", renderAccuracy, 5);
pollApi("review/counts", renderLabelCounts, 5);
