// What every page of a participant does: log their presence, and send its form safely.

import { attempt, persist } from "./network.js";
import { goOn, watchPresence } from "./presence.js";

const CSRF = "csrfmiddlewaretoken";
let submitting = false;

async function fetchPage(options) {
  const html = await (await attempt(location.pathname, options)).text();
  return new DOMParser().parseFromString(html, "text/html");
}

/** Resolves to the page that the server answers with. Sending a form twice is harmless. */
async function send(form) {
  const body = new URLSearchParams(new FormData(form));
  // A fresh token, in case cookies were cleared since this page was loaded.
  const token = (await fetchPage()).querySelector(`[name=${CSRF}]`);
  if (token) body.set(CSRF, token.value);
  return fetchPage({ method: "POST", body });
}

function showErrors(reply) {
  document.querySelector("main").replaceWith(reply.querySelector("main"));
  const alert = document.querySelector("[role=alert]");
  alert?.focus();
  alert?.scrollIntoView();
}

// If the browser sent the form itself, a failure would end on its error page and lose what was typed.
document.addEventListener("submit", async (event) => {
  if (event.target.method !== "post") return;
  event.preventDefault();
  if (submitting) return;
  submitting = true;
  const onRetry = () => document.getElementById("connection").removeAttribute("hidden");
  const reply = await persist(() => send(event.target), onRetry).catch(() => null);
  if (reply?.body.dataset.page !== document.body.dataset.page) return goOn();
  showErrors(reply);
  submitting = false;
});

watchPresence();
