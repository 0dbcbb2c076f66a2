// The review page: connects the search, the list, the current song, and its saves and undos.

import { callApi } from "./api.js";
import { requireAuthor } from "./author.js";
import { getElement, joinParts } from "./dom.js";
import { formatProvenance, translate } from "./i18n.js";
import { dismissError, showError, showNotice } from "./notices.js";
import { checkSongs, getCheckedSongs, loadDetails } from "./review_details.js";
import { addKnownGenres, getSelectedGenres, loadKnownGenres, resetSelection, selectOption } from "./review_genres.js";
import { bindShortcuts } from "./review_keys.js";
import { SongList } from "./review_list.js";
import { loadSong, movePosition, togglePlayback } from "./review_player.js";
import { SaveQueue } from "./review_saves.js";
import { getQuery, initializeSearch, loadCounts, writeAddress } from "./review_search.js";

const PREFETCH_COUNT = 5;
const SEEK_PERCENT = 10;

let list, currentSong;
let isUndoing = false;
const undoStack = [];
const saveQueue = new SaveQueue(handleSaveUpdate);

// A failure of these requests loses nothing, and the next save or selection repeats them.
const ignoreError = () => {};
const fetchSong = async (id) => (await callApi(`review/song?${new URLSearchParams({ id })}`)).song;

async function startSearch(firstSongId) {
  list?.close();
  const newList = (list = new SongList(getQuery(), {
    onLoad: () => currentSong || selectSong(0),
    onClick: openSong,
    findEdit: (id) => saveQueue.findEdit(id),
  }));
  showSong(undefined);
  if (firstSongId) await fetchSong(firstSongId).then((song) => newList.appendSongs([song]), showError);
  newList.loadSongs(PREFETCH_COUNT).catch(showError);
}

function selectSong(index) {
  if (!list.songs[index]) return;
  showSong(list.songs[index]);
  list.loadSongs(index + PREFETCH_COUNT).catch(showError);
}

// On a narrow screen, the song is above the list.
function openSong(index) {
  selectSong(index);
  if (getElement("title").getBoundingClientRect().top < 0) getElement("song").scrollIntoView();
}

function moveSelection(offset) {
  const index = list.songs.indexOf(currentSong) + offset;
  if (index === list.songs.length && list.isComplete) showNotice(translate("End of the list."));
  selectSong(index);
}

function showSong(song) {
  currentSong = song;
  getElement("song").hidden = !song;
  writeAddress(song?.id);
  loadSong(song);
  checkSongs(() => false);
  if (!song) return;
  list.highlightSong(song);
  getElement("title").textContent = song.title ?? song.id;
  getElement("details").textContent = joinParts(song.artist, song.album, song.language, formatProvenance(song), song.reason);
  getElement("song-id").textContent = joinParts(`id ${song.id}`, song.status === "failed" && song.audio);
  getElement("lyrics").textContent = song.lyrics;
  resetSelection(song, saveQueue.findEdit(song.id)?.genres ?? song.genres);
  loadDetails(song.id).catch(ignoreError);
}

// Queues `genres` as the correction of the current song and `otherSongs`. Returns whether it did.
function submitEdit(genres, otherSongs = []) {
  const author = requireAuthor();
  if (!author) return false;
  const songs = [currentSong, ...otherSongs].map(({ id, label_revision }) => ({ id, label_revision }));
  const edit = { songs, genres, author, title: currentSong.title ?? currentSong.id };
  undoStack.push(edit);
  saveQueue.addEdit(edit);
  return true;
}

function saveSelection() {
  const [genres, otherSongs] = [getSelectedGenres(), getCheckedSongs()];
  if (!currentSong || !genres.length || !submitEdit(genres, otherSongs)) return;
  resetSelection(currentSong, genres);
  checkSongs(() => false);
  const savedIds = new Set(otherSongs.map(({ id }) => id));
  let offset = 1;
  while (savedIds.has(list.songs[list.songs.indexOf(currentSong) + offset]?.id)) offset++;
  moveSelection(offset);
  list.loadSongs(list.songs.indexOf(currentSong) + offset + PREFETCH_COUNT).catch(showError);
}

function handleSaveUpdate(results, savedEdit) {
  list.updateSongs(results);
  getElement("undo").disabled = !undoStack.length;
  if (results && currentSong) loadDetails(currentSong.id).catch(ignoreError);
  if (!savedEdit) return;
  const [{ id }] = savedEdit.songs;
  const count = savedEdit.changedIds.filter((changedId) => changedId !== id).length;
  if (savedEdit.siblingsPending) showNotice(translate("Saved. The artist's other songs are being updated."));
  else if (count) showNotice(translate("Saved. Other songs changed: {count}.", { count }));
  if (!savedEdit.genres.length && currentSong?.id === id) resetSelection(currentSong, currentSong.genres);
  addKnownGenres(results[0].labels);
  loadCounts().catch(ignoreError);
}

// Reverts the change of the last edit, so later changes by others stay. After a failure, the edit
// stays on the stack.
async function undoLastEdit() {
  const edit = undoStack.at(-1);
  const author = edit && !isUndoing && requireAuthor();
  if (!author) return;
  isUndoing = true;
  try {
    await saveQueue.sendEdits();
    // Without a response, the server may have stored the edit.
    if (saveQueue.hasEdit(edit) && !edit.isRejected) throw new Error(translate("The server is not responding."));
    if (edit.change) await callApi(`history/${edit.change}/undo`, "POST", { author });
    undoStack.splice(undoStack.indexOf(edit), 1);
    saveQueue.discardEdit(edit);
    dismissError();
    await reloadSongs(edit).catch(showError);
  } catch (error) {
    showError(translate("Not undone: {error}", { error: error.message }));
  } finally {
    isUndoing = false;
  }
}

async function reloadSongs({ songs }) {
  const ids = new Set(songs.map(({ id }) => id));
  list.updateSongs(await Promise.all(list.songs.filter(({ id }) => ids.has(id)).map(({ id }) => fetchSong(id))));
  selectSong(list.songs.findIndex(({ id }) => id === songs[0].id));
  showNotice(translate("Undone."));
  await loadCounts();
}

bindShortcuts(
  {
    Enter: saveSelection,
    NumpadEnter: saveSelection,
    Space: togglePlayback,
    KeyJ: () => moveSelection(1),
    KeyK: () => moveSelection(-1),
    ArrowDown: () => moveSelection(1),
    ArrowUp: () => moveSelection(-1),
    ArrowRight: () => movePosition(SEEK_PERCENT),
    ArrowLeft: () => movePosition(-SEEK_PERCENT),
    KeyU: undoLastEdit,
    KeyG: () => getElement("custom-genre").focus(),
    Slash: () => getElement("search").q.focus(),
  },
  (digit, hasShift) => selectOption(digit - 1, hasShift),
);

// The second click of a double click would apply to the next song or the next unsaved edit.
function ignoreRepeatedClick(event) {
  if (event.detail <= 1 || !event.target.closest("#song button, #unsaved button")) return;
  event.preventDefault();
  event.stopPropagation();
}
addEventListener("click", ignoreRepeatedClick, true);

getElement("label-form").onsubmit = (event) => {
  event.preventDefault();
  document.activeElement.blur();
  saveSelection();
};
getElement("undo").onclick = undoLastEdit;
getElement("withdraw").onclick = () => submitEdit([]);
getElement("load-more").onclick = () => list.loadSongs(list.songs.length + 1).catch(showError);

startSearch(initializeSearch(() => startSearch()));
Promise.all([loadCounts(), loadKnownGenres()]).catch(showError);
