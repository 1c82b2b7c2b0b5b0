// A LUT that is made from one frame. While it is on, the clip is seen through it.

import { askAbout } from "../api.js";
import { $, element } from "../dom.js";
import { editOf, lookOf } from "../edits.js";
import { complain, toast } from "../notices.js";
import { on, state, update } from "../state.js";
import { pause } from "./timeline.js";
import { clock } from "../words.js";

let underWay = null;
let compared = null;

const request = () => ({
  ...lookOf(state.current),
  edit: editOf(state.current),
  lut_at: state.lutAt,
});
const span = ({ start, end }) => `${clock(start)}–${clock(end)}`;

export function lutFromHere() {
  pause();
  update({ lutAt: state.seconds });
}

export async function downloadLut() {
  const { current } = state;
  toast("Making the LUT…", 600);
  try {
    const response = await askAbout(current, "lut", request());
    const download = current.name
      .split("/")
      .at(-1)
      .replace(/\.\w+$/, ".cube");
    const href = URL.createObjectURL(await response.blob());
    element("a", { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    toast(`Made ${download}`);
  } catch (error) {
    complain(error);
  }
}

function verdict(stretches) {
  const good = stretches.filter(({ serves }) => serves);
  if (good.length === stretches.length) return "It serves the whole clip.";
  const worst = Math.max(...stretches.map(({ levels }) => levels));
  const where = good.length
    ? `It serves ${good.map(span).join(", ")}. Where the timeline is orange, it`
    : "It";
  const remedy = "Make one for each part, or export the clip.";
  return `One table cannot serve this clip. ${where} is up to ${worst} levels off. ${remedy}`;
}

function mark({ start, end }) {
  const band = element("i");
  const percent = (seconds) => `${(100 * seconds) / state.facts.duration}%`;
  Object.assign(band.style, { left: percent(start), width: percent(end - start) });
  return band;
}

async function compare(signal) {
  const source = `LUT from the frame at ${clock(state.lutAt)}.`;
  $("lut-text").textContent = `${source} Comparing it with the rest of the clip…`;
  try {
    const stretches = await (await askAbout(state.current, "lut-errors", request(), signal)).json();
    $("lut-text").textContent = `${source} ${verdict(stretches)}`;
    $("lut-marks").replaceChildren(...stretches.filter(({ serves }) => !serves).map(mark));
  } catch (error) {
    if (!signal.aborted) $("lut-text").textContent = source;
    complain(error);
  }
}

on("lutAt edits steady", () => {
  const isOn = state.lutAt !== null;
  if (compared === (compared = isOn && JSON.stringify(request()))) return;
  underWay?.abort();
  $("lut").hidden = !isOn;
  $("divider").lastElementChild.textContent = isOn ? "LUT" : "After";
  $("lut-marks").replaceChildren();
  if (isOn) compare((underWay = new AbortController()).signal);
});
