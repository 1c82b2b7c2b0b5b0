// Sends edits to the studio as they are made, in order, and keeps trying while that fails.
// It also takes over what other tabs and studios have saved.

import { get, post } from "./api.js";
import { $ } from "./dom.js";
import { alarm } from "./notices.js";
import { announce, state } from "./state.js";

const RETRY_MS = 2000;
const unsaved = new Map();
let sending = null;
let saves = 0;

export function save(file, changes) {
  unsaved.set(file, { ...unsaved.get(file), ...changes });
  saves += 1;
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
      const edits = await post("edits", message);
      for (const [file, changes] of batch) if (unsaved.get(file) === changes) unsaved.delete(file);
      adopt(
        batch.map(([file]) => file),
        edits,
      );
    }
    $("saving").textContent = "Saved";
    alarm("saving", null);
  } catch (error) {
    $("saving").textContent = "Not saved";
    alarm("saving", `Your latest edits are not saved: ${error.message}.`);
    setTimeout(() => (sending ??= Promise.resolve().then(send)), RETRY_MS);
  }
  sending = null;
}

function adopt(files, edits) {
  const isSame = (one, other) => Object.keys(other).every((key) => one?.[key] === other[key]);
  const changed = files.filter(
    (file) => edits[file.id] && !unsaved.has(file) && !isSame(file.edit, edits[file.id]),
  );
  for (const file of changed) file.edit = edits[file.id];
  if (changed.length) announce("edits");
}

addEventListener("focus", async () => {
  await sending;
  const before = saves;
  const edits = await get("edits").catch(() => ({}));
  if (saves === before) adopt(state.files, edits); // or the answer is older than the page
});

addEventListener("beforeunload", (event) => {
  if (unsaved.size) event.preventDefault();
});
