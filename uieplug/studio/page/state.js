// What the page shows, and a way for its parts to hear of changes.

export const state = {
  key: null, // of the folder and its output folder
  files: [],
  hasRecords: false, // whether the studio has yet told of their results and faults
  unchecked: 0, // how many of them it has still to try
  steady: {}, // by name, the folders that have been set to one look or to a survey
  list: "", // which of the files the grid shows; see grid/folders.js
  shown: [], // those that the grid holds now
  current: null,
  selection: new Set(),
  view: "grid", // or "picture"
  seconds: 0, // within the current clip
  facts: null, // of the current picture, once it has come: its size, histogram and duration
  compare: true,
  clipping: false,
  specks: false,
  zoomed: false,
  picking: false,
  cropping: false,
  playing: false,
  lutAt: null, // the time of the frame whose LUT the clip is seen through
  export: null, // how the latest one stands
  exporting: false,
};

// For a file or a folder: the setting of the nearest folder that has one, unless that is "each".
export function steadinessOf(name) {
  const around = Object.keys(state.steady).filter((folder) => name.startsWith(folder));
  const folder = around.sort().at(-1);
  const setting = state.steady[folder];
  return setting && setting.kind !== "each" ? { folder, ...setting } : null;
}

const listeners = [];

// A topic is a key of `state`, or another name that is given to `announce`.
export function on(topics, listener) {
  listeners.push({ topics: topics.split(" "), listener });
}

export function announce(...changed) {
  for (const { topics, listener } of listeners) {
    if (topics.some((topic) => changed.includes(topic))) listener();
  }
}

export function update(changes) {
  const changed = Object.keys(changes).filter((key) => state[key] !== changes[key]);
  Object.assign(state, changes);
  announce(...changed);
}
