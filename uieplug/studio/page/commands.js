// All that a user can ask for. Buttons, keys and the list of keys all come from this table.

import "./viewer/clip.js";
import * as crop from "./viewer/crop.js";
import { $ } from "./dom.js";
import * as edits from "./edits.js";
import { openExport } from "./export.js";
import { nextFolder } from "./grid/folders.js";
import { pan } from "./viewer/geometry.js";
import { openLooks } from "./looks.js";
import { downloadLut, lutFromHere } from "./viewer/lut.js";
import { moveAim, pick } from "./viewer/neutral.js";
import { MOST_KEYS, SLIDERS } from "./panel.js";
import { chosen, leader, select, step, toggle } from "./grid/selection.js";
import { grid } from "./grid/sheet.js";
import { moveDivider } from "./viewer/stage.js";
import { state, update } from "./state.js";
import { pause, position, seek, trimHere } from "./viewer/timeline.js";

const hasFile = () => state.current !== null;
const inGrid = () => hasFile() && state.view === "grid";
const inEditor = () => hasFile() && state.view === "picture";
const hasPicture = () => inEditor() && state.facts !== null;
const hasClip = () => hasPicture() && state.current.is_clip;
const hasLut = () => hasClip() && state.lutAt !== null;
const inCrop = () => hasPicture() && state.cropping;
const toReset = () => (inGrid() ? chosen() : [state.current]);

const flag = (name) => ({ run: () => update({ [name]: !state[name] }), isOn: () => state[name] });

const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function arrow({ key, shiftKey }) {
  const [right, down] = DIRECTIONS[key];
  const far = (pixels) => [right, down].map((way) => way * pixels * devicePixelRatio);
  if (state.picking) moveAim(...far(shiftKey ? 40 : 6));
  else if (state.cropping) crop.nudgeCrop(right, down, shiftKey);
  else if (hasPicture() && state.zoomed && shiftKey) pan(...far(200));
  else step(right + down * (inGrid() ? grid.layOut().inLine : 1), shiftKey);
}

function jump({ key, shiftKey }) {
  const { inLine, room, pitch } = grid.layOut();
  const page = inGrid() ? inLine * Math.max(1, Math.floor(room / pitch)) : 10;
  step({ Home: -Infinity, End: Infinity, PageUp: -page, PageDown: page }[key], shiftKey);
}

function back() {
  if (state.picking) update({ picking: false });
  else if (state.cropping) update({ cropping: false });
  else if (state.playing) pause();
  else if (inGrid()) select([]);
  else if (document.activeElement.matches("input, select")) $("stage").focus();
  else if (hasLut()) update({ lutAt: null });
  else update(state.zoomed ? { zoomed: false } : { view: "grid" });
}

// Of the commands that share a key, the first that can run does. `shown` is for the list of keys.
export const GROUPS = {
  "Moving about": {
    arrow: {
      label: "Go to another file; with Shift, select",
      keys: Object.keys(DIRECTIONS),
      shown: ["←", "→", "↑", "↓"],
      can: hasFile,
      run: arrow,
    },
    jump: {
      label: "Go further",
      keys: ["Home", "End", "PageUp", "PageDown"],
      shown: ["Home", "End"],
      can: hasFile,
      run: jump,
    },
    pick: { keys: ["Enter"], can: () => state.picking, run: pick },
    endCrop: { label: "Leave the crop tool", keys: ["Enter"], can: inCrop, run: back },
    open: {
      label: "Adjust one picture",
      keys: ["Enter"],
      can: hasFile,
      run: () => update({ view: "picture" }),
      isOn: inEditor,
    },
    grid: {
      label: "Show the grid",
      keys: ["g"],
      run: () => update({ view: "grid" }),
      isOn: () => !inEditor(),
    },
    back: { label: "Go back", keys: ["Escape"], shown: ["Esc"], can: hasFile, run: back },
    folder: {
      label: "Next folder; with Shift, the one before",
      keys: ["f"],
      can: () => state.files.length > 0,
      run: (event) => nextFolder(event.shiftKey ? -1 : 1),
    },
    help: { label: "List the keys", keys: ["?"], run: () => $("help").showModal() },
  },
  Looking: {
    compare: {
      label: "Before and after",
      keys: ["b", "\\"],
      shown: ["B"],
      can: inEditor,
      ...flag("compare"),
    },
    divider: {
      label: "Move the divider",
      keys: ["[", "]"],
      can: hasPicture,
      run: ({ key }) => moveDivider(key === "[" ? -0.05 : 0.05),
    },
    zoom: {
      label: "Zoom to 100%; Shift and arrows pan",
      keys: ["z"],
      can: inEditor,
      ...flag("zoomed"),
    },
    clipping: { label: "Show clipping", keys: ["j"], can: inEditor, ...flag("clipping") },
    specks: {
      label: "Show what Despeckle takes out",
      keys: ["k"],
      can: () => inEditor() && edits.editOf(state.current).despeckle > 0,
      ...flag("specks"),
    },
  },
  Clips: {
    play: {
      label: "Play a few seconds",
      keys: [" "],
      shown: ["Space"],
      can: hasClip,
      run: () => (state.playing ? pause() : update({ playing: true })),
      isOn: () => state.playing,
    },
    nudge: {
      label: "Step a tenth of a second",
      keys: [",", "."],
      can: hasClip,
      run: ({ key }) => seek(position() + (key === "," ? -0.1 : 0.1)),
    },
    skip: {
      label: "Step two seconds",
      keys: ["<", ">"],
      can: hasClip,
      run: ({ key }) => seek(position() + (key === "<" ? -2 : 2)),
    },
    trimStart: {
      label: "Start the clip here",
      keys: ["i"],
      can: hasClip,
      run: () => trimHere("start"),
    },
    trimEnd: { label: "End the clip here", keys: ["o"], can: hasClip, run: () => trimHere("end") },
    lut: {
      label: "See it through this frame's LUT",
      keys: ["l"],
      can: hasClip,
      run: () => (hasLut() ? update({ lutAt: null }) : lutFromHere()),
      isOn: hasLut,
    },
    lutFromHere: { label: "Make the LUT from here", keys: ["u"], can: hasLut, run: lutFromHere },
    downloadLut: { label: "Download the LUT", keys: ["d"], can: hasLut, run: downloadLut },
  },
  Adjusting: {
    slider: {
      label: "Take a slider; arrows move it, 0 resets",
      keys: SLIDERS.slice(0, MOST_KEYS).map((_, index) => `${index + 1}`),
      shown: [`1 – ${MOST_KEYS}`],
      can: inEditor,
      run: ({ key }) => $(SLIDERS[key - 1].key).focus(),
    },
    method: {
      label: "Choose the correction",
      keys: ["m"],
      can: inEditor,
      run: openLooks,
    },
    neutral: {
      label: "Pick grey; arrows aim, Enter picks",
      keys: ["w"],
      can: hasPicture,
      ...flag("picking"),
    },
    reset: {
      label: "Reset",
      keys: ["r"],
      can: () => hasFile() && toReset().some(edits.isEdited),
      run: () => edits.reset(toReset()),
    },
    undo: { label: "Undo", keys: ["Ctrl+z"], can: edits.canUndo, run: edits.undo },
    redo: {
      label: "Redo",
      keys: ["Ctrl+Shift+z", "Ctrl+y"],
      shown: ["Ctrl+Shift+Z"],
      can: edits.canRedo,
      run: edits.redo,
    },
  },
  Cropping: {
    crop: { label: "Crop and straighten", keys: ["c"], can: inEditor, ...flag("cropping") },
    straighten: {
      label: "Take the Straighten slider",
      keys: ["t"],
      can: inCrop,
      run: () => $("straighten").focus(),
    },
    aspect: {
      label: "Next aspect; with Shift, the one before",
      keys: ["a"],
      can: inCrop,
      run: ({ shiftKey }) => crop.nextAspect(shiftKey ? -1 : 1),
    },
    turnCrop: { label: "Swap width and height", keys: ["x"], can: inCrop, run: crop.turnCrop },
    clearCrop: {
      label: "No crop and no straightening",
      keys: ["n"],
      can: inCrop,
      run: crop.clearCrop,
    },
    cropSelection: {
      label: "Give the selection this crop",
      keys: ["v"],
      can: () => inCrop() && state.selection.size > 0,
      run: crop.cropSelection,
    },
  },
  "Many files": {
    toggle: {
      label: "Select this file",
      keys: ["s", " "],
      shown: ["S"],
      can: hasFile,
      run: () => toggle(state.current),
    },
    selectAll: {
      label: "Select all",
      keys: ["Ctrl+a"],
      can: hasFile,
      run: () => select(state.shown),
    },
    selectNone: {
      label: "Select none",
      keys: ["Ctrl+d"],
      can: () => state.selection.size > 0,
      run: () => select([]),
    },
    copy: {
      label: "Copy the grade",
      keys: ["Ctrl+c"],
      can: hasFile,
      run: () => edits.copy(leader()),
    },
    paste: {
      label: "Paste it to the selection",
      keys: ["Ctrl+v"],
      can: () => hasFile() && edits.canPaste(),
      run: () => edits.paste(chosen()),
    },
    export: {
      label: "Export",
      keys: ["e"],
      can: () => state.files.length > 0 && !state.exporting,
      run: openExport,
    },
  },
};

export const COMMANDS = Object.assign({}, ...Object.values(GROUPS));
export const canRun = (command) => command.can?.() ?? true;
