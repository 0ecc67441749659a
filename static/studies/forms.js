// A page's form: keep what is typed in this tab, and send it without losing it to a bad connection.

import { byId, isComposing } from "./dom.js";
import { goOn, showCaughtUp } from "./navigation.js";
import { attempt, persist } from "./network.js";
import { names, read, remove, writeInTab } from "./storage.js";
import { onOtherTab, tellOtherTabs } from "./tabs.js";

const CSRF = "csrfmiddlewaretoken";
const PAGE = document.body.dataset.page;
const DRAFT = `draft tab ${PAGE}`;
let isSubmitting = false;
let hasPosted = false;
let otherTabWentOn = false;

const controlsIn = (element) => [...element.querySelectorAll(".field :is(input, textarea, select)")];
const stateOf = (control) => (["radio", "checkbox"].includes(control.type) ? "checked" : "value");

function saveDraft() {
  const values = controlsIn(document).map((control) => control[stateOf(control)]);
  writeInTab(DRAFT, values);
}

function restoreDraft() {
  for (const name of names("draft ")) if (name !== DRAFT) remove(name);
  const [draft, controls] = [read(DRAFT), controlsIn(document)];
  if (draft?.length !== controls.length) return;
  for (const [place, control] of controls.entries()) control[stateOf(control)] = draft[place];
}

/** Let Enter move to the next question. It submits the form only from the last one. */
export function moveOnEnter(event) {
  if (event.key !== "Enter" || isComposing(event) || !event.target.matches(".field input")) return;
  const fields = [...document.querySelectorAll(".field")];
  const next = fields[fields.indexOf(event.target.closest(".field")) + 1];
  if (next || event.repeat) event.preventDefault();
  if (next && !event.repeat) (next.querySelector("input:checked") ?? controlsIn(next)[0]).focus();
}

async function fetchPage(options) {
  const html = await (await attempt(location.pathname, options)).text();
  return new DOMParser().parseFromString(html, "text/html");
}

const isThisPage = (reply) => reply?.body.dataset.page === PAGE;

/** Send the form once, unless the participant is past this page. Resolves to their current page. */
async function send(body) {
  const current = await fetchPage();
  if (!isThisPage(current)) {
    // After a request whose reply was lost, it is this tab that moved them on.
    showCaughtUp(otherTabWentOn || !hasPosted);
    return current;
  }
  // A fresh token, in case cookies were cleared since this page was loaded.
  body.set(CSRF, current.querySelector(`[name=${CSRF}]`).value);
  hasPosted = true;
  // Said beforehand, as another tab may find the next page before this reply has come.
  tellOtherTabs("going on", PAGE);
  const reply = await fetchPage({ method: "POST", body });
  if (isThisPage(reply)) tellOtherTabs("stayed", PAGE);
  return reply;
}

function showErrors(reply) {
  document.querySelector("main").replaceWith(reply.querySelector("main"));
  const alert = document.querySelector("main [role=alert]");
  alert?.focus();
  alert?.scrollIntoView();
}

/** Send the form from here. If the browser sent it, a failure would end on the browser's error page. */
async function submit(event) {
  if (event.target.method !== "post") return;
  event.preventDefault();
  if (isSubmitting) return;
  isSubmitting = true;
  hasPosted = false;
  showCaughtUp(false);
  const body = new URLSearchParams(new FormData(event.target));
  // What is on the screen must stay what is being saved.
  for (const control of controlsIn(document)) control.disabled = true;
  const onRetry = () => byId("connection").removeAttribute("hidden");
  const reply = await persist(() => send(body), onRetry).catch(() => null);
  if (!isThisPage(reply)) return goOn();
  showErrors(reply);
  isSubmitting = false;
}

export function watchForm() {
  // Someone on a slow connection may have begun to type before this script came.
  if (!document.activeElement.closest(".field")) restoreDraft();
  document.addEventListener("input", (event) => event.target.closest(".field") && saveDraft());
  document.addEventListener("keydown", moveOnEnter);
  document.addEventListener("submit", submit);
  onOtherTab("going on", (page) => (otherTabWentOn ||= page === PAGE));
  onOtherTab("stayed", (page) => (otherTabWentOn &&= page !== PAGE));
}
