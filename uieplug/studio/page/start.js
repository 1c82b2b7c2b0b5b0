// The start page: recent folders, cameras' cards, and browsing to a folder.

import { get, post, Unreachable } from "./api.js";
import { $, element, icon } from "./dom.js";
import { complain } from "./notices.js";
import { quit } from "./quit.js";
import { photosAndClips } from "./words.js";

const POLL_MS = 3000; // a card may be put in while the page is open
let here = null; // the folder whose subfolders are listed
let trip = null; // while the user looks for a place for its results
let results = null; // the place that they have chosen
let first, wanted, offered;

const shortcuts = () => [$("cards"), $("recent")];

function folderButton(folder, symbol, action, ...more) {
  const name = element("span", { className: "name", textContent: folder.name });
  const parts = [...(symbol ? [icon(symbol)] : []), name, ...more];
  const button = element("button", { className: "plain", title: folder.path }, ...parts);
  // The second half of a double click would land on whatever has taken this one's place.
  button.addEventListener("click", ({ detail }) => detail > 1 || action(folder));
  return button;
}

const withQuery = (folder, place) => `places/${folder.id}${place ? `?results=${place.id}` : ""}`;

async function browse(folder) {
  wanted = folder;
  try {
    const found = await get(withQuery(folder, results));
    const { out } = trip ? await get(withQuery(trip, folder)) : found;
    if (wanted !== folder) return;
    here = folder;
    show(found, out);
  } catch (error) {
    complain(error);
  }
}

function show({ trail, folders, photos, clips, holds_results: holdsResults }, out) {
  const hadFocus = $("window").contains(document.activeElement);
  const held = photosAndClips(photos, clips) || (folders.length ? "" : "No photos or clips");
  const remark = held && `${held} in this folder${holdsResults ? ", which holds results" : ""}`;
  $("browse-title").textContent = trip
    ? `Choose where the results of ${trip.name} go`
    : "Choose a folder of photos and clips";
  $("trail").replaceChildren(...trail.map((each) => folderButton(each, null, browse)));
  $("listing").replaceChildren(
    ...folders.map((each) => folderButton(each, "folder", browse)),
    element("p", { className: "faint", textContent: remark }),
  );
  $("listing").scrollTop = 0;
  $("out").textContent = out;
  $("choose").textContent = trip ? "Put them here" : `Open ${here.name}`;
  $("choose").disabled = !trip && !(photos + clips + folders.length);
  $("change").hidden = Boolean(trip);
  $("cancel").hidden = !trip;
  for (const section of shortcuts()) section.inert = Boolean(trip);
  if (hadFocus) ($("listing").querySelector("button") ?? $("choose")).focus();
}

function open(folder, place = null) {
  post("trips", { folder: folder.id, results: place?.id }).then(
    (address) => location.assign(address),
    complain,
  );
}

function backToTrip(place) {
  const folder = trip;
  [trip, results] = [null, place];
  browse(folder);
}

function offer(section, folders, symbol, action) {
  const path = (folder) => element("span", { className: "faint", textContent: folder.path });
  section.hidden = !folders.length;
  section.lastElementChild.replaceChildren(
    ...folders.map((folder) => folderButton(folder, symbol, action, path(folder))),
  );
}

async function refresh() {
  const overview = await get("places");
  if (offered !== (offered = JSON.stringify(overview))) {
    offer($("cards"), overview.cards, "card", browse);
    offer($("recent"), overview.recent, "folder", open);
    $("places").replaceChildren(...overview.places.map((each) => folderButton(each, null, browse)));
  }
  first = overview.places[0];
  if (!wanted) browse(overview.first);
}

async function keepFresh() {
  await refresh().catch((error) => error instanceof Unreachable || complain(error));
  setTimeout(keepFresh, POLL_MS);
}

$("choose").addEventListener("click", () => (trip ? backToTrip(here) : open(here, results)));
$("change").addEventListener("click", () => {
  trip = here;
  browse(first);
});
$("cancel").addEventListener("click", () => backToTrip(results));
$("quit").addEventListener("click", quit);
keepFresh();
