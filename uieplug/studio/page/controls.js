// Ties the commands to their buttons and keys.

import { canRun, COMMANDS, GROUPS } from "./commands.js";
import { $, element } from "./dom.js";
import { letGo } from "./holding.js";
import { on, state } from "./state.js";

const MODIFIER = navigator.platform.startsWith("Mac") ? "⌘" : "Ctrl";
const buttons = [...document.querySelectorAll("[data-command]")];

const keysOf = ({ keys, shown }) =>
  (shown ?? keys).map((key) =>
    key.replace(/\b[a-z]$/, (letter) => letter.toUpperCase()).replace("Ctrl", MODIFIER),
  );

function nameOf(event) {
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  // Many layouts type brackets with AltGr, which Windows reports as Ctrl and Alt.
  if (event.altKey) return /^[[\]\\]$/.test(key) ? key : null;
  return event.ctrlKey || event.metaKey ? `Ctrl+${event.shiftKey ? "Shift+" : ""}${key}` : key;
}

function belongsToTheControl({ target, key }) {
  if (target.matches("button")) return key === "Enter" || key === " ";
  return target.matches("input, select") && /^(Arrow|Page|Home|End)/.test(key);
}

const focusTheView = () =>
  $(state.view === "grid" ? "grid" : "stage").focus({ preventScroll: true });
const openDialog = () => document.querySelector("dialog[open]");

// Only a control that was reached by keyboard takes keys. After a click, a drag or a double click,
// the next arrow is meant for the next picture.
let hasPointed = false;
addEventListener("pointerdown", () => (hasPointed = true), { capture: true });
addEventListener(
  "keydown",
  (event) => {
    if (openDialog()) return moveInMenu(event);
    const isStray =
      hasPointed && event.key !== "Tab" && event.target.matches("input, select, button");
    hasPointed = false;
    if (event.key === "c" && getSelection().toString()) return; // copying a cause, or a name
    if (isStray) focusTheView();
    else if (belongsToTheControl(event)) return;
    const commands = Object.values(COMMANDS).filter(({ keys }) => keys.includes(nameOf(event)));
    if (commands.length) letGo();
    const command = commands.find(canRun);
    if (!command && !(isStray && belongsToTheControl(event))) return;
    event.preventDefault();
    command?.run(event);
  },
  { capture: true },
);

function moveInMenu(event) {
  const by = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
  if (!by || !openDialog().matches(".menu")) return;
  const all = openDialog().querySelectorAll("button, summary");
  const entries = [...all].filter((entry) => entry.checkVisibility());
  entries.at((entries.indexOf(event.target) + by) % entries.length).focus();
  event.preventDefault();
}

for (const dialog of document.querySelectorAll("dialog")) {
  dialog.addEventListener("close", () => openDialog() || focusTheView());
}

for (const button of buttons) {
  const command = COMMANDS[button.dataset.command];
  button.title = `${command.label} (${keysOf(command)[0]})`;
  if (!button.textContent.trim() || button.querySelector(".wide")) {
    button.ariaLabel = button.textContent.trim() || command.label;
  }
  button.addEventListener("click", (event) => command.run(event));
}
for (const button of document.querySelectorAll("[data-closes]")) {
  button.addEventListener("click", () => button.closest("dialog").close());
}

for (const [heading, commands] of Object.entries(GROUPS)) {
  const rows = Object.values(commands)
    .filter(({ label }) => label)
    .map((command) => {
      const keys = keysOf(command).map((key) => element("kbd", { textContent: key }));
      return element("p", {}, element("span", { textContent: command.label }), ...keys);
    });
  $("shortcuts").append(element("section", {}, element("h3", { textContent: heading }), ...rows));
}

function refresh() {
  for (const button of buttons) {
    const command = COMMANDS[button.dataset.command];
    button.disabled = !canRun(command);
    if (command.isOn) button.ariaPressed = command.isOn();
    if (command === COMMANDS.paste) {
      const { size } = state.selection;
      button.textContent = size ? `Paste to ${size.toLocaleString("en")}` : "Paste grade";
    }
  }
}

on("view", focusTheView);
on(`${Object.keys(state).join(" ")} edits clipboard history`, refresh);
refresh();
