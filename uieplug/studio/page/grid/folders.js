// The list of subfolders, which chooses what the grid shows, and the counts below the grid.

import { $, element } from "../dom.js";
import { on, state, update } from "../state.js";
import { failureOf } from "./tile.js";
import { counted } from "../words.js";

const flagsOf = (file) => file.flags;
let flaggedButton;
let failedButton;

function show(button, filter) {
  for (const other of $("folders").children) other.ariaCurrent = other === button;
  const shown = state.files.filter(filter);
  const current = shown.includes(state.current) ? state.current : (shown[0] ?? null);
  update({ shown, current, selection: new Set() });
}

function entry(label, count, filter, depth = 0) {
  const name = element("span", { textContent: label });
  const number = element("span", { className: "faint", textContent: count.toLocaleString("en") });
  const button = element("button", { className: "plain", title: label }, name, number);
  button.style.setProperty("--depth", depth);
  button.addEventListener("click", () => show(button, filter));
  return button;
}

export function listFolders() {
  const counts = new Map();
  for (const { name } of state.files) {
    for (const { index } of name.matchAll("/")) {
      const folder = name.slice(0, index + 1);
      counts.set(folder, (counts.get(folder) ?? 0) + 1);
    }
  }
  const folders = [...counts].map(([folder, count]) => {
    const parts = folder.split("/");
    return entry(parts.at(-2), count, (file) => file.name.startsWith(folder), parts.length - 2);
  });
  const everything = entry("Everything", state.files.length, () => true);
  flaggedButton = entry("Flagged", 0, flagsOf);
  failedButton = entry("Failed", 0, failureOf);
  failedButton.classList.add("error");
  $("folders").replaceChildren(everything, ...folders, flaggedButton, failedButton);
  countProblems();
  everything.click();
}

export function showFailed() {
  failedButton.click();
  update({ view: "grid" });
}

export function nextFolder(by) {
  const buttons = [...$("folders").children].filter((button) => !button.hidden);
  const index = buttons.findIndex((button) => button.ariaCurrent === "true");
  buttons.at((index + by) % buttons.length).click();
}

function recount(button, filter) {
  const count = state.files.filter(filter).length;
  button.lastElementChild.textContent = count.toLocaleString("en");
  button.hidden = !count && button.ariaCurrent !== "true";
}

function countProblems() {
  recount(flaggedButton, flagsOf);
  recount(failedButton, failureOf);
  $("folders").hidden = [...$("folders").children].filter((button) => !button.hidden).length < 2;
}

on("outcomes thumbnails", countProblems);
on("shown selection", () => {
  const clips = state.shown.filter((file) => file.is_clip).length;
  const photos = state.shown.length - clips;
  const { size } = state.selection;
  const parts = [
    photos && counted(photos, "photo"),
    clips && counted(clips, "clip"),
    size && `${size.toLocaleString("en")} selected`,
  ];
  $("counts").textContent = parts.filter(Boolean).join(" · ");
  $("strip").hidden = state.shown.length < 2;
  document.body.classList.toggle("is-selecting", size > 0);
});
