// The menu under the folder's name: where results go, and the ways out.

import { post } from "./api.js";
import { $, openMenu } from "./dom.js";
import { complain } from "./notices.js";
import { quit } from "./quit.js";
import { saved } from "./saving.js";

export const reveal = (subfolder = null) => post("reveal", { subfolder }).catch(complain);

export function prepareMenu({ out, has_start: hasStart }) {
  $("out").textContent = out;
  $("to-start").hidden = !hasStart;
}

$("menu-button").addEventListener("click", () => openMenu($("menu"), $("menu-button")));
$("reveal").addEventListener("click", () => reveal());
$("to-start").addEventListener("click", () =>
  saved().then(() => location.assign("../../"), complain),
);
$("quit").addEventListener("click", () => saved().then(quit, complain));
