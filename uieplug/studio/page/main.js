// Starts the page.

import "./view.js";
import { get } from "./api.js";
import "./controls.js";
import { $ } from "./dom.js";
import { useDefaults } from "./edits.js";
import { prepareExport } from "./export.js";
import { explain, listFolders } from "./grid/folders.js";
import { buildLooks } from "./looks.js";
import { prepareMenu } from "./menu.js";
import "./viewer/histogram.js";
import { followNews } from "./news.js";
import { buildPanel } from "./panel.js";
import { returnToPlace } from "./place.js";
import "./viewer/pointer.js";
import "./progress.js";
import { update } from "./state.js";
import { sentence } from "./words.js";

function start(library) {
  const { key, folder, name, out, files, folders: steady } = library;
  document.title = `${name} – uieplug studio`;
  Object.assign($("title"), { textContent: name, title: folder });
  const remarks = Object.entries(library.passed_over).map(
    ([reason, names]) => `Passed over as ${reason}: ${names}`,
  );
  $("passed-over").textContent = $("passed-over").title = remarks.join("\n");
  useDefaults(library.defaults);
  buildLooks(library.looks);
  buildPanel(library.ranges);
  prepareMenu(library);
  prepareExport(out, library.sharing);
  update({ key, files, steady });
  explain(
    "picture",
    "No photos or clips here",
    `There are none in ${folder} or its subfolders.`,
    "Copy some in and reload this page, or open another folder.",
  );
  listFolders();
  returnToPlace();
  if (document.activeElement === document.body) $("grid").focus({ preventScroll: true });
  followNews();
}

get("library").then(start, (error) => {
  explain("warning", "The folder cannot be read", sentence(error.message));
});
