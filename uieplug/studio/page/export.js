// The export dialog.

import { post } from "./api.js";
import { $ } from "./dom.js";
import { isToExport } from "./grid/folders.js";
import { askAtOnce } from "./news.js";
import { saved } from "./saving.js";
import { state } from "./state.js";
import { counted, sentence } from "./words.js";

const form = $("export").querySelector("form");
const fields = form.elements;
const options = [...fields].filter((field) => field.name && field.name !== "scope");
let scopes;
let out;

function valueOf(field) {
  if (field.type === "checkbox") return field.checked;
  if (field.value.trim() === "") return null;
  return field.type === "number" ? field.valueAsNumber : field.value.trim();
}

function showDestination() {
  const slash = out.startsWith("/") ? "/" : "\\";
  $("destination").textContent = [out, valueOf(fields.subfolder)].filter(Boolean).join(slash);
}

export function prepareExport(folder, sharing) {
  out = folder;
  for (const field of options) {
    field[field.type === "checkbox" ? "checked" : "value"] = sharing[field.name] ?? "";
  }
  showDestination();
}

export function openExport() {
  const { files, shown, selection, current } = state;
  const left = files.filter(isToExport);
  scopes = [
    selection.size && [`The selection: ${counted(selection.size, "file")}`, [...selection]],
    shown.length < files.length && [`Those in the grid: ${counted(shown.length, "file")}`, shown],
    [`Everything: ${counted(files.length, "file")}`, files],
    files.some((file) => file.exported) && [
      `Those to export: ${counted(left.length, "file")}`,
      left,
    ],
    current && [`Only ${current.name}`, [current]],
  ].filter((scope) => scope && scope[1].length);
  fields.scope.replaceChildren(...scopes.map(([label]) => new Option(label)));
  $("export-error").hidden = true;
  $("export").showModal();
}

fields.subfolder.addEventListener("input", showDestination);
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const ids = scopes[fields.scope.selectedIndex][1].map((file) => file.id);
  const sharing = Object.fromEntries(options.map((field) => [field.name, valueOf(field)]));
  try {
    await saved();
    await post("export", { ids, sharing });
    $("export").close();
    askAtOnce();
  } catch (error) {
    Object.assign($("export-error"), { textContent: sentence(error.message), hidden: false });
  }
});
