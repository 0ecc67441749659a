// The dialogue so far, and the forms beside the picture.

import { byId, fromTemplate } from "../studies/dom.js";

const ORDINALS = ["first", "second"];
const field = byId("middle");
const maxCount = Number(field.dataset.max);

function turn(who, what, ...classes) {
  const item = fromTemplate("turn", { who, what });
  item.classList.add(...classes);
  item.dataset.text = `${who} ${what}`;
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

/** Show exactly these rounds. Turns that are already there stay, so that a screen reader reads each once. */
export function showHistory(rounds) {
  const turns = rounds.flatMap(turnsOf);
  const list = byId("history");
  const isStale = (item, place) => item.dataset.text !== turns[place]?.dataset.text;
  if ([...list.children].some(isStale)) list.replaceChildren();
  list.append(...turns.slice(list.children.length));
}

/** Show a form, and resolve when it is submitted and `isValid()`. */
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

/** Return the first of the three counts around what is typed, or null. */
function lowest() {
  const typed = field.value.normalize("NFKC").trim();
  if (!/^\d+$/.test(typed) || Number(typed) < 1 || Number(typed) > maxCount) return null;
  return Math.min(Math.max(1, Number(typed) - 1), maxCount - 2);
}

function showRange(isWrong) {
  const low = lowest();
  field.setAttribute("aria-invalid", isWrong);
  byId("range").textContent = low
    ? `Your range: ${low} to ${low + 2}`
    : `Type one whole number from 1 to ${maxCount}.`;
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
