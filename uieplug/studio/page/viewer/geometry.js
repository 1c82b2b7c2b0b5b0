// Where the picture lies on the stage. All lengths are in the screen's own pixels.

import { $, clamp } from "../dom.js";
import { announce, state } from "../state.js";

const MARGIN = 16;
const MOST_ENLARGED = 2;
let centre = { x: 0.5, y: 0.5 }; // what is in the middle at 100%, as shares of the picture

export function stageSize() {
  const { clientWidth, clientHeight } = $("stage");
  return [clientWidth, clientHeight].map((side) =>
    Math.max(1, Math.round(side * devicePixelRatio)),
  );
}

// The room for a picture that is shown whole.
export function room() {
  const margin = (innerWidth < 720 && !state.cropping ? 0 : 2 * MARGIN) * devicePixelRatio;
  return stageSize().map((side) => Math.max(16, Math.round(side - margin)));
}

export function placement({ width, height } = state.facts, zoomed = state.zoomed) {
  const [across, down] = stageSize();
  const [roomAcross, roomDown] = room();
  const fit = Math.min(roomAcross / width, roomDown / height, MOST_ENLARGED * devicePixelRatio);
  const scale = zoomed ? 1 : fit;
  const [w, h] = [width, height].map((side) => Math.max(1, Math.round(side * scale)));
  const edge = (stage, side, share) =>
    Math.round(
      side <= stage ? (stage - side) / 2 : clamp(stage / 2 - share * side, stage - side, 0),
    );
  return { x: edge(across, w, centre.x), y: edge(down, h, centre.y), w, h, scale };
}

// The part of the stage that the picture covers.
export function covered() {
  const { x, y, w, h } = placement();
  const [across, down] = stageSize();
  return { x: Math.max(0, x), y: Math.max(0, y), w: Math.min(w, across), h: Math.min(h, down) };
}

// From a point on the stage to shares of the picture.
export function shareAt(point) {
  const { x, y, w, h } = placement();
  return { x: clamp((point.x - x) / w, 0, 1), y: clamp((point.y - y) / h, 0, 1) };
}

export function lookAt(share) {
  centre = share;
  announce("geometry");
}

export function pan(right, down) {
  const [across, height] = stageSize();
  lookAt(shareAt({ x: across / 2 + right, y: height / 2 + down }));
}

new ResizeObserver(() => announce("geometry")).observe($("stage"));
