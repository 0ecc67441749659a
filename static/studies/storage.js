// Keep a participant's unsent data across reloads. Nothing here throws: where local storage is blocked
// or full, a value goes to session storage, or else stays in memory.

import { onOtherTab, tellOtherTabs } from "./tabs.js";

const memory = Object.create({
  getItem: (key) => memory[key] ?? null,
  setItem: (key, text) => (memory[key] = text),
  removeItem: (key) => delete memory[key],
});
const AREAS = [() => localStorage, () => sessionStorage, () => memory];
let writableAreas = AREAS;

/** Return what `action` returns for an area of storage, or null if it throws. */
function inArea(area, action) {
  try {
    return action(area());
  } catch {
    return null;
  }
}

function checksum(text) {
  return [...text]
    .reduce((sum, letter) => (Math.imul(sum, 31) + letter.codePointAt(0)) >>> 0, 0)
    .toString(36);
}

// The address is the participant's password. Its 32-bit checksum tells people apart, and opens nothing.
const PREFIX = `participant-${checksum(location.pathname)} `;

/** Store a value in the first area that takes it, behind a checksum by which `read` knows damage. */
export function write(name, value, areas = writableAreas) {
  const json = JSON.stringify(value);
  const accepts = (storage) => {
    storage.setItem(PREFIX + name, `${checksum(json)} ${json}`);
    return true;
  };
  const used = areas.find((area) => inArea(area, accepts));
  for (const area of AREAS) if (area !== used) inArea(area, (storage) => storage.removeItem(PREFIX + name));
}

/** Store a value that no other tab sees, and that goes when this tab is closed. */
export const writeInTab = (name, value) => write(name, value, writableAreas.slice(-2));

/** Return the value stored under `name`, or null if it is missing or damaged. */
export function read(name) {
  const parse = (storage) => {
    const [, sum, json] = storage.getItem(PREFIX + name).match(/^(\w+) (.+)$/s);
    return sum === checksum(json) ? JSON.parse(json) : null;
  };
  return AREAS.reduce((value, area) => value ?? inArea(area, parse), null);
}

export function remove(name) {
  for (const area of AREAS) inArea(area, (storage) => storage.removeItem(PREFIX + name));
}

/** Return, in order, the names of this participant's values that begin with `start`. */
export function names(start = "") {
  const keys = new Set(AREAS.flatMap((area) => inArea(area, Object.keys) ?? []));
  return [...keys]
    .filter((key) => key.startsWith(PREFIX + start))
    .map((key) => key.slice(PREFIX.length))
    .sort();
}

function eraseInThisTab(except) {
  writableAreas = AREAS.slice(-1);
  for (const name of names()) if (!(except && name.startsWith(except))) remove(name);
}

/** Erase all values but those whose names begin with `except`, and stop every tab from storing more. */
export function erase(except = null) {
  eraseInThisTab(except);
  tellOtherTabs("erase", except);
}

onOtherTab("erase", eraseInThisTab);

// The first release put participants' addresses in its keys, which a shared computer may still hold.
inArea(AREAS[0], (storage) => {
  for (const key of Object.keys(storage)) if (key.includes(" /s/")) storage.removeItem(key);
});
