// Starts the page.

import "./view.js";
import { get } from "./api.js";
import "./controls.js";
import { $, element, icon } from "./dom.js";
import { useDefaults } from "./edits.js";
import { prepareExport } from "./export.js";
import { listFolders } from "./grid/folders.js";
import { prepareMenu } from "./menu.js";
import "./viewer/histogram.js";
import { buildPanel } from "./panel.js";
import "./viewer/pointer.js";
import { follow } from "./progress.js";
import { update } from "./state.js";
import { sentence } from "./words.js";

function explain(symbol, heading, ...paragraphs) {
  const texts = paragraphs.map((textContent) => element("p", { textContent }));
  $("empty").replaceChildren(icon(symbol), element("h2", { textContent: heading }), ...texts);
}

function start(library) {
  const { folder, name, out, files, passed_over: passedOver, defaults, ranges, sharing } = library;
  document.title = `${name} – uieplug studio`;
  Object.assign($("title"), { textContent: name, title: folder });
  const remarks = Object.entries(passedOver).map(
    ([reason, names]) => `Passed over as ${reason}: ${names}`,
  );
  $("passed-over").textContent = $("passed-over").title = remarks.join("\n");
  useDefaults(defaults);
  buildPanel(ranges);
  prepareMenu(library);
  prepareExport(out, sharing);
  update({ files });
  listFolders();
  $("empty").hidden = files.length > 0;
  explain(
    "picture",
    "No photos or clips here",
    `There are none in ${folder} or its subfolders.`,
    "Copy some in and reload this page, or start the studio on another folder.",
  );
  $("grid").focus();
  follow();
}

get("library").then(start, (error) => {
  explain("warning", "The folder cannot be read", sentence(error.message));
});
