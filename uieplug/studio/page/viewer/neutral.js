// A click on something grey or white sets the warmth and tint that make it neutral.

import { askAbout } from "../api.js";
import { $, clamp } from "../dom.js";
import { commit, lookOf } from "../edits.js";
import { covered, placement, shareAt } from "./geometry.js";
import { complain, toast } from "../notices.js";
import { position } from "./stage.js";
import { on, state, update } from "../state.js";

const PATCH = 7; // on the screen
let aim;

export function aimAt(point) {
  const { x, y, w, h } = covered();
  aim = { x: clamp(point.x, x, x + w), y: clamp(point.y, y, y + h) };
  position($("crosshair"), { ...aim, w: 0, h: 0 });
}

export const moveAim = (right, down) => aimAt({ x: aim.x + right, y: aim.y + down });

export async function pick() {
  const { current, facts, seconds } = state;
  const share = shareAt(aim);
  const side = Math.ceil((PATCH * devicePixelRatio) / placement().scale);
  const corner = (at, length) => Math.round(clamp(at * length - side / 2, 0, length - side));
  const part = [corner(share.x, facts.width), corner(share.y, facts.height), side, side];
  update({ picking: false });
  try {
    const request = { ...lookOf(current), seconds, part };
    const response = await askAbout(current, "neutral", request);
    const { warmth, tint, fault } = await response.json();
    commit([current], { warmth, tint });
    if (fault) toast(`That spot is too ${fault} to become quite neutral`, 5);
  } catch (error) {
    complain(error);
  }
}

on("picking", () => {
  $("crosshair").hidden = $("hint").hidden = !state.picking;
  if (!state.picking) return;
  const { x, y, w, h } = covered();
  aimAt({ x: x + w / 2, y: y + h / 2 });
  $("stage").focus();
});
