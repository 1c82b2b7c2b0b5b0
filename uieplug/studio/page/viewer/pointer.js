// The mouse, pen or finger on the large picture: a click zooms or picks, and a drag moves.

import { $ } from "../dom.js";
import { covered, lookAt, pan, shareAt } from "./geometry.js";
import { aimAt, pick } from "./neutral.js";
import { placeDivider } from "./stage.js";
import { pause } from "./timeline.js";
import { on, state, update } from "../state.js";

const STILL = 4; // a press that strays less is a click
const DOUBLE_CLICK_MS = 400; // on a thumbnail, whose second half would land here
const stage = $("stage");
let press = null;
let openedAt = 0;

function pointOf(event) {
  const { left, top } = stage.getBoundingClientRect();
  return {
    x: (event.clientX - left) * devicePixelRatio,
    y: (event.clientY - top) * devicePixelRatio,
  };
}

stage.addEventListener("pointerdown", (event) => {
  if (event.button || !state.facts) return;
  if (!state.picking && event.timeStamp - openedAt < DOUBLE_CLICK_MS) return;
  press = { last: pointOf(event), hasMoved: false, onDivider: $("divider").contains(event.target) };
  stage.setPointerCapture(event.pointerId);
});

stage.addEventListener("pointermove", (event) => {
  const point = pointOf(event);
  if (state.picking) aimAt(point);
  if (!press || !state.facts) return;
  const [right, down] = [press.last.x - point.x, press.last.y - point.y];
  if (!press.hasMoved && Math.hypot(right, down) < STILL * devicePixelRatio) return;
  Object.assign(press, { last: point, hasMoved: true });
  if (state.zoomed && !press.onDivider) pan(right, down);
  else placeDivider((point.x - covered().x) / covered().w);
});

stage.addEventListener("pointerup", (event) => {
  if (!press || !state.facts) return;
  if (state.picking) {
    aimAt(pointOf(event));
    pick();
  } else if (state.playing) {
    pause();
  } else if (!press.hasMoved && !press.onDivider) {
    if (!state.zoomed) lookAt(shareAt(pointOf(event)));
    update({ zoomed: !state.zoomed });
  }
});

stage.addEventListener("lostpointercapture", () => (press = null));
stage.addEventListener(
  "wheel",
  (event) => state.zoomed && state.facts && pan(event.deltaX, event.deltaY),
  { passive: true },
);

on("view", () => (openedAt = performance.now()));
on("zoomed picking", () => {
  stage.classList.toggle("is-zoomed", state.zoomed);
  stage.classList.toggle("is-picking", state.picking);
});
