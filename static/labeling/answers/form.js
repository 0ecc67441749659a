// The answer form: the advice, what is chosen, the confidence, and Submit.
// The answer is given with a `Control` of the study's kind. In a dialogue a label joins a `Proposal`.

import { byId, naming } from "../../studies/dom.js";
import { log } from "../../studies/events.js";
import { t } from "../../studies/language.js";
import { say } from "../../studies/trial/status.js";
import { hideAdvice, showAdvice } from "../advice.js";
import { endHover, fillCard } from "../card.js";
import { coach } from "../coach.js";
import { Proposal } from "./proposal.js";

const TIMED_OUT = { label: null, found_by: "timeout", confidence: null };
const [fields, submit] = ["answer", "submit"].map(byId);

/** Disable the controls while an item loads or an answer is sent. The status line is still read out. */
function setFrozen(isFrozen) {
  const labels = document.querySelectorAll("#predictions button, #proposal button");
  for (const control of [...fields.elements, ...labels]) control.disabled = isFrozen;
}

/** The page gives it its `labels` and its `control`. `chosen` is the one label that is chosen, if any. */
class AnswerForm {
  #holds;
  #lessons;
  #previous;
  #proposal;
  #resolve = null;

  get isOpen() {
    return this.#resolve !== null;
  }

  /** The `{label, found_by}` that is chosen or proposed, if any. */
  get choice() {
    return this.#proposal?.isOpen ? this.#proposal.answer : this.chosen;
  }

  /** Empty the form and the aids, while `trial` is made ready. */
  clear(trial) {
    this.trial = trial;
    this.chosen = this.#previous = this.#proposal = null;
    this.#holds = new Set();
    this.#lessons = trial.practise ?? [];
    fields.reset();
    // In a small window, the next item or its advice may be above what is in view.
    for (const box of [window, fields]) box.scrollTo(0, 0);
    for (const id of ["proposal", "end-early", "keep", "questions"]) byId(id)?.setAttribute("hidden", "");
    // A step after the final answer has Continue in place of Submit.
    submit.hidden = trial.step > trial.steps;
    byId("onward").hidden = !submit.hidden;
    if (submit.hidden) byId("confidence").hidden = true;
    for (const mark of ["aria-disabled", "data-wait"]) submit.removeAttribute(mark);
    this.control.clear();
    setFrozen(true);
    coach(trial, this.#lessons, this.control.instruction);
    endHover();
    fillCard();
    hideAdvice();
    say("");
  }

  /** Resolves to `{label, found_by, confidence}` when the participant submits, or the time is up. */
  ask() {
    submit.textContent = t("Submit");
    byId("confidence").hidden = !this.trial.asks_confidence;
    this.#showAdvice();
    if (this.trial.dialogue) this.#proposal = new Proposal(this);
    setFrozen(false);
    this.control.focus();
    return new Promise((resolve) => (this.#resolve = resolve));
  }

  /** Show advice that was held back. A choice that it does not allow is dropped. */
  reveal() {
    if (this.chosen && !this.isAllowed(this.chosen)) {
      this.forgetChoice();
      this.control.clear();
    }
    this.#showAdvice(t("The AI’s view is shown now."), " ");
    this.control.focus();
  }

  /** Show the advice with any `news` of it. Recall a first answer, and offer to keep it. */
  #showAdvice(...news) {
    showAdvice(this.trial);
    this.control.start();
    const first = this.labels.leaves[this.trial.first_label];
    byId("keep").hidden = !(first && (this.isAllowed(first) || this.trial.display.other_button));
    if (first) news.push(...naming(t("First answer: {name}"), { name: this.control.firstAnswer(first) }));
    if (news.length) say(news);
  }

  /** Refuse Submit until the promise `wait` has settled. */
  async holdSubmit(wait) {
    const holds = this.#holds.add(wait);
    submit.setAttribute("aria-disabled", true);
    await wait.finally(() => holds.delete(wait));
    if (!this.#holds.size) submit.removeAttribute("aria-disabled");
  }

  usePrediction(leaf) {
    if (this.#proposal) this.choose(leaf, "prediction");
    else if (this.isOpen) this.control.usePrediction(leaf);
  }

  isAllowed(leaf) {
    const { display, options } = this.trial;
    const among = display?.limited ? display.labels : options;
    return !among || leaf.label === null || among.includes(leaf.label);
  }

  /** Choose a leaf, which was found `by` this search or button. Returns false if a proposal is full. */
  choose(leaf, by) {
    if (!this.isOpen) return;
    this.#lessons = this.#lessons.filter((lesson) => lesson !== by);
    coach(this.trial, this.#lessons, this.control.instruction);
    if (this.#proposal?.isOpen) return this.#proposal.choose(leaf, by);
    log("choose", { label: leaf.label, by, previous: this.#previous });
    this.chosen = { label: leaf.label, value: leaf.value, found_by: by };
    this.#previous = leaf.label;
    say(naming(t("Chosen: {name}"), leaf));
    this.control.showChoice(leaf);
    this.#proposal?.showChoice(leaf);
  }

  forgetChoice() {
    this.chosen = null;
    this.#proposal?.showChoice(null);
  }

  submit() {
    if (!this.isOpen) return;
    if (this.#holds.size) return say(t("Please wait a moment before you submit."), true);
    if (this.control.finish() === false) return;
    const answer = this.#answer();
    if (!answer && this.#proposal?.isOpen === false) {
      say(t("Choose one label: click one of yours or the AI’s, or find another."), true);
    } else if (!answer) {
      const isStrict = !this.choice && this.trial.display?.limited && !this.trial.display.other_button;
      say(isStrict ? t("Choose one of the AI’s labels.") : this.control.reminder, true);
      this.control.focus();
      document.activeElement.scrollIntoView({ block: "nearest" });
    } else if (this.#lessons.length) {
      say(t("First do the practice step at the top of the page."), true);
    } else if (this.trial.asks_confidence && !answer.confidence) {
      say(t("Say how sure you are."), true);
      byId("confidence").querySelector("input").focus();
    } else this.#handOver(answer);
  }

  /** Hand over what has been chosen so far, if anything. */
  expire() {
    if (!this.isOpen) return;
    this.control.finish();
    const answer = this.#answer();
    this.#handOver(answer ? { ...answer, sent_by_limit: true } : TIMED_OUT);
  }

  /** Turn this round of a dialogue into the final answer. Nothing is sent yet, so a reload undoes it. */
  endEarly() {
    const { step, dialogue } = this.trial;
    const asks_confidence = dialogue.ends_with_confidence;
    Object.assign(dialogue, { max_labels: null, may_end: false });
    Object.assign(this.trial, { steps: step, asks_confidence, ends_early: true });
    byId("confidence").hidden = !asks_confidence;
    coach(this.trial, this.#lessons, this.control.instruction);
    this.control.showProposal([], true);
    this.#proposal = new Proposal(this);
  }

  #answer() {
    const given = this.control.answer();
    return given && { ...given, confidence: Number(fields.elements.confidence.value) || null };
  }

  #handOver(answer) {
    this.control.close();
    endHover();
    setFrozen(true);
    this.#resolve({ ...answer, ends_early: this.trial.ends_early });
    this.#resolve = null;
  }
}

export const form = new AnswerForm();

byId("keep").addEventListener("click", () => form.control.keep(form.labels.leaves[form.trial.first_label]));
byId("end-early")?.addEventListener("click", () => form.endEarly());
fields.addEventListener("submit", (event) => {
  event.preventDefault();
  form.submit();
});
