// The Settings page. The server edits the rows and draws the previews, and this puts them in place.

import { byId } from "../studies/dom.js";
import { addPicture } from "./markdown_pictures.js";

const PAUSE_MS = 400;
const form = byId("settings");
const parse = (html) => new DOMParser().parseFromString(html, "text/html");
let queue = Promise.resolve();
let timer = null;
let isLeaving = false;

/** Send the form to be shown again, not saved. Resolves to the page that came back, or `null`. */
async function send(edit) {
  // Logging in again, in another tab, ends the token that this page has.
  for (let tries = 2; tries > 0; tries--) {
    const body = new URLSearchParams(new FormData(form));
    body.set("edit", edit);
    for (const row of form.querySelectorAll("details[open]")) body.append("open", row.dataset.row);
    const response = await fetch(location.pathname, { method: "POST", body }).catch(() => null);
    const page = parse(response ? await response.text() : "");
    const token = page.querySelector("[name=csrfmiddlewaretoken]");
    if (token) form.elements.csrfmiddlewaretoken.value = token.value;
    if (page.getElementById("settings")) return page;
  }
  return null;
}

function showPreviews(page) {
  for (const preview of form.querySelectorAll(".preview")) {
    const [caption, frame] = page.getElementById(preview.id).children;
    // While there is a problem, the last page that could be drawn stays.
    if (!caption.querySelector("ul")) preview.children[1].contentDocument.body = parse(frame.srcdoc).body;
    preview.children[0].replaceWith(caption);
  }
}

/** Offer, on this button, to put a setting back as it was, until anything else in it is changed. */
function offerUndo(button, before, now) {
  button.hidden = false;
  now.addEventListener("input", () => button.remove());
  button.addEventListener("click", () => {
    now.replaceWith(before);
    refresh();
  });
}

function showRows(page, setting, edit) {
  const fresh = page.getElementById(setting.id);
  setting.replaceWith(fresh);
  const target = byId(page.getElementById("settings").dataset.focus);
  if (edit.startsWith("remove")) offerUndo(target.nextElementSibling, setting, fresh);
  const control = target?.querySelector("input:not([type=hidden])") ?? target;
  // A row that has reached the end of its list can't be moved further.
  (control?.disabled ? control.parentElement.querySelector(":enabled") : control)?.focus();
}

/** Bring the previews up to date, and with an `edit` also the rows of that setting. */
function refresh(edit = "", setting = null) {
  clearTimeout(timer);
  // What is typed into rows that are about to be replaced would be lost.
  if (setting) setting.inert = true;
  queue = queue.then(async () => {
    const page = await send(edit);
    byId("unreachable").hidden = Boolean(page);
    if (setting) setting.inert = false;
    if (!page) return;
    showPreviews(page);
    if (setting) return showRows(page, setting, edit);
    for (const summary of form.querySelectorAll("summary")) {
      const fresh = page.getElementById(summary.parentElement.id)?.firstElementChild;
      if (fresh) summary.replaceChildren(...fresh.childNodes);
    }
  });
}

/** Offer the lines of a text as the options of the list that is chosen from them. */
function offerLines(source) {
  const select = form.querySelector(`[data-source="${source.name}"]`);
  if (!select) return;
  const lines = new Set(["", ...source.value.split("\n").map((line) => line.trim())]);
  const chosen = select.value;
  select.replaceChildren(...[...lines].map((line) => new Option(line, line, false, line === chosen)));
}

form.addEventListener("input", ({ target }) => {
  if (target.dataset.pictureFor) return addPicture(target);
  isLeaving = false;
  form.toggleAttribute("data-is-edited", true);
  target.removeAttribute("aria-invalid");
  byId(`notes_${target.name}`).querySelector(".errorlist")?.remove();
  if ("isKind" in target.dataset) return refresh(`kind ${target.name}`, target.closest(".setting"));
  offerLines(target);
  clearTimeout(timer);
  timer = setTimeout(refresh, PAUSE_MS);
});

form.addEventListener("click", ({ target }) => {
  isLeaving = target.matches(".discard");
  // The row opens only after this event, and then its preview is shown.
  if (target.closest("summary")) setTimeout(refresh);
});

form.addEventListener("submit", async (event) => {
  if (isLeaving) return;
  const button = event.submitter;
  event.preventDefault();
  form.toggleAttribute("data-is-edited", true);
  if (button.name === "edit") return refresh(button.value, button.closest(".setting"));
  // Saving waits for rows that are being edited, and for a sign that the login still holds. The
  // login page would otherwise take the place of all that was typed.
  refresh();
  await queue;
  if (isLeaving) return;
  isLeaving = byId("unreachable").hidden;
  if (isLeaving) form.requestSubmit(button);
});

addEventListener("beforeunload", (event) => {
  if (form.hasAttribute("data-is-edited") && !isLeaving) event.preventDefault();
});

/** Open the rows around the field that the address names, and put the cursor in it. */
function goToField() {
  const field = byId(location.hash.slice(1));
  for (let row = field?.closest("details"); row; row = row.parentElement.closest("details")) row.open = true;
  field?.focus();
}

addEventListener("hashchange", goToField);
goToField();
