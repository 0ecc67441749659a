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

/** Return what `action` returns, or null if it throws. */
function orNull(action) {
  try {
    return action();
  } catch {
    return null;
  }
}

const inArea = (area, action) => orNull(() => action(area()));

function checksum(text) {
  return [...text]
    .reduce((sum, letter) => (Math.imul(sum, 31) + letter.codePointAt(0)) >>> 0, 0)
    .toString(36);
}

// The address is the participant's password. Its 32-bit checksum tells people apart, and opens nothing.
const prefixFor = (address) => `participant-${checksum(address)} `;
const PREFIX = prefixFor(location.pathname);

/** Store JSON behind its checksum, by which `read` knows a damaged value. */
function store(key, json, areas = writableAreas) {
  const accepts = (storage) => {
    storage.setItem(key, `${checksum(json)} ${json}`);
    return true;
  };
  const used = areas.find((area) => inArea(area, accepts));
  for (const area of AREAS) if (area !== used) inArea(area, (storage) => storage.removeItem(key));
}

export function write(name, value) {
  store(PREFIX + name, JSON.stringify(value));
}

/** Store a value that no other tab sees, and that goes when this tab is closed. */
export function writeInTab(name, value) {
  const areas = writableAreas.filter((area) => area !== AREAS[0]);
  store(PREFIX + name, JSON.stringify(value), areas);
}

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

/** Rename what the first release stored, for anyone on this browser. Its keys hold their address. */
function upgradeKeys(storage) {
  const requiredField = { event: "token", away: "since", look: "ms" };
  for (const key of Object.keys(storage)) {
    const [, kind, address, rest] = key.match(/^(event|away|look) (\/s\/\S+)(.*)$/) ?? [];
    if (!kind) continue;
    const json = storage.getItem(key);
    storage.removeItem(key);
    const isWhole = orNull(() => requiredField[kind] in JSON.parse(json));
    if (isWhole) store(prefixFor(address) + kind + rest, json);
  }
}

inArea(AREAS[0], upgradeKeys);
