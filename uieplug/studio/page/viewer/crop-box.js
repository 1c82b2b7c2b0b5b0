// The arithmetic of a crop. A box is { x, y, w, h } in pixels of the straightened picture, whose
// `bounds` are { w, h, unit }: a clip's sides and corner are multiples of a unit of 2.

import { clamp } from "../dom.js";

const SMALLEST = 16;

// As `straightened_size` in media/framing.py, which a slider cannot wait for.
export function boundsOf([width, height], degrees, unit) {
  const angle = Math.abs(degrees) * (Math.PI / 180);
  const scale = 1 / (Math.cos(angle) + Math.sin(angle) * Math.max(width / height, height / width));
  const step = degrees ? 2 : unit;
  const side = (length) => Math.max(1, Math.floor((length * scale) / step) * step);
  return { w: side(width), h: side(height), unit };
}

export function boxOf(crop, bounds) {
  const [w, h, x, y] = crop?.split(/[x+]/).map(Number) ?? [bounds.w, bounds.h, 0, 0];
  return { x, y, w, h };
}

// The edit's text for the nearest box that fits. The whole picture is no crop.
export function cropOf(box, bounds) {
  const snap = (value, least, most) =>
    clamp(Math.round(value / bounds.unit) * bounds.unit, Math.min(least, most), most);
  const [w, h] = [snap(box.w, bounds.unit, bounds.w), snap(box.h, bounds.unit, bounds.h)];
  if (w === bounds.w && h === bounds.h) return null;
  return `${w}x${h}+${snap(box.x, 0, bounds.w - w)}+${snap(box.y, 0, bounds.h - h)}`;
}

export const scaled = ({ x, y, w, h }, by) => ({ x: x * by, y: y * by, w: w * by, h: h * by });

// Where it lies once the picture is straightened by another angle: at the same place on the screen.
export function carried(box, from, to) {
  const by = Math.min(to.w / from.w, to.h / from.h);
  const { x, y, w, h } = scaled(box, by);
  return { x: x + (to.w - by * from.w) / 2, y: y + (to.h - by * from.h) / 2, w, h };
}

// A `handle` is -1, 0 or 1 each way, and { x: 0, y: 0 } moves the whole box. What lies opposite
// the handle stays in place. A `ratio` of width to height is kept, if there is one.
export function dragged(box, handle, by, ratio, bounds) {
  if (!handle.x && !handle.y) return { ...box, x: box.x + by.x, y: box.y + by.y };
  const room = (way, start, length, all) => (way < 0 ? start + length : way ? all - start : all);
  const widest = room(handle.x, box.x, box.w, bounds.w);
  const tallest = room(handle.y, box.y, box.h, bounds.h);
  let [w, h] = [box.w + handle.x * by.x, box.h + handle.y * by.y];
  if (ratio) {
    const alongDiagonal = (ratio * (w * ratio + h)) / (ratio ** 2 + 1);
    w = handle.x && handle.y ? alongDiagonal : handle.x ? w : h * ratio;
    w = Math.min(Math.max(w, SMALLEST * Math.max(1, ratio)), widest, tallest * ratio);
    h = w / ratio;
  } else {
    [w, h] = [Math.min(Math.max(w, SMALLEST), widest), Math.min(Math.max(h, SMALLEST), tallest)];
  }
  const whole = (side) => Math.round(side / bounds.unit) * bounds.unit;
  return resized(box, whole(w), whole(h), handle);
}

// With the same middle and area, as far as it fits. One that is as large as can be stays so.
export function shaped(box, ratio, bounds) {
  const isLargest = box.w === bounds.w || box.h === bounds.h;
  const wanted = isLargest ? Infinity : Math.sqrt(box.w * box.h * ratio);
  const w = Math.min(wanted, bounds.w, bounds.h * ratio);
  return resized(box, w, w / ratio, { x: 0, y: 0 });
}

// To within the rounding of its sides.
export const hasRatio = ({ w, h }, ratio, { unit }) =>
  Math.abs(w - h * ratio) <= unit * (1 + ratio);

function resized(box, w, h, handle) {
  const x = box.x + ((box.w - w) * (1 - handle.x)) / 2;
  return { x, y: box.y + ((box.h - h) * (1 - handle.y)) / 2, w, h };
}
