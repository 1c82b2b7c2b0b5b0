// What the studio makes of a clip on request: a few seconds that play.

import { askAbout } from "../api.js";
import { $ } from "../dom.js";
import { editOf } from "../edits.js";
import { complain } from "../notices.js";
import { on, state, update } from "../state.js";
import { kept, pause, showPosition } from "./timeline.js";

const SHORTEST_PREVIEW = 0.5;
const video = $("video");
let underWay = null;
let begins = 0;

async function play(signal) {
  const { current, seconds } = state;
  const { start, end } = kept();
  begins = seconds < start || seconds > end - SHORTEST_PREVIEW ? start : seconds;
  try {
    const request = { edit: editOf(current), seconds: begins, lut_at: state.lutAt };
    const response = await askAbout(current, "preview", request, signal);
    video.src = URL.createObjectURL(await response.blob());
    // Some browsers allow sound only straight after a click.
    video.muted = false;
    await video.play().catch((error) => {
      if (error.name !== "NotAllowedError") throw error;
      return Object.assign(video, { muted: true }).play();
    });
    video.hidden = signal.aborted;
  } catch (error) {
    complain(error);
    if (!signal.aborted) update({ playing: false });
  }
  if (!signal.aborted) $("preparing").hidden = true;
}

on("playing", () => {
  underWay?.abort();
  video.pause();
  video.hidden = true;
  URL.revokeObjectURL(video.src);
  $("preparing").hidden = !state.playing;
  if (state.playing) play((underWay = new AbortController()).signal);
});
on("draft edits view steady lutAt", () => state.playing && pause());
video.addEventListener(
  "timeupdate",
  () => state.playing && showPosition(begins + video.currentTime),
);
