// Numbers and causes as the page writes them.

export const counted = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const sentence = (cause) =>
  cause.replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1));

export function clock(seconds) {
  const tenths = Math.round(seconds * 10);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

export const photosAndClips = (photos, clips) =>
  [photos && counted(photos, "photo"), clips && counted(clips, "clip")].filter(Boolean).join(" · ");
