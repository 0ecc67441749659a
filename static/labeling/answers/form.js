// The answer form: the advice, what is chosen, the confidence, and Submit.
// The answer is given with a `Control` of the study's kind. In a dialogue a label joins a `Proposal`.

import { byId, naming } from "../../studies/dom.js";
import { log } from "../../studies/events.js";
import { t } from "../../studies/language.js";
import { say } from "../../studies/trial/status.js";
import { hideAdvice, loadAdvice } from "../advice.js";
import { Card } from "../card.js";
import { Coach } from "../coach.js";
import { Proposal } from "./proposal.js";

const TIMED_OUT = { label: null, found_by: "timeout", confidence: null };

export class AnswerForm {
  #form = byId("answer");
  #coach = new Coach();
  #showAdvice = null;
  #holds = new Set();
  #choice = null;
  #previous = null;
  #proposal = null;
  #resolve = null;

  constructor(labels, Control) {
    this.labels = labels;
    this.card = new Card(labels);
    this.control = new Control(this);
    byId("keep").addEventListener("click", () => this.control.keep(labels.leaves[this.trial.first_label]));
    byId("end-early")?.addEventListener("click", () => this.#endEarly());
    this.#form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.submit();
    });
  }

  get isOpen() {
    return this.#resolve !== null;
  }

  get hasChosen() {
    return this.#choice !== null;
  }

  /** The `{label, found_by}` that is chosen or proposed, if any. */
  get choice() {
    return this.#proposal?.isOpen ? this.#proposal.answer : this.#choice;
  }

  /** Empty the form and the aids, while `trial` is made ready. */
  clear(trial) {
    this.trial = trial;
    this.#form.reset();
    // In a small window, the next item or its advice may be above what is in view.
    for (const box of [window, this.#form]) box.scrollTo(0, 0);
    this.#setFrozen(true);
    this.#choice = null;
    this.#previous = null;
    this.#proposal = null;
    for (const id of ["proposal", "end-early"]) byId(id)?.setAttribute("hidden", "");
    this.control.clear();
    this.#coach.start(trial, this.control.instruction);
    this.card.clear();
    byId("keep").hidden = true;
    this.#holds = new Set();
    for (const mark of ["aria-disabled", "data-wait"]) byId("submit").removeAttribute(mark);
    hideAdvice();
    say("");
  }

  async loadAdvice() {
    this.#showAdvice = await loadAdvice(this.trial, this);
  }

  /** Show the advice, while the form stays closed. */
  showAdvice() {
    this.#showAdvice();
    for (const button of byId("predictions-body").querySelectorAll("button")) button.disabled = true;
  }

  /** Show advice that was held back. A choice that it does not allow is dropped. */
  reveal() {
    if (this.#choice && !this.isAllowed(this.#choice)) {
      this.forgetChoice();
      this.control.clear();
    }
    this.#showAdvice();
    this.control.start();
    say([t("The AI’s view is shown now."), " ", ...this.#offerFirstAnswer()]);
    this.control.focus();
  }

  /** Refuse Submit until `wait` has resolved. */
  async holdSubmit(wait) {
    const holds = this.#holds.add(wait);
    byId("submit").setAttribute("aria-disabled", true);
    await wait().finally(() => holds.delete(wait));
    if (!this.#holds.size) byId("submit").removeAttribute("aria-disabled");
  }

  /** Resolves to `{label, found_by, confidence}` when the participant submits, or the time is up. */
  ask() {
    const trial = this.trial;
    this.#showAdvice();
    this.control.start();
    if (trial.dialogue) this.#proposal = new Proposal(trial, this);
    else byId("submit").textContent = t("Submit");
    const first = this.#offerFirstAnswer();
    byId("confidence").hidden = !trial.asks_confidence;
    if (first.length) say(first);
    this.#setFrozen(false);
    this.control.focus();
    return new Promise((resolve) => {
      this.#resolve = resolve;
    });
  }

  /** Show the button that keeps a first answer, and return the words that recall it. */
  #offerFirstAnswer() {
    const first = this.labels.leaves[this.trial.first_label];
    byId("keep").hidden = !(first && (this.isAllowed(first) || this.trial.display.other_button));
    return first ? naming(t("First answer: {name}"), { name: this.control.firstAnswer(first) }) : [];
  }

  /** Show what was chosen and what was right. Labels can still be pointed at, for their cards. */
  review() {
    const { label, true_label } = this.trial.feedback;
    const [chosen, truth] = [this.labels.leaves[label], this.labels.leaves[true_label]];
    this.#showAdvice();
    this.control.start();
    this.control.review(chosen, truth);
    byId("confidence").hidden = true;
    byId("onward").disabled = false;
    for (const button of document.querySelectorAll(".prediction, .choice")) {
      button.disabled = false;
      button.setAttribute("aria-disabled", true);
    }
    this.card.fill(truth);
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

  choose(leaf, by) {
    if (!this.isOpen) return;
    this.#coach.note(by);
    if (this.#proposal?.isOpen) return this.#proposal.choose(leaf, by);
    log("choose", { label: leaf.label, by, previous: this.#previous });
    this.#choice = { label: leaf.label, found_by: by };
    this.#previous = leaf.label;
    say(naming(t("Chosen: {name}"), leaf));
    this.control.showChoice(leaf);
    this.#proposal?.showChoice(leaf);
  }

  forgetChoice() {
    this.#choice = null;
    this.#proposal?.showChoice(null);
  }

  submit() {
    if (!this.isOpen) return;
    if (this.#holds.size) return say(t("Please wait a moment before you submit."), true);
    const refusals = this.#proposal?.refusals;
    const answer = this.#answer();
    // A label that was typed out found no room, and the status line says so.
    if (refusals !== this.#proposal?.refusals) return;
    if (!answer && this.#proposal?.isOpen === false) {
      say(t("Choose one label: click one of yours or the AI’s, or find another."), true);
    } else if (!answer) {
      const { display } = this.trial;
      const isStrict = !this.choice && display?.limited && !display.other_button;
      say(isStrict ? t("Choose one of the AI’s labels.") : this.control.reminder, true);
      this.control.focus();
    } else if (!this.#coach.isSatisfied) {
      say(t("First do the practice step at the top of the page."), true);
    } else if (this.trial.asks_confidence && !answer.confidence) {
      say(t("Say how sure you are."), true);
      byId("confidence").querySelector("input").focus();
    } else {
      this.#handOver(answer);
    }
  }

  /** Hand over what has been chosen so far, if anything. */
  expire() {
    if (!this.isOpen) return;
    const answer = this.#answer();
    this.#handOver(answer ? { ...answer, sent_by_limit: true } : TIMED_OUT);
  }

  /** Turn this round of a dialogue into the final answer. Nothing is sent yet, so a reload undoes it. */
  #endEarly() {
    const { step, dialogue } = this.trial;
    const final = { steps: step, asks_confidence: dialogue.ends_with_confidence, ends_early: true };
    Object.assign(dialogue, { max_labels: null, may_end: false });
    this.#coach.start(Object.assign(this.trial, final), this.control.instruction);
    this.control.showProposal([], true);
    this.#proposal = new Proposal(this.trial, this);
    byId("confidence").hidden = !final.asks_confidence;
  }

  #answer() {
    const given = this.control.answer();
    return given && { ...given, confidence: Number(this.#form.elements.confidence.value) || null };
  }

  #handOver(answer) {
    this.control.close();
    this.card.endHover();
    this.#setFrozen(true);
    this.#resolve({ ...answer, ends_early: this.trial.ends_early });
    this.#resolve = null;
  }

  /** Disable the controls while an item loads or an answer is sent. The status line is still read out. */
  #setFrozen(isFrozen) {
    const labels = document.querySelectorAll("#predictions button, #proposal button");
    for (const control of [...this.#form.elements, ...labels]) control.disabled = isFrozen;
  }
}
