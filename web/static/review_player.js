// Plays a 20 s excerpt from any position of the current song.

import { sendRequest } from "./api.js";
import { getElement } from "./dom.js";
import { translate } from "./i18n.js";

const [player, slider] = [getElement("player"), getElement("position")];
let songId, abortController;

/** Loads the default excerpt of `song`, which may be undefined. Playback continues. */
export function loadSong(song) {
  songId = song?.has_audio ? song.id : undefined;
  slider.value = slider.defaultValue;
  getElement("playback").hidden = !songId;
  loadExcerpt(isPlaying());
}

export function togglePlayback() {
  if (!player.src) player.autoplay = !player.autoplay;
  else if (player.paused) player.play().catch(() => {});
  else player.pause();
}

/** Moves the excerpt by `percent` of the track, and plays it. */
export function movePosition(percent) {
  slider.valueAsNumber += percent;
  loadExcerpt(true);
}

const isPlaying = () => (player.src ? !player.paused : player.autoplay);

async function loadExcerpt(autoplay) {
  abortController?.abort();
  const { signal } = (abortController = new AbortController());
  URL.revokeObjectURL(player.src);
  player.removeAttribute("src");
  player.load();
  player.autoplay = autoplay;
  getElement("position-text").textContent = `${slider.value}%`;
  getElement("player-error").textContent = "";
  if (!songId) return;
  try {
    const query = new URLSearchParams({ id: songId, start: slider.value / 100 });
    player.src = URL.createObjectURL(await (await sendRequest(`/api/excerpt?${query}`, { signal })).blob());
  } catch (error) {
    if (!signal.aborted) getElement("player-error").textContent = translate("No excerpt: {error}", { error: error.message });
  }
}

slider.onchange = () => loadExcerpt(true);
// While they have the focus, the native controls consume key events, and with them the shortcuts.
for (const type of ["focus", "play", "pause", "seeked", "volumechange"]) player.addEventListener(type, () => player.blur());
