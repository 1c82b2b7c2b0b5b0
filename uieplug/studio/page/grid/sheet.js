// The grid and the filmstrip. Only the tiles in sight exist, however many files there are.

import { $, element } from "../dom.js";
import { on, state } from "../state.js";
import { want } from "./thumbnails.js";
import { Tile } from "./tile.js";

const LINES_AHEAD = 1;

class Sheet {
  // `measure` takes the sheet's element, and gives the tiles' size and how many lie in a line.
  constructor(root, view, isSideways, measure) {
    Object.assign(this, { root, view, isSideways, measure, tiles: new Map() });
    this.paper = root.appendChild(element("div", { className: "paper" }));
    root.addEventListener("scroll", () => {
      if (state.view === view && root[this.layOut().scroll] !== this.scrolled) this.noteTop();
      this.render();
    });
    new ResizeObserver(() => this.scrollTo(this.top)).observe(root);
    on("list shown current view", () => this.follow());
    on("selection edits thumbnails records steady", () => this.render());
  }

  // It goes to the current file when the user does. A list that changes by itself stays in place.
  follow() {
    const { list, shown, view } = state;
    const stays = this.seen?.list === list && this.seen.view === view && this.seen.shown !== shown;
    if (this.seen?.list !== list) this.top = null;
    this.seen = { list, shown, view };
    this.scrollTo(this.top);
    if (!stays) this.reveal();
  }

  // The first file in sight, and how much of its line is scrolled away.
  noteTop() {
    const { inLine, pitch, scroll } = this.layOut();
    const lines = (this.scrolled = this.root[scroll]) / pitch;
    const index = Math.floor(lines) * inLine;
    this.top = { file: state.shown[index], index, share: lines % 1 };
  }

  scrollTo(top) {
    if (state.view !== this.view) return;
    const { inLine, pitch, scroll } = this.layOut();
    const found = state.shown.indexOf(top?.file);
    const line = Math.floor((found < 0 ? (top?.index ?? 0) : found) / inLine);
    this.root[scroll] = (line + (top?.share ?? 0)) * pitch;
    Object.assign(this, { top, scrolled: this.root[scroll] });
    this.render();
  }

  // The same sums serve both directions.
  layOut() {
    const { root, isSideways } = this;
    const { width, height, inLine } = this.measure(root);
    const pitch = isSideways ? width : height;
    const length = Math.ceil(state.shown.length / inLine) * pitch;
    this.paper.style[isSideways ? "width" : "height"] = `${length}px`;
    const room = isSideways ? root.clientWidth : root.clientHeight;
    return { width, height, inLine, pitch, room, scroll: isSideways ? "scrollLeft" : "scrollTop" };
  }

  reveal() {
    if (state.view !== this.view) return;
    const { inLine, pitch, room, scroll } = this.layOut();
    const at = Math.floor(state.shown.indexOf(state.current) / inLine) * pitch;
    const margin = pitch / (this.isSideways ? 1 : 8);
    this.root[scroll] = Math.min(
      at - margin,
      Math.max(this.root[scroll], at + pitch + margin - room),
    );
    if (this.root[scroll] !== this.scrolled) this.noteTop();
    this.render();
  }

  render() {
    if (state.view !== this.view) return;
    const { root, paper, tiles } = this;
    const { width, height, inLine, pitch, room, scroll } = this.layOut();
    const top = Math.floor(root[scroll] / pitch) * inLine;
    const first = Math.max(0, top - LINES_AHEAD * inLine);
    const last = (Math.ceil((root[scroll] + room) / pitch) + LINES_AHEAD) * inLine;
    const files = room ? state.shown.slice(first, last) : [];
    for (const [file, tile] of tiles) {
      if (!files.includes(file) && tiles.delete(file)) tile.root.remove();
    }
    files.forEach((file, offset) => {
      if (!tiles.has(file)) {
        tiles.set(file, new Tile(file, `${root.id}-${file.id}`));
        paper.append(tiles.get(file).root);
      }
      const tile = tiles.get(file);
      const index = first + offset;
      const place = [index % inLine, Math.floor(index / inLine)];
      const [column, row] = this.isSideways ? place.reverse() : place;
      const box = { left: column * width, top: row * height, width, height };
      for (const [side, pixels] of Object.entries(box)) tile.root.style[side] = `${pixels}px`;
      Object.assign(tile.root, { ariaPosInSet: index + 1, ariaSetSize: state.shown.length });
      tile.refresh();
    });
    root.setAttribute("aria-activedescendant", tiles.get(state.current)?.root.id ?? "");
    want([...files.slice(top - first), ...files.slice(0, top - first)]);
  }
}

export const grid = new Sheet($("grid"), "grid", false, (root) => {
  const room = root.firstElementChild.clientWidth || 1;
  const inLine = Math.max(1, Math.round(room / (room < 600 ? 170 : 250)));
  const width = Math.floor(room / inLine);
  return { width, height: Math.round(width * 0.7) + 28, inLine };
});

new Sheet($("strip"), "picture", true, () => ({ width: 96, height: 68, inLine: 1 }));

$("strip").addEventListener("wheel", (event) => ($("strip").scrollLeft += event.deltaY), {
  passive: true,
});
