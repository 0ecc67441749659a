// The step that asks about a trial, in place of the answer's controls. No clock runs in it.

import { byId, clicked } from "../../studies/dom.js";
import { showItem } from "../../studies/trial/frame.js";
import { dueNow, say, send, setBusy } from "../../studies/trial/status.js";
import { showOnward } from "./feedback.js";

const box = Object.assign(document.createElement("div"), { id: "questions", tabIndex: -1 });

// The answer's shortcuts are not for these fields.
box.addEventListener("keydown", (event) => {
  event.stopPropagation();
  if (event.key !== "Enter" || !event.target.matches("input")) return;
  event.preventDefault();
  byId("onward").click();
});

/** Show the fields that the server has drawn, and resolve to what is filled in. */
async function ask(fields) {
  box.replaceChildren(...new DOMParser().parseFromString(fields, "text/html").body.childNodes);
  byId("status").closest(".actions").parentElement.prepend(box);
  box.inert = byId("onward").disabled = false;
  say("");
  setBusy(false);
  const pressed = clicked("onward");
  (box.querySelector("[aria-invalid]") ?? box).focus();
  await pressed;
  box.inert = byId("onward").disabled = true;
  return Object.fromEntries(new FormData(byId("answer")));
}

export async function questions(trial, form) {
  byId("interrupted").hidden = true;
  if ((await showItem(trial, form.loadAdvice())) === null) return dueNow();
  form.showAdvice();
  showOnward(true);
  let state = { fields: trial.fields };
  while (state.fields)
    state = await send("questions", { position: trial.position, answers: await ask(state.fields) });
  showOnward(false);
  box.remove();
  return state;
}
