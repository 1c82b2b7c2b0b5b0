// Sets a folder to one look for the dive or to a survey, and says how far its fit is.

import { post } from "../api.js";
import { $ } from "../dom.js";
import { methodOf, remember } from "../edits.js";
import { askAtOnce, takeFolders } from "../news.js";
import { complain, toast } from "../notices.js";
import { on, state, steadinessOf } from "../state.js";
import { sentence } from "../words.js";

const buttons = [...$("steadiness").querySelectorAll("button")];

const nameOf = (folder) => folder.split("/").at(-2) ?? $("title").textContent;
const isFolder = (list) => list === "" || list.endsWith("/");
const setWithin = (list) =>
  Object.keys(state.steady).filter((folder) => folder !== list && folder.startsWith(list));

export function describe({ folder, kind, is_fitting: isFitting, error }) {
  const what = `${kind === "dive" ? "look" : "survey"} for all of ${nameOf(folder)}`;
  if (error) return `There is no ${what}. ${sentence(error)}`;
  return isFitting ? `Working out one ${what}…` : `One ${what}`;
}

async function send(changes) {
  takeFolders(await post("folders", changes));
  askAtOnce();
}

function change(after) {
  const stored = ({ kind, method } = {}) => (kind ? { kind, method } : null);
  const before = Object.keys(after).map((folder) => [folder, stored(state.steady[folder])]);
  const travel = (side, verb) => {
    send(side === "after" ? after : Object.fromEntries(before)).catch(complain);
    toast(`${verb} for ${nameOf(before[0][0])}`);
  };
  send(after).then(() => remember({ travel }), complain);
}

export const setSteadiness = (folder, kind, method) => change({ [folder]: { kind, method } });

// What is chosen for a folder holds for its subfolders too.
function choose(kind) {
  const { list, current } = state;
  const within = setWithin(list);
  if (kind === (steadinessOf(list)?.kind ?? "each") && !within.length) return;
  const method = steadinessOf(list)?.method ?? methodOf(current);
  change({ [list]: { kind, method }, ...Object.fromEntries(within.map((each) => [each, null])) });
}

function refresh() {
  const { list, shown } = state;
  $("steadiness").hidden = !isFolder(list) || !shown.length;
  const own = steadinessOf(list);
  for (const button of buttons) button.ariaPressed = button.value === (own?.kind ?? "each");
  const within = setWithin(list);
  const apart = within.filter((folder) => own || steadinessOf(folder));
  const remarks = [
    own && (own.is_fitting || own.error || own.folder !== list) && describe(own),
    own?.is_fitting && "Photos that it has not reached show a correction of their own",
    apart.length && `Set apart: ${apart.map(nameOf).join(", ")}`,
  ];
  $("fitting").textContent = remarks.filter(Boolean).join(" · ");
  $("fitting").classList.toggle("error", Boolean(own?.error));
}

for (const button of buttons) button.addEventListener("click", () => choose(button.value));
on("list shown steady", refresh);
