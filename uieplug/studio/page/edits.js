// Each file's edit, with undo and a clipboard. An edit is replaced whole, and never changed.

import { toast } from "./notices.js";
import { save } from "./saving.js";
import { announce, state, steadinessOf, update } from "./state.js";
import { counted } from "./words.js";

const SAME_STEP_MS = 700; // so that a held arrow key is one step to undo
const done = [];
const undone = [];
let clipboard = null;
let untouched;

export const useDefaults = (edit) => (untouched = edit);
export const defaultOf = (key) => untouched[key];
export const editOf = (file) => file.draft ?? file.edit ?? untouched;
export const isEdited = (file) => differ(editOf(file), untouched);
export const untrimmedEditOf = (file) => ({ ...editOf(file), start: null, end: null });
export const framingOf = ({ crop, straighten }) => ({ crop, straighten });
export const methodOf = (file) => steadinessOf(file.name)?.method ?? editOf(file).method;
export const canUndo = () => done.length > 0;
export const canRedo = () => undone.length > 0;
export const canPaste = () => clipboard !== null;

const differ = (one, other) => Object.keys(untouched).some((key) => one[key] !== other[key]);

// All that decides how a file looks. A trim does so only where a clip has one look throughout.
export function lookOf(file) {
  const steadiness = steadinessOf(file.name);
  const { start = null, end = null } = (steadiness?.kind === "dive" && file.edit) || {};
  const version = `${file.rewrites ?? 0} ${steadiness?.version ?? ""}`;
  return { edit: { ...editOf(file), start, end }, version };
}

// Shows a change while its slider is still held.
export function draft(file, changes) {
  file.draft = { ...editOf(file), ...changes };
  announce("draft");
}

export function dropDraft(file) {
  file.draft = null;
  announce("draft");
}

// Changes with the same `control` that follow each other closely make one step.
export function commit(files, changes, control = null) {
  const step = [];
  for (const file of files) {
    delete file.draft;
    const before = editOf(file);
    const after = { ...before, ...changes };
    if (differ(before, after)) step.push({ file, before, after });
  }
  if (step.length) {
    const last = done.at(-1);
    const continues = control && last?.control === control && last.step[0].file === files[0];
    const whole = [...step];
    if (continues && Date.now() - last.time < SAME_STEP_MS)
      whole[0] = { ...step[0], before: done.pop().step[0].before };
    if (differ(whole[0].before, whole[0].after))
      remember({ step: whole, control, time: Date.now() });
  }
  put(step, "after");
}

// An entry has a `step` of edits, or else its own way to `travel`.
export function remember(entry) {
  done.push(entry);
  undone.length = 0;
  announce("history");
}

function put(step, side) {
  for (const change of step) {
    const { file } = change;
    const changes = changesOf(change, side);
    Object.assign(file, { edit: { ...(file.edit ?? untouched), ...changes }, draft: null });
    save(file, changes);
  }
  announce("edits");
}

// Only the controls that a step has moved, since another tab may have moved others meanwhile.
function changesOf(change, side) {
  const keys = Object.keys(untouched).filter((key) => change.before[key] !== change.after[key]);
  if (keys.includes("start") || keys.includes("end")) keys.push("start", "end"); // they make a pair
  if (keys.includes("crop") || keys.includes("straighten")) keys.push("crop", "straighten");
  return Object.fromEntries(keys.map((key) => [key, change[side][key]]));
}

function travel(from, to, side, verb) {
  const { step, travel: own } = from.pop();
  to.push({ step, travel: own });
  announce("history");
  if (own) return own(side, verb);
  put(step, side);
  const { file } = step[0];
  if (step.length > 1) toast(`${verb} for ${counted(step.length, "file")}`);
  else if (state.shown.includes(file)) update({ current: file });
  else toast(`${verb} for ${file.name}`);
}

export const undo = () => travel(done, undone, "before", "Undone");
export const redo = () => travel(undone, done, "after", "Redone");

export function reset(files) {
  commit(files, untouched);
  if (files.length > 1) toast(`Reset ${counted(files.length, "file")}`);
}

export function copy(file) {
  clipboard = { ...editOf(file), method: methodOf(file) };
  // These belong to their own picture.
  for (const key of ["start", "end", "crop", "straighten"]) delete clipboard[key];
  toast(`Copied the grade of ${file.name}`);
  announce("clipboard");
}

export function paste(files) {
  commit(files, clipboard);
  toast(`Pasted to ${counted(files.length, "file")}`);
}
