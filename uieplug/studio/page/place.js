// Where the user is. Back returns to the last view or folder, and a reload to the very picture.

import { isList, isSpecial, showList } from "./grid/folders.js";
import { grid } from "./grid/sheet.js";
import { on, state, update } from "./state.js";

let isTravelling = false;

const here = () => ({ list: state.list, view: state.view });
const fileOf = (id) => state.shown.find((file) => file.id === id);

function goTo({ list, view }, current) {
  isTravelling = true;
  for (const dialog of document.querySelectorAll("dialog[open]")) dialog.close();
  showList(isList(list) ? list : "");
  update({ current: fileOf(current) ?? state.current });
  update({ view: state.current ? view : "grid" });
  isTravelling = false;
  history.replaceState(here(), "");
}

function lastSeen() {
  try {
    return JSON.parse(sessionStorage.getItem(state.key)) ?? {};
  } catch {
    return {}; // the browser allows no storage
  }
}

export function returnToPlace() {
  const [place, { current, top }] = [history.state, history.state ? lastSeen() : {}];
  const arrive = () => {
    goTo(place ?? here(), current);
    if (fileOf(top)) grid.scrollTo({ file: fileOf(top), share: 0 });
  };
  arrive();
  if (isSpecial(place?.list)) on("hasRecords", arrive); // which say what is in that list
  on("list view", () => isTravelling || history.pushState(here(), ""));
  addEventListener("popstate", () => goTo(history.state ?? { list: "", view: "grid" }));
  addEventListener("pagehide", () => {
    const seen = { current: state.current?.id, top: grid.top?.file?.id };
    sessionStorage.setItem(state.key, JSON.stringify(seen));
  });
}
