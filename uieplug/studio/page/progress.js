// The bar of an export, which goes on in the studio whether or not this page is open.

import { post } from "./api.js";
import { $ } from "./dom.js";
import { showFailed } from "./grid/folders.js";
import { reveal } from "./menu.js";
import { askAtOnce } from "./news.js";
import { complain } from "./notices.js";
import { saved } from "./saving.js";
import { on, state } from "./state.js";
import { counted, sentence } from "./words.js";

const number = (count) => count.toLocaleString("en");

function summary({ phase, total, written, before, failed, kept, error, not_stripped: exposed }) {
  const share = (count) => `${number(count)} of ${counted(total, "file")}`;
  const made = written + before;
  if (phase === "running") return `Exporting: ${share(made + failed + kept)}`;
  if (phase === "cancelling") return "Cancelling…";
  if (phase === "cancelled") return `Cancelled after ${share(made)}`;
  if (phase === "unfinished") return `An export is unfinished: ${share(made)} made`;
  if (phase === "failed") return `The export stopped after ${share(made)}. ${sentence(error)}`;
  const parts = [`Exported ${counted(made, "file")}`];
  if (before) parts[0] += ` (${number(before)} up to date already)`;
  if (failed) parts.push(`${number(failed)} failed`);
  if (kept) parts.push(`${number(kept)} kept`);
  if (exposed.length) parts.push(`${number(exposed.length)} may give a place away`);
  return parts.join(", ");
}

// Text that is set anew would lose the user's selection of it, and be read out again.
function write(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}

function show() {
  const { export: news, exporting } = state;
  $("progress").hidden = !news;
  if (!news) return;
  const { phase, total, written, before, failed, kept, clip } = news;
  const ofClip = clip?.total ? clip.done / clip.total : 0;
  const remarks = exporting ? [] : [...news.not_stripped, ...news.remarks];
  $("progress").querySelector("progress").value =
    (written + before + failed + kept + ofClip) / (total || 1);
  write("progress-text", summary(news));
  write("progress-place", news.place);
  write("progress-clip", clip ? `${clip.name}, ${Math.round(100 * ofClip)}%` : "");
  write("remarks", remarks.join("\n"));
  $("remarks").hidden = !remarks.length;
  $("cancel").hidden = phase !== "running";
  $("resume").hidden = exporting || phase === "done";
  $("dismiss").hidden = $("show-results").hidden = exporting;
  $("show-failed").hidden = !failed;
  ask(news.asks ? kept : 0);
}

function ask(count) {
  $("question").hidden = !count;
  write(
    "question-text",
    `Replace ${counted(count, "earlier result")}? Each is larger than the new one would be, ` +
      "or was made with settings that the studio cannot make again. " +
      "Export into a subfolder to keep both.",
  );
  write("replace", `Replace ${counted(count, "result")}`);
}

const order = (what, message = {}) => post(`export/${what}`, message).then(askAtOnce);

$("resume").addEventListener("click", () => {
  saved()
    .then(() => order("resume"))
    .catch(complain);
});
$("replace").addEventListener("click", () => {
  const count = state.export.kept;
  saved()
    .then(() => order("replace", { count }))
    .catch(complain);
});
for (const id of ["cancel", "keep", "dismiss"]) {
  $(id).addEventListener("click", () => order(id).catch(complain));
}
$("show-results").addEventListener("click", () => reveal(state.export.subfolder));
$("show-failed").addEventListener("click", showFailed);
on("export", show);
