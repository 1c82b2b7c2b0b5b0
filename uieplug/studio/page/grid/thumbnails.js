// Fetches the thumbnails that are in sight, a few at a time, so that scrolling leaves no backlog.

import { askAbout, Unreachable } from "../api.js";
import { lookOf } from "../edits.js";
import { announce, on } from "../state.js";

// A browser has six connections to a server, and the large picture must always find one.
const AT_ONCE = Math.min(4, Math.max(2, navigator.hardwareConcurrency));
const MOST_KEPT = 4000;

const kept = new Map(); // by file, the least recently seen first
const underWay = new Set();
let wanted = [];
let isPaused = false;

// { url } or { error }; while a new one is on its way, the old one.
export const thumbnailOf = (file) => kept.get(file);

export function want(files) {
  wanted = files;
  for (const file of files) {
    const thumbnail = kept.get(file);
    if (kept.delete(file)) kept.set(file, thumbnail);
  }
  fetchMore();
}

// The large picture has the processor to itself.
export function pauseThumbnails(pause) {
  isPaused = pause;
  fetchMore();
}

const isCurrent = (file) => kept.get(file)?.look === JSON.stringify(lookOf(file));

function fetchMore() {
  for (const file of wanted) {
    if (isPaused || underWay.size >= AT_ONCE) return;
    if (!file.problem && !file.draft && !underWay.has(file) && !isCurrent(file)) fetchOne(file);
  }
}

async function fetchOne(file) {
  const thumbnail = { look: JSON.stringify(lookOf(file)) };
  underWay.add(file);
  try {
    const response = await askAbout(file, "thumbnail", lookOf(file));
    thumbnail.url = URL.createObjectURL(await response.blob());
  } catch (error) {
    if (error instanceof Unreachable) return;
    thumbnail.error = error.message;
  } finally {
    underWay.delete(file);
  }
  forget(kept.has(file) || kept.size < MOST_KEPT ? file : kept.keys().next().value);
  kept.set(file, thumbnail);
  announce("thumbnails");
  fetchMore();
}

on("retry", () => {
  for (const thumbnail of kept.values()) if (thumbnail.error) thumbnail.look = null;
  fetchMore();
});

// Once the studio knows what is wrong with a file, its word counts, also for when that is over.
on("records", () => {
  for (const file of kept.keys()) if (file.problem) forget(file);
});

function forget(file) {
  URL.revokeObjectURL(kept.get(file)?.url);
  kept.delete(file);
}
