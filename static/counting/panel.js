// The dialogue so far, and the forms beside the picture.

import { byId, fromTemplate } from "../studies/dom.js";
import { t } from "../studies/language.js";

const GUESSES = [t("Your first guess"), t("Your second guess"), t("Your final answer")];
const REQUESTS = [
  t("Your first guess: the middle of three numbers"),
  t("Your second guess: the middle of three numbers"),
  t("Your final guess: the middle of three numbers"),
];
const field = byId("middle");
const maxCount = Number(field.dataset.max);

function turn(who, what, ...classes) {
  const item = fromTemplate("turn", { who, what });
  item.classList.add(...classes);
  item.dataset.text = `${who} ${what}`;
  return item;
}

function turnsOf(round, place, rounds) {
  const own = turn(GUESSES[place], round.guess);
  if (round.failed) return [own, turn(t("The AI"), t("could not answer."), "ai", "none")];
  if (round.ai_set === null) return [own];
  if (round.ai_set.length === 0) return [own, turn(t("The AI"), t("suggests no count."), "ai", "none")];
  const again = round.ai_words === rounds[0].ai_words ? t("The AI still suggests") : t("The AI now suggests");
  return [own, turn(place ? again : t("The AI suggests"), round.ai_words, "ai")];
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
    form.onsubmit = (event) => {
      event.preventDefault();
      if (!isValid()) return;
      form.hidden = true;
      resolve();
    };
  });
}

/** Return the first count of what is typed, or null: of a range such as "7 to 9", or of the three around "8". */
function lowest() {
  const typed = field.value.normalize("NFKC").trim();
  const numbers = typed.match(/^(\d+)(?:[^\d.,]+(\d+))?$/)?.slice(1);
  const [first, last = first] = numbers?.filter(Boolean).map(Number) ?? [];
  if (!(first >= 1 && last <= maxCount)) return null;
  if (numbers[1]) return last - first === 2 ? first : null;
  return Math.min(Math.max(1, first - 1), maxCount - 2);
}

function showRange(isWrong) {
  const low = lowest();
  field.setAttribute("aria-invalid", isWrong);
  byId("range").textContent = low
    ? t("Your range: {low} to {high}", { low, high: low + 2 })
    : `${t("Type one whole number from 1 to {max}.", { max: maxCount })} ${t("Or type a range of three, such as 7 to 9.")}`;
  return low !== null;
}

field.addEventListener("input", () => showRange(false));

export async function askForGuess(step) {
  byId("ask").textContent = REQUESTS[step - 1];
  field.value = "";
  showRange(false);
  const askedAt = performance.now();
  await submitted("guess", () => showRange(lowest() === null));
  return { low: lowest(), response_ms: Math.round(performance.now() - askedAt) };
}
