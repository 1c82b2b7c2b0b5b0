// Ends the studio, from either of its pages.

import { post } from "./api.js";
import { element } from "./dom.js";
import { complain } from "./notices.js";

const QUESTION = "An export is running. Stop it and quit? You can resume it next time.";

export async function quit() {
  try {
    const hasEnded =
      (await post("quit", {})) || (confirm(QUESTION) && (await post("quit", { anyway: true })));
    if (!hasEnded) return;
  } catch (error) {
    return complain(error);
  }
  const heading = element("h2", { textContent: "The studio has ended" });
  const text = element("p", { textContent: "Your edits are saved. You can close this tab." });
  document.body.append(element("div", { id: "ended", className: "message" }, heading, text));
  for (const each of document.body.children) each.inert = each.id !== "ended";
}
