// Fetches what the stage needs. One request is under way at a time, and always for the newest wish.

import { askAbout } from "../api.js";
import { $ } from "../dom.js";
import { framingOf, lookOf } from "../edits.js";
import { covered, placement, room } from "./geometry.js";
import { announce, on, state, update } from "../state.js";
import { pauseThumbnails } from "../grid/thumbnails.js";
import { sentence } from "../words.js";

const IDLE_MS = 300;
const SLOW_MS = 500; // most pictures come too soon to need a spinner

// By name: after, before, and at 100% afterPart and beforePart. Each is { bitmap, request }.
export const layers = new Map();
let owner = null; // the file that they show
let failed = null; // the request that failed, which is not asked again at once
let underWay = null;
let idle, slow, readLast;

const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);
const framingIn = (request) => request && framingOf(request.edit ?? request.framed_like);

// In the order in which they are needed.
function wishes() {
  const { current, seconds, clipping, specks, compare, zoomed, facts } = state;
  const sides = { after: { seconds, ...lookOf(current), clipping, specks, lut_at: state.lutAt } };
  if (state.cropping) sides.after.edit.crop = null; // the tool lays its frame over the whole
  const framing = framingIn(sides.after);
  if (compare && !state.cropping)
    sides.before = { seconds, rewrites: current.rewrites, framed_like: framing };
  const whole = Object.entries(sides).map(([name, side]) => [name, { ...side, room: room() }]);
  if (!zoomed || !facts || !same(framingIn(layers.get("after")?.request), framing)) return whole;
  const [all, seen] = [placement(), covered()];
  const part = [seen.x - all.x, seen.y - all.y, seen.w, seen.h];
  // Despeckling is slow, so it is not done anew for each move of another slider.
  const { draft, edit } = current;
  if (draft?.despeckle && draft.despeckle === edit?.despeckle)
    sides.after = { ...sides.after, is_held: true };
  const parts = Object.entries(sides).map(([name, side]) => [`${name}Part`, { ...side, part }]);
  return [...parts, ...whole];
}

function nextWish() {
  if (state.view !== "picture" || !state.current || state.current.problem) return undefined;
  const all = wishes();
  if (same(all[0], failed)) return undefined;
  return all.find(([name, request]) => !same(layers.get(name)?.request, request));
}

async function fetchLayer(file, name, request, signal) {
  const response = await askAbout(file, "picture", request, signal);
  const bitmap = await createImageBitmap(await response.blob());
  if (file !== owner) return;
  for (const [key, layer] of layers) {
    if (key !== name && same(framingIn(layer.request), framingIn(request))) continue;
    layer.bitmap.close();
    layers.delete(key);
  }
  layers.set(name, { bitmap, request });
  showTrouble(null);
  if (name === "after") update({ facts: JSON.parse(response.headers.get("Picture-Facts")) });
  announce("layers");
}

async function catchUp() {
  // A method may be slow, and nobody should wait for one that they have left again.
  if (underWay && underWay.method !== owner?.edit?.method) underWay.abort();
  if (underWay) return;
  for (let wish; (wish = nextWish());) {
    const file = owner;
    const first = wishes()[0];
    setBusy(Object.assign(new AbortController(), { method: file.edit?.method }));
    try {
      await fetchLayer(file, ...wish, underWay.signal);
    } catch (error) {
      if (file !== owner || error.name === "AbortError") continue;
      failed = first;
      showTrouble(error.message);
    }
  }
  setBusy(null);
  clearTimeout(idle);
  idle = setTimeout(readAhead, IDLE_MS);
}

// The studio keeps what it has read, so the next photo then comes at once.
function readAhead() {
  const next = state.shown[state.shown.indexOf(owner) + 1];
  if (underWay || state.view !== "picture" || !next || next.is_clip || next === readLast) return;
  readLast = next;
  askAbout(next, "picture", { seconds: 0, ...lookOf(next), room: room() })
    .then((response) => response.blob())
    .catch(() => {}); // its own turn tells what is wrong
}

function setBusy(controller) {
  underWay = controller;
  $("stage").ariaBusy = Boolean(controller);
  pauseThumbnails(Boolean(controller));
  clearTimeout(slow);
  if (controller) slow = setTimeout(() => ($("working").hidden = false), SLOW_MS);
  else $("working").hidden = true;
}

function showTrouble(failure) {
  const cause = owner?.problem ?? failure;
  $("trouble").hidden = !cause;
  $("trouble").querySelector("p").textContent = sentence(cause ?? "");
}

on("current", () => {
  owner = state.current;
  failed = null;
  underWay?.abort();
  for (const { bitmap } of layers.values()) bitmap.close();
  layers.clear();
  showTrouble(null);
  update({
    facts: null,
    seconds: owner?.edit?.start ?? 0,
    picking: false,
    playing: false,
    lutAt: null,
  });
  announce("layers");
});
on("records", () => {
  if (!owner?.problem) return;
  layers.clear(); // so that it is fetched anew when it is back
  failed = null;
  showTrouble(null);
});
on("retry", () => (failed = null));
on("current view seconds draft edits compare clipping specks zoomed cropping geometry", catchUp);
on("records steady lutAt retry", () => nextWish() && catchUp());
