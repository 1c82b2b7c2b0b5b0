// Requests to the studio. Its token is in the page's own path, so relative addresses carry it.

import { alarm } from "./notices.js";

const STOPPED = "The studio has stopped. Start it again, and use the page that it opens.";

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

// `what` is picture, thumbnail, neutral, preview or lut.
export function askAbout(file, what, asked, signal) {
  const query = new URLSearchParams({ q: JSON.stringify(asked) });
  return request(`files/${file.id}/${what}?${query}`, { signal });
}
