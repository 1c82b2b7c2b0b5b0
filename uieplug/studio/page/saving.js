// Sends edits to the studio as they are made, in order, and takes over its records of the files.

import { get, post, Unreachable } from "./api.js";
import { $ } from "./dom.js";
import { alarm, toast } from "./notices.js";
import { announce, state, update } from "./state.js";
import { counted } from "./words.js";

const RETRY_MS = 2000;
const FACTS = ["problem", "version", "exported", "flags", "failure", "note"];
const KEPT = "Your edits are kept in this browser, and are saved when you open this folder again.";
const unsaved = new Map();
let sending = null;
let clock = 0;

export function save(file, changes) {
  unsaved.set(file, { ...unsaved.get(file), ...changes });
  Object.assign(file, { savedAt: ++clock, exported: undefined }); // until the studio says otherwise
  $("saving").textContent = "Saving…";
  sending ??= Promise.resolve().then(send);
}

export async function saved() {
  await sending;
  if (unsaved.size) throw new Error("the latest edits are not saved yet");
}

async function send() {
  try {
    while (unsaved.size) {
      const batch = [...unsaved];
      const message = Object.fromEntries(batch.map(([file, changes]) => [file.id, changes]));
      const records = await post("edits", message);
      for (const [file, changes] of batch) {
        if (unsaved.get(file) === changes) unsaved.delete(file);
        file.savedAt = ++clock;
      }
      adopt(records, clock);
    }
    $("saving").textContent = "Saved";
    alarm("saving", null);
  } catch (error) {
    $("saving").textContent = "Not saved";
    if (error instanceof Unreachable && keepInBrowser()) {
      alarm("saving", KEPT);
    } else {
      alarm("saving", `Your latest edits are not saved: ${error.message}.`);
      setTimeout(() => (sending ??= Promise.resolve().then(send)), RETRY_MS);
    }
  }
  sending = null;
}

// Gives false if a record was older than an edit of this page, and so was passed over.
function adopt(records, askedAt) {
  const isSame = (one, other) => Object.keys(other).every((key) => one?.[key] === other[key]);
  const told = state.files.filter((file) => records[file.id]);
  const files = told.filter((file) => !unsaved.has(file) && !(file.savedAt > askedAt));
  const topics = new Set(["records"]);
  for (const file of files) {
    const record = records[file.id];
    if (record.edit ? !isSame(file.edit, record.edit) : file.edit && record.version) {
      file.edit = record.edit ?? null;
      topics.add("edits");
    }
    if ("version" in file && file.version !== record.version)
      file.rewrites = (file.rewrites ?? 0) + 1;
    for (const fact of FACTS) file[fact] = record[fact];
  }
  announce(...topics);
  return files.length === told.length;
}

export async function fetchRecords() {
  const askedAt = clock;
  const isWhole = adopt(await get("files"), askedAt);
  update({ hasRecords: true });
  return isWhole;
}

// A studio that is started again has another token, so only its own page can save these.
const storageKey = () => `unsaved edits of ${state.key}`;

function keptInBrowser() {
  try {
    return JSON.parse(localStorage.getItem(storageKey())) ?? {};
  } catch {
    return {}; // the browser allows no storage
  }
}

function keepInBrowser() {
  const kept = keptInBrowser();
  for (const [{ id, version }, changes] of unsaved) {
    kept[id] = { version, changes: { ...kept[id]?.changes, ...changes } };
  }
  try {
    localStorage.setItem(storageKey(), JSON.stringify(kept));
  } catch {
    return false;
  }
  unsaved.clear();
  return true;
}

// Another card's file of the same name gets none of them.
export function recover() {
  if (!state.hasRecords) return;
  const kept = keptInBrowser();
  const files = state.files.filter(
    ({ id, version }) => kept[id] && version && (kept[id].version ?? version) === version,
  );
  if (!files.length) return;
  for (const file of files) {
    save(file, { ...kept[file.id].changes, ...unsaved.get(file) });
    delete kept[file.id];
  }
  if (Object.keys(kept).length) localStorage.setItem(storageKey(), JSON.stringify(kept));
  else localStorage.removeItem(storageKey());
  toast(`Got back the edits of ${counted(files.length, "file")}`, 5);
}

addEventListener("beforeunload", (event) => {
  if (unsaved.size) event.preventDefault();
});
