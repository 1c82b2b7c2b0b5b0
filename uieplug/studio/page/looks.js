// The Correction menu: the looks, each with a thumbnail, and the other methods under More.

import { askAbout, get } from "./api.js";
import { $, element, openMenu } from "./dom.js";
import { commit, methodOf, untrimmedEditOf } from "./edits.js";
import { complain } from "./notices.js";
import { on, state, steadinessOf } from "./state.js";
import { describe, setSteadiness } from "./grid/steadiness.js";

const menu = $("looks");
const known = new Map();
let others = null;
let underWay = null;

function choose(method) {
  const steadiness = steadinessOf(state.current.name);
  if (steadiness) setSteadiness(steadiness.folder, steadiness.kind, method);
  else commit([state.current], { method });
  menu.close();
}

function entry(method, ...before) {
  const { name, label, summary } = method;
  const words = [element("span", { textContent: label })];
  words.push(element("span", { className: "faint", textContent: summary }));
  const button = element(
    "button",
    { value: name, ariaLabel: label, title: name },
    ...before,
    ...words,
  );
  button.addEventListener("click", () => choose(name));
  known.set(name, method);
  return button;
}

// Finding the plugins takes a moment, so it waits until they are needed.
function findOthers() {
  others ??= get("methods").then((methods) => {
    $("others").replaceChildren(...methods.map((method) => entry(method)));
    $("more").hidden = !methods.length;
    refresh();
  }, complain);
}

async function showThumbnails(file, signal) {
  const seconds = file.is_clip ? state.seconds : null;
  for (const { value: method, firstChild: image } of $("usual").children) {
    const edit = { ...untrimmedEditOf(file), method };
    const response = await askAbout(file, "thumbnail", { edit, seconds, by_itself: true }, signal);
    image.src = URL.createObjectURL(await response.blob());
  }
}

export function openLooks() {
  const isMore = !$("usual").querySelector('[aria-pressed="true"]');
  for (const image of menu.querySelectorAll("img")) {
    URL.revokeObjectURL(image.src);
    image.removeAttribute("src");
  }
  $("more").open = isMore;
  openMenu(menu, $("method"));
  menu.querySelector('[aria-pressed="true"]')?.focus();
  findOthers();
  // The large picture says what is wrong with a file.
  showThumbnails(state.current, (underWay = new AbortController()).signal).catch(() => {});
}

function refresh() {
  if (!state.current) return;
  const name = methodOf(state.current);
  const steadiness = steadinessOf(state.current.name);
  if (!known.has(name)) findOthers();
  $("look").textContent = known.get(name)?.label ?? name;
  $("summary").textContent = steadiness ? describe(steadiness) : (known.get(name)?.summary ?? "");
  $("looks-scope").textContent = steadiness ? `${describe(steadiness)}. A choice is for all.` : "";
  for (const button of menu.querySelectorAll("button")) button.ariaPressed = button.value === name;
}

export function buildLooks(looks) {
  $("usual").append(...looks.map((look) => entry(look, element("img", { alt: "" }))));
  on("current edits steady", refresh);
}

menu.addEventListener("close", () => underWay?.abort());
