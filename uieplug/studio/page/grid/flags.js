// Which files have a result that `uieplug review` flags.

import { get } from "../api.js";
import { complain } from "../notices.js";
import { announce, state } from "../state.js";

export async function fetchFlags() {
  try {
    const flags = await get("flags");
    for (const file of state.files) file.flags = flags[file.id];
    announce("outcomes");
  } catch (error) {
    complain(error);
  }
}
