// Settings is one form that shows one page at a time, so that edits are kept from page to page.
// The server edits the rows, draws the preview and saves. This puts its answers in place.

import { byId } from "../studies/dom.js";
import { addPicture } from "./markdown_pictures.js";
import { showPreview } from "./preview.js";

const PAUSE_MS = 400;
const main = document.querySelector("main");
const form = () => byId("settings");
const parse = (html) => new DOMParser().parseFromString(html, "text/html");
const openRows = () => [...main.querySelectorAll("details[open]")].map((row) => row.id);
let queue = Promise.resolve();
let timer = null;
let beforeLastEdit = null;

/** Send the form as a button with this name and value would. Resolves to the new page, or `null`. */
async function send(name, value, entries = new FormData(form())) {
  // Logging in again, in another tab, ends the token that this page has.
  for (let tries = 2; tries > 0; tries--) {
    const body = new URLSearchParams(entries);
    body.set("csrfmiddlewaretoken", form().elements.csrfmiddlewaretoken.value);
    if (name) body.set(name, value);
    for (const id of openRows()) body.append("open", id.replace("id_", ""));
    const response = await fetch(location.pathname, { method: "POST", body }).catch(() => null);
    const page = parse(response ? await response.text() : "");
    if (page.getElementById("settings")) return page;
    const token = page.querySelector("[name=csrfmiddlewaretoken]");
    if (token) form().elements.csrfmiddlewaretoken.value = token.value;
  }
  byId("unreachable").hidden = false;
  byId("unreachable").scrollIntoView({ block: "center" });
  return null;
}

/** Bring the preview, and whatever else follows what is typed, up to date. */
function refresh() {
  clearTimeout(timer);
  queue = queue.then(async () => {
    const page = await send("edit", "");
    if (!page) return;
    byId("unreachable").hidden = true;
    for (const element of main.querySelectorAll("[data-follows]")) {
      const { value } = element;
      const fresh = page.getElementById(element.id);
      if (fresh && fresh.textContent !== element.textContent) element.replaceChildren(...fresh.childNodes);
      element.value = value;
    }
    const { srcdoc } = page.querySelector("iframe");
    if (srcdoc) showPreview(main.querySelector("iframe"), srcdoc);
  });
}

/** Press a button, and show the form that comes back, with the cursor in `focus` or where it says. */
function press(name, value, { focus, entries } = {}) {
  clearTimeout(timer);
  // What is typed into a form that is about to be replaced would be lost.
  main.inert = true;
  queue = queue.then(async () => {
    const page = await send(name, value, entries);
    main.inert = false;
    if (!page) return;
    const [open, part] = [openRows(), form().elements.part.value];
    beforeLastEdit = form();
    main.replaceChildren(...page.querySelector("main").childNodes);
    // After a move or a removal, the same ids are those of other rows.
    const list = /^(?:up|down|remove) (.*\.)\d+$/.exec(value)?.[1];
    for (const id of open) if (byId(id) && !id.includes(`_${list}`)) byId(id).open = true;
    if (name !== "edit") scrollTo(0, 0);
    show(focus || form().dataset.focus, part);
    refresh();
  });
}

/** Show the page that has the element of this id, with its rows open, or else the page `part`. */
function show(id, part) {
  const target = byId(id);
  const pages = [...main.querySelectorAll(".part")];
  const page = target?.closest(".part") ?? pages.find(({ dataset }) => dataset.part === part) ?? pages[0];
  form().elements.part.value = page.dataset.part;
  history.replaceState(null, "", `#${page.dataset.part}`);
  for (const [place, link] of main.querySelectorAll("nav a").entries()) {
    pages[place].hidden = pages[place] !== page;
    link.ariaCurrent = pages[place] === page ? "page" : null;
    link.classList.toggle("has-errors", pages[place].querySelector(".errorlist") !== null);
  }
  for (let row = target?.closest("details"); row; row = row.parentElement.closest("details")) row.open = true;
  // A new row may come with a row inside it, as a questionnaire does with its first question.
  if (target?.matches("details")) target.querySelector("li > details")?.setAttribute("open", "");
  (target?.querySelector("input:not([type=hidden]), select, textarea") ?? target)?.focus();
}

main.addEventListener("input", ({ target }) => {
  if (target.dataset.pictureFor) return addPicture(target);
  form().toggleAttribute("data-is-edited", true);
  target.removeAttribute("aria-invalid");
  byId(`notes_${target.name}`).querySelector(".errorlist")?.remove();
  // From here on, the list beside the form says what is still wrong.
  for (const stale of main.querySelectorAll("#undo, #refusal, .notice.good")) stale.remove();
  if ("isKind" in target.dataset) return press("edit", "", { focus: target.id });
  clearTimeout(timer);
  timer = setTimeout(refresh, PAUSE_MS);
});

main.addEventListener("click", ({ target }) => {
  if (target.matches(".discard")) form().toggleAttribute("data-is-edited", false);
  if (target.id === "undo") form().replaceWith(beforeLastEdit);
  // A row opens only after this event, and then its preview is shown.
  if (target.id === "undo" || target.closest("summary")) setTimeout(refresh);
});

main.addEventListener("submit", (event) => {
  const { name, value } = event.submitter;
  if (name === "rebuild") {
    // Rebuilding has a page of its own. The edits are kept, in case it fails.
    sessionStorage.setItem(location.pathname, new URLSearchParams(new FormData(form())));
    return form().removeAttribute("data-is-edited");
  }
  event.preventDefault();
  press(name, value);
});

addEventListener("beforeunload", (event) => {
  if (form().hasAttribute("data-is-edited")) event.preventDefault();
});

function followAddress() {
  const id = location.hash.slice(1);
  show(id, id);
  if (id) refresh();
}

addEventListener("hashchange", followAddress);
followAddress();

// The edits are put back only once their rebuild has ended without saving them.
if (!byId("rebuilding")) {
  const kept = new URLSearchParams(sessionStorage.getItem(location.pathname) ?? "");
  sessionStorage.removeItem(location.pathname);
  if (kept.get("shown") === form().elements.shown.value) press("edit", "", { entries: kept });
}
