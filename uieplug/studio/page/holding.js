// Turns what is done to a slider into edits. One drag, one double click, or one run of key presses
// is one step to undo.

import { commit, draft, dropDraft } from "./edits.js";
import { on, state } from "./state.js";

const STILL = 3; // a press that strays less is a click
let press = null;
let gesture = null;
let clicks = 0;

// A key that is pressed in mid-drag acts on the edit as it shows, and the rest of the drag is void.
export function letGo() {
  const file = press?.file ?? state.current;
  if (press) press.isOver = true;
  if (file?.draft) commit([file], file.draft, press?.hasMoved ? null : gesture);
}

// `changes` gives what the input's value means for the edit.
export function tie(input, changes) {
  input.addEventListener("pointerdown", ({ button, clientX }) => {
    if (!button) press = { file: state.current, from: clientX };
  });
  input.addEventListener("keydown", ({ key }) => {
    gesture = /^(Arrow|Page)/.test(key) ? `keys on ${input.id}` : null;
  });
  input.addEventListener("input", () => {
    if (press?.isOver) dropDraft(state.current);
    else draft(state.current, changes());
  });
  input.addEventListener("change", () => press || letGo());
}

// A double click on its row resets it, and so do a few keys.
export function tieReset(input, changes) {
  const reset = () => commit([state.current], changes(), gesture);
  input.parentElement.addEventListener("dblclick", reset);
  input.addEventListener("keydown", ({ key }) => {
    if (["0", "Delete", "Backspace"].includes(key)) reset();
  });
}

addEventListener("pointerdown", () => (press = gesture = null), { capture: true });
addEventListener("mousedown", ({ detail }) => {
  if (detail === 1) clicks += 1;
  gesture = `click ${clicks}`;
});
addEventListener("pointermove", ({ clientX }) => {
  if (press && Math.abs(clientX - press.from) > STILL) press.hasMoved = true;
});
addEventListener("pointerup", () => {
  if (press) letGo();
  press = null;
});
// The finger was only scrolling the panel.
addEventListener("touchend", () => setTimeout(() => press?.isOver && (press = null)));
addEventListener("pointercancel", () => {
  if (!press) return;
  press.isOver = true;
  dropDraft(press.file);
});
on("current view", () => press && letGo());
