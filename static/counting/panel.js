// The dialogue so far, and the forms beside the picture.

import { byId, fromTemplate } from "../studies/dom.js";

const ORDINALS = ["first", "second"];
const field = byId("middle");
const most = Number(field.dataset.most);

function turn(who, what, ...classes) {
  const item = fromTemplate("turn", { who, what });
  item.classList.add(...classes);
  return item;
}

function turnsOf(round, place) {
  const ordinal = ORDINALS[place];
  const own = turn(ordinal ? `Your ${ordinal} guess` : "Your final answer", round.guess);
  if (round.failed) return [own, turn("The AI", "could not answer.", "ai", "none")];
  if (round.ai_set === null) return [own];
  if (round.ai_set.length === 0) return [own, turn("The AI", "suggests no count.", "ai", "none")];
  return [own, turn("The AI suggests", round.ai_words, "ai")];
}

/** Only new turns are added, so that a screen reader reads each once. */
export function showHistory(rounds) {
  const turns = rounds.flatMap(turnsOf);
  const list = byId("history");
  if (turns.length < list.children.length) list.replaceChildren();
  list.append(...turns.slice(list.children.length));
}

/** Show a form until it is submitted with `isValid`. */
export function submitted(id, isValid = () => true) {
  const form = byId(id);
  form.hidden = false;
  form.elements[0].focus({ preventScroll: true });
  return new Promise((resolve) => {
    // A key that is held down would run through the summary and the next look.
    form.onkeydown = (event) => {
      if (event.repeat && event.key === "Enter") event.preventDefault();
    };
    form.onsubmit = (event) => {
      event.preventDefault();
      if (!isValid()) return;
      form.hidden = true;
      resolve();
    };
  });
}

/** The first of the three counts around what is typed, or null. */
function lowest() {
  const typed = field.value.normalize("NFKC").trim();
  if (!/^\d+$/.test(typed) || Number(typed) < 1 || Number(typed) > most) return null;
  return Math.min(Math.max(1, Number(typed) - 1), most - 2);
}

function showRange(isWrong) {
  const low = lowest();
  field.setAttribute("aria-invalid", isWrong);
  byId("range").textContent = low
    ? `Your range: ${low} to ${low + 2}`
    : `Type one whole number from 1 to ${most}.`;
  return low !== null;
}

field.addEventListener("input", () => showRange(false));

export async function askForGuess(step) {
  byId("ask").textContent = `Your ${ORDINALS[step - 1] ?? "final"} guess: the middle of three numbers`;
  field.value = "";
  showRange(false);
  const askedAt = performance.now();
  await submitted("guess", () => showRange(lowest() === null));
  return { low: lowest(), response_ms: Math.round(performance.now() - askedAt) };
}
