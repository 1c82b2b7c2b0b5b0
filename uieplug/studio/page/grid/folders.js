// The list of subfolders, which chooses what the grid shows, and the counts below the grid.

import { $, element, icon } from "../dom.js";
import { on, state, update } from "../state.js";
import { counted, photosAndClips } from "../words.js";

export const isToExport = (file) => !file.exported && !file.problem;

// A list's name is one of these, or a folder's path with a slash at its end, or empty for all.
const SPECIAL = {
  unexported: { label: "To export", holds: isToExport, none: "Everything is exported" },
  flagged: { label: "Flagged", holds: (file) => file.flags, none: "Nothing is flagged" },
  failed: {
    label: "Failed",
    holds: (file) => file.problem ?? file.failure,
    none: "Nothing has failed",
  },
};
const buttons = new Map();

export const isList = (list) => buttons.has(list);
export const isSpecial = (list) => Object.hasOwn(SPECIAL, list);
const filesIn = (list) =>
  state.files.filter(isSpecial(list) ? SPECIAL[list].holds : (file) => file.name.startsWith(list));

export function showList(list) {
  if (list === state.list && state.shown.length) return;
  const shown = filesIn(list);
  const current = shown.includes(state.current) ? state.current : (shown[0] ?? null);
  update({ list, shown, current, selection: new Set(), view: current ? state.view : "grid" });
  recount();
  buttons.get(list).scrollIntoView({ block: "nearest", inline: "nearest" });
}

// The special lists change by themselves, but never take away the picture that is being adjusted.
function relist() {
  const { list, shown: before, current, view, selection } = state;
  if (!isSpecial(list)) return;
  const held = new Set([...filesIn(list), ...(view === "picture" ? [current] : [])]);
  const shown = state.files.filter((file) => held.has(file));
  if (shown.length === before.length && before.every((file) => held.has(file))) return;
  const next = before.slice(before.indexOf(current)).find((file) => held.has(file));
  update({
    shown,
    current: next ?? shown.at(before.length ? -1 : 0) ?? null,
    selection: new Set([...selection].filter((file) => held.has(file))),
  });
}

function addEntry(list, label, count = 0, depth = 0) {
  const name = element("span", { textContent: label });
  const number = element("span", { className: "faint", textContent: count.toLocaleString("en") });
  const button = element("button", { className: "plain", title: label }, name, number);
  button.style.setProperty("--depth", depth);
  button.addEventListener("click", () => {
    showList(list);
    $("grid").focus({ preventScroll: true }); // Enter is now meant for a picture
  });
  buttons.set(list, $("folders").appendChild(button));
}

export function listFolders() {
  const counts = new Map();
  for (const { name } of state.files) {
    for (const { index } of name.matchAll("/")) {
      const folder = name.slice(0, index + 1);
      counts.set(folder, (counts.get(folder) ?? 0) + 1);
    }
  }
  addEntry("", "Everything", state.files.length);
  for (const [folder, count] of counts) {
    const parts = folder.split("/");
    addEntry(folder, parts.at(-2), count, parts.length - 2);
  }
  for (const [list, { label }] of Object.entries(SPECIAL)) addEntry(list, label);
  buttons.get("failed").classList.add("error");
  on("records edits view", () => {
    relist();
    recount();
  });
  recount();
}

export function showFailed() {
  update({ view: "grid" });
  showList("failed");
}

export function nextFolder(by) {
  const lists = [...buttons.keys()].filter((list) => !buttons.get(list).hidden);
  showList(lists.at((lists.indexOf(state.list) + by) % lists.length));
}

function recount() {
  for (const list of Object.keys(SPECIAL)) {
    const [button, count] = [buttons.get(list), filesIn(list).length];
    // Until something has been exported, that list is the same as Everything.
    const isTelling = count && (list !== "unexported" || state.files.some((file) => file.exported));
    button.lastElementChild.textContent = count.toLocaleString("en");
    button.hidden = !isTelling && list !== state.list;
  }
  for (const [list, button] of buttons) button.ariaCurrent = list === state.list;
  $("folders").hidden = [...buttons.values()].filter((button) => !button.hidden).length < 2;
}

export function explain(symbol, heading, ...paragraphs) {
  const texts = paragraphs.map((textContent) => element("p", { textContent }));
  $("empty").replaceChildren(icon(symbol), element("h2", { textContent: heading }), ...texts);
}

new ResizeObserver(() =>
  buttons.get(state.list)?.scrollIntoView({ block: "nearest", inline: "nearest" }),
).observe($("folders"));

on("shown selection", () => {
  const clips = state.shown.filter((file) => file.is_clip).length;
  const { size } = state.selection;
  const parts = [
    photosAndClips(state.shown.length - clips, clips),
    size && `${size.toLocaleString("en")} selected`,
  ];
  $("counts").textContent = parts.filter(Boolean).join(" · ");
  $("strip").hidden = state.shown.length < 2;
  $("empty").hidden = state.shown.length > 0;
  if (isSpecial(state.list)) explain("check", SPECIAL[state.list].none);
  document.body.classList.toggle("is-selecting", size > 0);
});
on("unchecked", () => {
  $("checking").textContent = state.unchecked ? `${counted(state.unchecked, "file")} to check` : "";
});
