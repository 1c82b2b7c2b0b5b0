// The method and the sliders.

import { get } from "./api.js";
import { $, element } from "./dom.js";
import { commit, defaultOf, draft, editOf } from "./edits.js";
import { complain } from "./notices.js";
import { on, state } from "./state.js";

const signed = (text, value) => (value > 0 ? `+${text}` : text.replace("-", "−"));
const percent = (value) => `${Math.round(100 * value)}%`;
const points = (value) => signed(`${Math.round(100 * value)}`, value);
const stops = (value) => signed(value.toFixed(2), value);

export const MOST_KEYS = 9;

// In the order of their keys, from 1.
export const SLIDERS = [
  { key: "strength", label: "Strength", section: "correction", written: percent },
  { key: "exposure", label: "Exposure", section: "light", written: stops },
  { key: "contrast", label: "Contrast", section: "light", written: points },
  { key: "warmth", label: "Warmth", section: "colour", written: points },
  { key: "tint", label: "Tint", section: "colour", written: points },
  { key: "saturation", label: "Saturation", section: "colour", written: points },
  { key: "water_blue", label: "Blue water", section: "colour", written: points },
  { key: "denoise", label: "Denoise colour", section: "detail", written: percent },
  { key: "denoise_luma", label: "Denoise grain", section: "detail", written: percent },
  { key: "shadows", label: "Shadows", section: "light", written: points },
  { key: "highlights", label: "Highlights", section: "light", written: points },
];

function addSlider({ key, label, section }, [min, max], number) {
  const input = element("input", { id: key, type: "range", min, max, step: 0.01 });
  const title = `${number <= MOST_KEYS ? `Key ${number}. ` : ""}A double click resets it.`;
  const parts = [element("label", { htmlFor: key, textContent: label }), element("output"), input];
  const row = element("div", { className: "slider", title }, ...parts);
  const set = (value, control) => commit([state.current], { [key]: value }, control);
  input.addEventListener("input", () => draft(state.current, { [key]: input.valueAsNumber }));
  input.addEventListener("change", () => set(input.valueAsNumber, key));
  // A slider that comes back to where it began tells of no change.
  input.addEventListener("pointerup", () => state.current.draft && set(input.valueAsNumber, key));
  row.addEventListener("dblclick", () => set(defaultOf(key), key));
  input.addEventListener("keydown", (event) => {
    if (["0", "Delete", "Backspace"].includes(event.key)) set(defaultOf(key));
  });
  $(section).append(row);
}

function offer(name, summary = "") {
  const known = [...$("method").options].find((option) => option.value === name);
  const option = known ?? $("method").appendChild(new Option(name, name));
  option.title ||= summary;
}

function refresh() {
  if (!state.current) return;
  const edit = editOf(state.current);
  offer(edit.method); // its plugin may be gone, or the list not here yet
  $("method").value = edit.method;
  $("summary").textContent = $("summary").title = $("method").selectedOptions[0].title;
  for (const { key, written } of SLIDERS) {
    const input = $(key);
    const share = (value) => (value - input.min) / (input.max - input.min);
    input.value = edit[key];
    input.previousElementSibling.textContent = input.ariaValueText = written(edit[key]);
    input.parentElement.classList.toggle("is-moved", edit[key] !== defaultOf(key));
    input.style.setProperty("--from", share(Math.min(0, edit[key])));
    input.style.setProperty("--to", share(Math.max(0, edit[key])));
  }
}

export function buildPanel(ranges) {
  SLIDERS.forEach((slider, index) => addSlider(slider, ranges[slider.key], index + 1));
  $("method").addEventListener("change", () =>
    commit([state.current], { method: $("method").value }),
  );
  on("current draft edits", refresh);
}

// Finding the plugins takes a moment, so it waits until a picture is opened.
let methods;
on("view", () => {
  methods ??= get("methods").then((all) => {
    all.forEach((each) => offer(...each));
    refresh();
  }, complain);
});
