// The current file, and the files that are ticked.

import { clamp } from "../dom.js";
import { state, update } from "../state.js";

// While Shift extends a range: where it began, what was ticked before, and how it stands.
let range = null;

export const select = (files) => update({ selection: new Set(files) });

// What a command acts on.
export const chosen = () => (state.selection.size ? [...state.selection] : [state.current]);

// Whose grade is copied: the picture that is open, and in the grid a ticked one if there is any.
export function leader() {
  const { view, selection, current } = state;
  return view === "picture" || selection.has(current) ? current : chosen().at(-1);
}

export function toggle(file) {
  const selection = new Set(state.selection);
  if (!selection.delete(file)) selection.add(file);
  // Ticking in the filmstrip must not take away the picture whose grade is being copied.
  update({ selection, current: state.view === "grid" ? file : state.current });
}

export function extendTo(file) {
  const { shown, current, selection } = state;
  if (range?.current !== current || range.selection !== selection) {
    range = { anchor: current, before: selection };
  }
  const [from, to] = [range.anchor, file].map((each) => shown.indexOf(each));
  const between = shown.slice(Math.min(from, to), Math.max(from, to) + 1);
  Object.assign(range, { current: file, selection: new Set([...range.before, ...between]) });
  update({ current: file, selection: range.selection });
}

export function step(count, extend = false) {
  const { shown, current } = state;
  const file = shown[clamp(shown.indexOf(current) + count, 0, shown.length - 1)];
  if (extend) extendTo(file);
  else update({ current: file });
}
