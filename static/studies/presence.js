// Log the window's size, and the time that the participant spends away from it.

import { flush, log, moment } from "./events.js";

// Kept in storage, so that the time for which the page was closed counts too.
const AWAY = `away ${location.pathname}`;

function logWindow() {
  log("window", { width: innerWidth, height: innerHeight, pixel_ratio: devicePixelRatio });
}

function leave() {
  if (localStorage.getItem(AWAY) === null) {
    localStorage.setItem(AWAY, JSON.stringify({ since: Date.now(), when: moment() }));
  }
}

function comeBack() {
  const absence = JSON.parse(localStorage.getItem(AWAY));
  localStorage.removeItem(AWAY);
  if (absence) log("away", {}, absence.when, Date.now() - absence.since);
}

/** Call when the trial changes, so that an absence counts towards the trial that it fell in. */
export function checkPresence() {
  comeBack();
  if (document.hidden || !document.hasFocus()) leave();
}

let goingOn = false;

/** Load the page that the server now has for the participant. That is no absence. */
export function goOn() {
  goingOn = true;
  location.replace(location.pathname);
}

export function watchPresence() {
  let resizing;
  const unlessGoingOn = () => {
    if (!goingOn) leave();
  };
  addEventListener("resize", () => {
    clearTimeout(resizing);
    resizing = setTimeout(logWindow, 500);
  });
  addEventListener("blur", unlessGoingOn);
  addEventListener("pagehide", () => {
    if (!goingOn) leave();
    flush(!goingOn);
  });
  addEventListener("focus", comeBack);
  document.addEventListener("visibilitychange", () => (document.hidden ? unlessGoingOn() : checkPresence()));
  // A page that the Back button restores from memory is out of date.
  addEventListener("pageshow", (event) => event.persisted && goOn());
  checkPresence();
  logWindow();
  flush();
}
