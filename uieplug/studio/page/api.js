// Requests to the studio. Its token is in the page's own path, so relative addresses carry it.

import { alarm } from "./notices.js";

const STOPPED = "The studio has stopped. Start it again, and use the page that it opens.";
const IDLE_MS = 1000;
let underWay = 0;
let lastAnswer = -Infinity;

export class Unreachable extends Error {}

async function request(address, options) {
  let response;
  try {
    response = await fetch(address, options);
  } catch (error) {
    if (error.name === "AbortError") throw error;
  }
  // A studio that was started again on the same port has another token.
  const isGone = !response || response.status === 403;
  alarm("connection", isGone ? STOPPED : null);
  if (isGone) throw new Unreachable("the studio has stopped");
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export const get = async (address) => (await request(address)).json();

export async function post(address, message) {
  const body = JSON.stringify(message);
  // With keepalive, which browsers allow for small bodies, a last edit outlives its tab.
  return (await request(address, { method: "POST", body, keepalive: body.length < 8192 })).json();
}

// `what` is picture, thumbnail, neutral, preview, lut or lut-errors.
export async function askAbout(file, what, asked, signal) {
  const query = new URLSearchParams({ q: JSON.stringify(asked) });
  underWay += 1;
  try {
    return await request(`files/${file.id}/${what}?${query}`, { signal });
  } finally {
    underWay -= 1;
    lastAnswer = performance.now();
  }
}

// Whether no picture has been waited for in that long.
export const isIdle = (ms = IDLE_MS) => !underWay && performance.now() - lastAnswer >= ms;
