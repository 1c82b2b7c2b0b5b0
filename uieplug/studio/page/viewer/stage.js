// Draws the large picture, with the original on the divider's left.

import { $, clamp } from "../dom.js";
import { covered, placement, stageSize } from "./geometry.js";
import { layers } from "./pictures.js";
import { on, state } from "../state.js";
import { remarkOn } from "../grid/tile.js";
import { thumbnailOf } from "../grid/thumbnails.js";

const canvas = $("canvas");
const context = canvas.getContext("2d");
let split = 0.5; // as a share of the picture's visible width

export const moveDivider = (by) => placeDivider(split + by);

export function placeDivider(share) {
  split = clamp(share, 0, 1);
  draw();
}

export function position(node, { x, y, w, h }) {
  for (const [side, pixels] of Object.entries({ left: x, top: y, width: w, height: h })) {
    node.style[side] = `${pixels / devicePixelRatio}px`;
  }
}

function drawSide(name) {
  const { x, y, w, h } = placement();
  const [whole, sharp] = [layers.get(name), state.zoomed && layers.get(`${name}Part`)];
  if (whole) context.drawImage(whole.bitmap, x, y, w, h);
  if (sharp) context.drawImage(sharp.bitmap, x + sharp.request.part[0], y + sharp.request.part[1]);
}

// The thumbnail stands in while a large file is read.
async function drawThumbnail(file) {
  const image = Object.assign(new Image(), { src: thumbnailOf(file).url });
  await image.decode().catch(() => {});
  if (file !== state.current || state.facts || !image.width) return;
  const { x, y, w, h } = placement({ width: 100 * image.width, height: 100 * image.height }, false);
  context.drawImage(image, x, y, w, h);
}

function draw() {
  if (state.view !== "picture") return;
  const [width, height] = stageSize();
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  context.clearRect(0, 0, width, height);
  const { facts, current, compare, playing, picking } = state;
  const isBusy = playing || picking || state.cropping;
  const isSplit = Boolean(facts) && compare && layers.has("before") && !isBusy;
  $("divider").hidden = !isSplit;
  if (!facts) {
    if (thumbnailOf(current)?.url) drawThumbnail(current);
    return;
  }
  drawSide("after");
  position($("video"), placement(facts, false));
  if (!isSplit) return;
  const seen = covered();
  const left = Math.round(split * seen.w);
  position($("divider"), { ...seen, x: seen.x + left, w: 0 });
  context.save();
  context.beginPath();
  context.rect(seen.x, seen.y, left, seen.h);
  context.clip();
  drawSide("before");
  context.restore();
}

on("layers view geometry compare zoomed playing picking cropping", draw);
on("current records", () => {
  const { current } = state;
  $("remark").textContent = current && !current.problem ? remarkOn(current) : "";
});
on("current facts", () => {
  const { current, facts } = state;
  $("name").textContent = $("name").title = current?.name ?? "";
  $("facts").textContent = facts ? `${facts.width} × ${facts.height}` : "";
});
