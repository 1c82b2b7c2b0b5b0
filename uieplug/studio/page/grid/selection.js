// The current file, and the files that are ticked.

import { clamp } from "../dom.js";
import { state, update } from "../state.js";

export const select = (files) => update({ selection: new Set(files) });

// What a command acts on.
export const chosen = () => (state.selection.size ? [...state.selection] : [state.current]);

export function toggle(file) {
  const selection = new Set(state.selection);
  if (!selection.delete(file)) selection.add(file);
  // Ticking in the filmstrip must not take away the picture whose grade is being copied.
  update({ selection, current: state.view === "grid" ? file : state.current });
}

export function extendTo(file) {
  const [from, to] = [state.current, file].map((each) => state.shown.indexOf(each));
  const range = state.shown.slice(Math.min(from, to), Math.max(from, to) + 1);
  update({ selection: new Set([...state.selection, ...range]), current: file });
}

export function step(count, extend = false) {
  const { shown, current } = state;
  const file = shown[clamp(shown.indexOf(current) + count, 0, shown.length - 1)];
  if (extend) extendTo(file);
  else update({ current: file });
}
