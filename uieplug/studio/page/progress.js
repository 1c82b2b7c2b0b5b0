// Follows an export, which goes on in the studio whether or not this page is open.

import { get, post } from "./api.js";
import { $ } from "./dom.js";
import { fetchFlags } from "./grid/flags.js";
import { showFailed } from "./grid/folders.js";
import { complain } from "./notices.js";
import { saved } from "./saving.js";
import { announce, state, update } from "./state.js";
import { counted, sentence } from "./words.js";

const POLL_MS = 250;
let isFollowing = false;

function summary({ phase, total, written, before, failed, kept, error, not_stripped: exposed }) {
  const done = `${(written + before + failed + kept).toLocaleString("en")} of ${counted(total, "file")}`;
  if (phase === "running") return `Exporting: ${done}`;
  if (phase === "cancelling") return "Cancelling…";
  if (phase === "cancelled") return `Cancelled after ${done}`;
  if (phase === "failed") return `The export stopped. ${sentence(error)}`;
  const parts = [`Exported ${counted(written, "file")}`];
  if (before) parts.push(`${before.toLocaleString("en")} finished before`);
  if (failed) parts.push(`${failed.toLocaleString("en")} failed`);
  if (kept) parts.push(`${kept.toLocaleString("en")} kept`);
  if (exposed.length) parts.push(`${exposed.length.toLocaleString("en")} may give a place away`);
  return parts.join(", ");
}

function show(news) {
  const { phase, total, written, before, failed, kept, clip } = news;
  const exporting = ["running", "cancelling"].includes(phase);
  const ofClip = clip?.total ? clip.done / clip.total : 0;
  $("progress").hidden = false;
  $("progress").querySelector("progress").value =
    (written + before + failed + kept + ofClip) / (total || 1);
  $("progress-text").textContent = summary(news);
  $("progress-clip").textContent = clip ? `${clip.name}, ${Math.round(100 * ofClip)}%` : "";
  $("cancel").hidden = phase !== "running";
  $("resume").hidden = !["cancelled", "failed"].includes(phase);
  $("dismiss").hidden = exporting;
  $("show-failed").hidden = !failed;
  showRemarks(exporting ? [] : [...news.not_stripped, ...news.remarks]);
  ask(exporting ? 0 : kept);
  update({ exporting });
}

function showRemarks(remarks) {
  $("remarks").textContent = remarks.join("\n");
  $("remarks").hidden = !remarks.length;
}

function ask(count) {
  $("question").hidden = !count;
  $("question-text").textContent =
    `Replace ${counted(count, "earlier result")}? Each is larger than the new one would be, ` +
    "or was made with settings or weights that the studio cannot make again. " +
    "Export into a subfolder to keep both.";
  $("replace").textContent = `Replace ${counted(count, "result")}`;
  $("replace").value = count;
}

export async function follow() {
  if (isFollowing) return;
  isFollowing = true;
  const byId = new Map(state.files.map((file) => [file.id, file]));
  try {
    for (let seen = 0; ; await new Promise((wake) => setTimeout(wake, POLL_MS))) {
      const news = await get(`export?since=${seen}`);
      if (news.phase === "idle") break;
      seen += news.outcomes.length;
      for (const { id, state: end, cause, note } of news.outcomes) {
        const isDone = end === "written" || end === "before";
        if (byId.has(id)) byId.get(id).outcome = { isDone, cause, note };
      }
      if (news.outcomes.length) announce("outcomes");
      show(news);
      if (!state.exporting) break;
    }
  } catch (error) {
    complain(error);
  }
  isFollowing = false;
  await fetchFlags(); // also on opening the page, when there is no export to follow
}

$("cancel").addEventListener("click", () => post("export/cancel", {}).catch(complain));
$("resume").addEventListener("click", () => {
  saved()
    .then(() => post("export/resume", {}))
    .then(follow, complain);
});
$("replace").addEventListener("click", () => {
  saved()
    .then(() => post("export/replace", { count: Number($("replace").value) }))
    .then(follow, complain);
});
$("keep").addEventListener("click", () => ask(0));
$("dismiss").addEventListener("click", () => ($("progress").hidden = true));
$("show-failed").addEventListener("click", showFailed);
