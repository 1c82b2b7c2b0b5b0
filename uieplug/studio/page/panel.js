// The sliders.

import { $, element } from "./dom.js";
import { defaultOf, editOf } from "./edits.js";
import { tie, tieReset } from "./holding.js";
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
  { key: "dehaze", label: "Dehaze", section: "light", written: points },
  { key: "sharpen", label: "Sharpen", section: "detail", written: percent },
  { key: "despeckle", label: "Despeckle", section: "detail", written: percent },
];

function addSlider({ key, label, section }, [min, max], number) {
  const input = element("input", { id: key, type: "range", min, max, step: 0.01 });
  const title = `${number <= MOST_KEYS ? `Key ${number}. ` : ""}A double click resets it.`;
  const parts = [element("label", { htmlFor: key, textContent: label }), element("output"), input];
  const row = element("div", { className: "slider", title }, ...parts);
  tie(input, () => ({ [key]: input.valueAsNumber }));
  tieReset(input, () => ({ [key]: defaultOf(key) }));
  $(section).append(row);
}

function refresh() {
  if (!state.current) return;
  const edit = editOf(state.current);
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
  on("current draft edits", refresh);
}
