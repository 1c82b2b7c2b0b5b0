// One file's place in the grid or the filmstrip.

import { element, icon } from "../dom.js";
import { isEdited } from "../edits.js";
import { extendTo, toggle } from "./selection.js";
import { state, update } from "../state.js";
import { thumbnailOf } from "./thumbnails.js";
import { sentence } from "../words.js";

const mark = (className, title, name) => element("span", { className, title }, icon(name));

export const failureOf = (file) =>
  file.problem ??
  thumbnailOf(file)?.error ??
  (file.failure && `its export failed: ${file.failure}`);

export function remarkOn(file) {
  const notes = [file.flags && `its result is flagged: ${file.flags}`, file.note].filter(Boolean);
  return sentence(failureOf(file) ?? notes.join("; "));
}

export class Tile {
  constructor(file, id) {
    this.file = file;
    this.image = element("img", { alt: "", draggable: false });
    // The usual shapes fill the frame, since a sliver beside them looks like a fault.
    this.image.addEventListener("load", ({ target: { naturalWidth, naturalHeight, style } }) => {
      style.objectFit = Math.abs(naturalWidth / naturalHeight - 1.42) < 0.1 ? "cover" : "";
    });
    this.cause = element("span");
    const tick = mark("tick", "Select", "check");
    const cause = element("p", { className: "cause" }, icon("warning"), this.cause);
    const frame = element("div", { className: "frame" }, this.image, cause, tick);
    if (file.is_clip) frame.append(mark("clip", "A clip", "play"));
    this.exported = mark("exported", "Exported", "check");
    const caption = element(
      "div",
      { className: "caption" },
      element("span", { className: "name", textContent: file.name.split("/").at(-1) }),
      mark("edited", "Adjusted", "sliders"),
      this.exported,
    );
    this.root = element("div", { id, className: "tile", role: "option" }, frame, caption);
    this.root.ariaLabel = file.name;
    this.root.addEventListener("click", (event) => {
      if (event.shiftKey) extendTo(file);
      else if (event.ctrlKey || event.metaKey || tick.contains(event.target)) toggle(file);
      else update({ current: file, view: "picture" });
    });
  }

  refresh() {
    const { file, root, image } = this;
    const url = thumbnailOf(file)?.url;
    const failure = failureOf(file);
    const remark = remarkOn(file);
    const places = file.exported?.map((subfolder) => subfolder || "the results folder");
    this.exported.title = `Exported, as it is now, to ${places?.join(" and ")}`;
    if (url && image.src !== url) image.src = url;
    this.cause.textContent = remark;
    root.title = `${file.name}\n${remark}`.trim();
    root.ariaSelected = state.selection.has(file);
    const classes = {
      "is-current": file === state.current,
      "is-loaded": url,
      "is-failed": failure,
      "has-remark": remark,
      "is-edited": isEdited(file),
      "is-exported": file.exported,
    };
    for (const [name, is] of Object.entries(classes)) root.classList.toggle(name, Boolean(is));
  }
}
