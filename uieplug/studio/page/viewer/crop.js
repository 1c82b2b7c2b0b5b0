// The crop tool: a frame with handles over the straightened picture, and the bar below it.

import * as boxes from "./crop-box.js";
import { $, clamp, element } from "../dom.js";
import { commit, defaultOf, draft, dropDraft, editOf, framingOf } from "../edits.js";
import { placement } from "./geometry.js";
import { tie, tieReset } from "../holding.js";
import { toast } from "../notices.js";
import { layers } from "./pictures.js";
import { position } from "./stage.js";
import { on, state, update } from "../state.js";
import { counted } from "../words.js";

const STILL = 4; // on the screen: a press that strays less changes nothing
const LONG_STEPS = 40; // across the picture, with Shift
const INSIDE = { x: 0, y: 0 };
const HANDLES = {
  "Top left corner": { x: -1, y: -1 },
  "Top edge": { x: 0, y: -1 },
  "Top right corner": { x: 1, y: -1 },
  "Right edge": { x: 1, y: 0 },
  "Bottom right corner": { x: 1, y: 1 },
  "Bottom edge": { x: 0, y: 1 },
  "Bottom left corner": { x: -1, y: 1 },
  "Left edge": { x: -1, y: 0 },
};
const [overlay, frame, aspect, slider] = ["cropper", "crop-frame", "aspect", "straighten"].map($);
let drag = null;

const boundsAt = (degrees) =>
  boxes.boundsOf(state.facts.whole, degrees, state.current.is_clip ? 2 : 1);

function framed({ crop, straighten } = editOf(state.current)) {
  const bounds = boundsAt(straighten);
  return { bounds, box: boxes.boxOf(crop, bounds) };
}

// Width to height, lying or standing as the box does. 0 is any.
function ratioOf(name, box) {
  const [one, other] = name === "original" ? state.facts.whole : name.split(":").map(Number);
  const wide = Math.max(one / other, other / one);
  return name === "free" ? 0 : box.w >= box.h ? wide : 1 / wide;
}

function reshape(ratio) {
  const { box, bounds } = framed();
  commit([state.current], { crop: boxes.cropOf(boxes.shaped(box, ratio, bounds), bounds) });
}

function chooseAspect() {
  if (aspect.value !== "free") reshape(ratioOf(aspect.value, framed().box));
}

export function nextAspect(by) {
  aspect.selectedIndex = (aspect.selectedIndex + by + aspect.length) % aspect.length;
  chooseAspect();
}

export function turnCrop() {
  const { box } = framed();
  reshape(1 / (ratioOf(aspect.value, box) || box.w / box.h));
}

export function clearCrop() {
  aspect.value = "free";
  commit([state.current], { crop: null, straighten: 0 });
}

export function cropSelection() {
  commit([...state.selection], framingOf(editOf(state.current)));
  toast(`Cropped ${counted(state.selection.size, "file")} alike`);
}

// Moves the handle that has the focus, or else the frame.
export function nudgeCrop(right, down, isLong) {
  if (!state.facts) return;
  const { box, bounds } = framed();
  const [handle, ratio] = [handleOf(document.activeElement), ratioOf(aspect.value, box)];
  const step = isLong ? Math.max(bounds.w, bounds.h) / LONG_STEPS : bounds.unit;
  let by = { x: right * step, y: down * step };
  if (ratio && handle.x && handle.y) {
    const longer = handle.x * by.x + handle.y * by.y;
    by = {
      x: handle.x * longer * Math.max(1, ratio),
      y: handle.y * longer * Math.max(1, 1 / ratio),
    };
  }
  const crop = boxes.cropOf(boxes.dragged(box, handle, by, ratio, bounds), bounds);
  commit([state.current], { crop }, "keys on the crop");
}

// From the saved crop, so that a long drag of the slider adds up no rounding.
function straightened(straighten) {
  const saved = state.current.edit;
  if (!saved?.crop) return { straighten };
  const [{ box, bounds }, next] = [framed(saved), boundsAt(straighten)];
  return { straighten, crop: boxes.cropOf(boxes.carried(box, bounds, next), next) };
}

const handleOf = (node) => (node.parentElement === frame && HANDLES[node.ariaLabel]) || INSIDE;

function pointOf({ clientX, clientY }, bounds) {
  const [{ left, top }, { x, y, w, h }] = [overlay.getBoundingClientRect(), placement()];
  return {
    x: (((clientX - left) * devicePixelRatio - x) * bounds.w) / w,
    y: (((clientY - top) * devicePixelRatio - y) * bounds.h) / h,
  };
}

overlay.addEventListener("pointerdown", (event) => {
  event.stopPropagation(); // the stage would zoom
  if (event.button || !event.isPrimary || frame.hidden) return;
  const { box, bounds } = framed();
  const [from, handle] = [pointOf(event, bounds), handleOf(event.target)];
  drag = { start: event, from, box, bounds, handle, ratio: ratioOf(aspect.value, box) };
  // Beside the frame, or where there is no crop to move, a drag draws a new one.
  if (handle === INSIDE && (event.target !== frame || !editOf(state.current).crop)) {
    drag.from = { x: clamp(from.x, 0, bounds.w), y: clamp(from.y, 0, bounds.h) };
    Object.assign(drag, { box: { ...drag.from, w: 0, h: 0 }, handle: null });
  }
  overlay.setPointerCapture(event.pointerId);
});

overlay.addEventListener("pointermove", (event) => {
  if (event.pointerId !== drag?.start.pointerId) return;
  const { start, from, box, bounds, ratio } = drag;
  drag.hasMoved ||= Math.hypot(event.x - start.x, event.y - start.y) >= STILL;
  if (!drag.hasMoved) return;
  const to = pointOf(event, bounds);
  const by = { x: to.x - from.x, y: to.y - from.y };
  const handle = drag.handle ?? { x: Math.sign(by.x) || 1, y: Math.sign(by.y) || 1 };
  const crop = boxes.cropOf(boxes.dragged(box, handle, by, ratio, bounds), bounds);
  draft(state.current, { crop });
});

overlay.addEventListener("pointerup", (event) => {
  if (event.pointerId !== drag?.start.pointerId) return;
  if (drag.hasMoved) commit([state.current], framingOf(editOf(state.current)));
  drag = null;
});

overlay.addEventListener("pointercancel", () => {
  if (drag) dropDraft(state.current);
  drag = null;
});

for (const [ariaLabel, { x, y }] of Object.entries(HANDLES)) {
  const handle = element("i", { ariaLabel, role: "button", tabIndex: 0 });
  Object.assign(handle.dataset, { x, y });
  frame.append(handle);
}

tie(slider, () => straightened(slider.valueAsNumber));
tieReset(slider, () => straightened(defaultOf("straighten")));
aspect.addEventListener("change", chooseAspect);

// The menu shows an aspect only while the crop has it.
function matchAspect(isFresh) {
  const { box, bounds } = framed();
  const fits = (name) => name === "free" || boxes.hasRatio(box, ratioOf(name, box), bounds);
  if (!isFresh && (drag || fits(aspect.value))) return;
  const names = editOf(state.current).crop ? [...aspect.options].map(({ value }) => value) : [];
  aspect.value = names.slice(1).find(fits) ?? "free";
}

function refresh() {
  const { cropping, current, facts } = state;
  overlay.hidden = $("crop-bar").hidden = !cropping;
  const wasHidden = frame.hidden;
  // Until the whole picture has come, the stage still shows the crop.
  frame.hidden = !cropping || !facts || layers.get("after")?.request.edit.crop !== null;
  $("crop-bar").inert = frame.hidden;
  if (frame.hidden) return;
  const { box, bounds } = framed();
  const { straighten } = editOf(current);
  const { x, y, w, h } = placement();
  const [across, down] = [w / bounds.w, h / bounds.h];
  position(frame, {
    x: x + box.x * across,
    y: y + box.y * down,
    w: box.w * across,
    h: box.h * down,
  });
  $("crop-text").textContent = `${box.w}x${box.h}+${box.x}+${box.y}`;
  const degrees = `${straighten > 0 ? "+" : ""}${straighten.toFixed(1).replace("-", "−")}°`;
  Object.assign(slider, { value: straighten, ariaValueText: degrees });
  slider.previousElementSibling.textContent = degrees;
  overlay.classList.toggle("is-turning", straighten !== (current.edit?.straighten ?? 0));
  overlay.classList.toggle("is-whole", !editOf(current).crop);
  $("crop-selection").hidden = !state.selection.size;
  matchAspect(wasHidden);
}

on("edits cropping", () => (drag = null)); // a key has ended it
on("cropping", () => {
  if (state.cropping) update({ zoomed: false, picking: false, playing: false });
  $("stage").focus({ preventScroll: true });
});
on("current view", () => update({ cropping: false }));
on("zoomed picking playing", () => {
  if (state.zoomed || state.picking || state.playing) update({ cropping: false });
});
on("cropping layers geometry draft edits selection", refresh);
