// A clip's position and trim.

import { askAbout } from "../api.js";
import { $, clamp, element } from "../dom.js";
import { commit, editOf, lookOf } from "../edits.js";
import { tie } from "../holding.js";
import { on, state, update } from "../state.js";
import { clock } from "../words.js";

const SHORTEST = 0.1;
const FRAMES = 10;
let framesFor = null;

const rounded = (seconds) => Math.round(100 * seconds) / 100;
const lastMoment = () => Math.floor(100 * state.facts.duration) / 100;

export function kept() {
  const { start, end } = editOf(state.current);
  return { start: start ?? 0, end: end ?? lastMoment() };
}

export function seek(seconds) {
  update({ seconds: rounded(clamp(seconds, 0, lastMoment())), playing: false });
}

// A trim at the clip's own start or end is no trim.
function trimmed(side, seconds, { start, end } = kept()) {
  if (side === "start") return { start: rounded(clamp(seconds, 0, end - SHORTEST)) || null };
  const at = rounded(Math.max(seconds, start + SHORTEST));
  return { end: at < lastMoment() ? at : null };
}

// While a clip plays, this runs ahead of `state.seconds`, which is the still frame's.
export const position = () => $("playhead").valueAsNumber;
export const pause = () => seek(position());

export function trimHere(side) {
  pause();
  const { seconds, current } = state;
  const { start, end } = kept();
  // The moment that was asked for counts, and an end on its wrong side gives way.
  const isCrossed = side === "start" ? seconds > end - SHORTEST : seconds < start + SHORTEST;
  const whole = isCrossed ? { start: 0, end: lastMoment() } : undefined;
  commit([current], { ...(whole && { start: null, end: null }), ...trimmed(side, seconds, whole) });
}

export function showPosition(seconds) {
  $("playhead").value = seconds;
  $("clock").textContent = $("playhead").ariaValueText = clock(seconds);
}

async function showFrames(file, duration) {
  const images = Array.from({ length: FRAMES }, () => element("img", { alt: "", hidden: true }));
  $("frames").replaceChildren(...images);
  for (const [index, image] of images.entries()) {
    const request = { ...lookOf(file), seconds: ((index + 0.5) / FRAMES) * duration };
    const response = await askAbout(file, "thumbnail", request).catch(() => null);
    if (file !== framesFor || !response) return;
    image.addEventListener("load", () => URL.revokeObjectURL(image.src));
    Object.assign(image, { src: URL.createObjectURL(await response.blob()), hidden: false });
  }
}

function refresh() {
  const { current, facts, seconds } = state;
  $("timeline").hidden = !current?.is_clip;
  $("track").inert = !facts;
  if (framesFor !== current) {
    framesFor = null;
    $("frames").replaceChildren();
  }
  if (!current?.is_clip || !facts) return;
  for (const input of $("track").querySelectorAll("input")) input.max = lastMoment();
  const ends = kept();
  for (const [side, at] of Object.entries(ends)) {
    Object.assign($(side), { value: at, ariaValueText: clock(at) });
    $("track").style.setProperty(`--${side}`, at / lastMoment());
  }
  $("kept").firstElementChild.textContent = clock(ends.end - ends.start);
  if (!state.playing) showPosition(seconds);
  if (!framesFor) showFrames((framesFor = current), facts.duration);
}

$("playhead").addEventListener("input", pause);
for (const side of ["start", "end"]) {
  tie($(side), () => trimmed(side, $(side).valueAsNumber));
  $(side).addEventListener("input", () => seek(kept()[side]));
}
on("current facts seconds draft edits playing", refresh);
