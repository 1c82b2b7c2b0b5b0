// Draws the levels that the studio has counted, and says how much is clipped.

import { $ } from "../dom.js";
import { on, state } from "../state.js";

const COLOURS = ["#a3423d", "#3a8149", "#375db0"];
const WORTH_A_WARNING = 0.001;

function showClipped(node, share, what) {
  node.textContent = share === undefined ? "" : `${(100 * share).toFixed(1)}%`;
  node.title = `Of the picture, this much is ${what}`;
  node.classList.toggle("is-clipped", share >= WORTH_A_WARNING);
}

// A correction that stretches the levels leaves a comb, which says nothing of the picture.
const smoothed = (counts) =>
  counts.map(
    (count, bin) => ((counts[bin - 1] ?? count) + 2 * count + (counts[bin + 1] ?? count)) / 4,
  );

function draw() {
  const canvas = $("histogram");
  const { histogram = [], crushed, burnt } = state.facts ?? {};
  showClipped($("crushed"), crushed, "pure black");
  showClipped($("burnt"), burnt, "at white in some channel");
  const width = (canvas.width = canvas.clientWidth * devicePixelRatio);
  const height = (canvas.height = canvas.clientHeight * devicePixelRatio);
  const context = canvas.getContext("2d");
  // A spike, such as even water makes, would flatten all the rest.
  const counts = histogram.flat().sort((one, other) => other - one);
  const highest = 1.25 * counts[Math.floor(counts.length / 50)] || counts[0] || 1;
  context.globalCompositeOperation = "screen";
  histogram.forEach((channel, index) => {
    context.beginPath();
    context.moveTo(0, height);
    smoothed(channel).forEach((count, bin) => {
      context.lineTo((bin / (channel.length - 1)) * width, height * (1 - count / highest));
    });
    context.lineTo(width, height);
    context.fillStyle = COLOURS[index];
    context.fill();
  });
}

on("facts", draw);
new ResizeObserver(draw).observe($("histogram"));
