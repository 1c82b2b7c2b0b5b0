// Keeps asking the studio how things stand. The page itself decides nothing about a file.

import { get, isIdle, Unreachable } from "./api.js";
import { complain } from "./notices.js";
import { fetchRecords, recover } from "./saving.js";
import { announce, state, update } from "./state.js";

const BUSY_MS = 250;
const CALM_MS = 2000;
const LONGEST_WAIT_MS = 1500; // for the first thumbnails, which go before all this
const REST = 3; // times as long as the records took, which is long in a folder of thousands
let revision = null; // of the records that the page has
let isFetching = false;
let wake = () => {};
let isWoken = false;

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export function askAtOnce() {
  isWoken = true;
  wake();
}

export function takeFolders(steady) {
  if (JSON.stringify(steady) !== JSON.stringify(state.steady)) update({ steady });
}

async function catchUp(latest) {
  const began = performance.now();
  isFetching = true;
  try {
    revision = latest;
    if (!(await fetchRecords())) revision = null;
  } catch (error) {
    revision = null;
    if (!(error instanceof Unreachable)) complain(error);
  }
  await pause(Math.min(REST * (performance.now() - began), 2 * CALM_MS));
  isFetching = false;
}

// Gives how long to wait before the next time.
async function ask() {
  const before = state.steady;
  const mayCheck = isIdle() && !isWoken && !document.hidden;
  isWoken = false;
  const news = await get(mayCheck ? "news/idle" : "news");
  if (state.steady === before) takeFolders(news.folders); // or the answer is older than the page
  update({
    export: news.export,
    exporting: ["running", "cancelling"].includes(news.export?.phase),
    unchecked: news.unchecked,
  });
  const isBehind = news.revision !== revision;
  if (isBehind && !isFetching) catchUp(news.revision);
  recover();
  if (state.exporting || Object.values(news.folders).some((each) => each.is_fitting))
    return BUSY_MS;
  if (news.unchecked && mayCheck) return 0;
  return isBehind || (news.unchecked && !document.hidden) ? BUSY_MS : CALM_MS;
}

export async function followNews() {
  for (let waited = 0; !isIdle(0) && !isWoken && waited < LONGEST_WAIT_MS; waited += 50) {
    await pause(50);
  }
  for (;;) {
    const wait = await ask().catch((error) => {
      if (error instanceof Unreachable) update({ export: null, exporting: false, unchecked: 0 });
      return CALM_MS;
    });
    if (!isWoken) await Promise.race([pause(wait), new Promise((resolve) => (wake = resolve))]);
  }
}

// Meanwhile another tab or program may have changed edits, files or results.
addEventListener("focus", () => {
  revision = null;
  askAtOnce();
});

// Nothing tells of a fault that has passed before the studio could confirm it.
setInterval(() => announce("retry"), 2 * CALM_MS);
