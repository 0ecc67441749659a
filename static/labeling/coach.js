// The guided practice: one search at a time, until each has been used.

import { byId } from "../studies/dom.js";

const LESSONS = {
  dropdown: "Type a word in the field under the picture, and choose a label from the list.",
  keyword: "Type a word and press Search. Then click a label in the tree.",
  bottom_up: "Click a prediction on the right. Then click it, or another label, in the tree.",
};

export class Coach {
  #lessons = [];
  #used = new Set();
  #isPractice = false;

  start(trial) {
    this.#isPractice = trial.kind === "practice";
    this.#lessons = trial.practise;
    this.#used = new Set();
    this.#say();
  }

  note(search) {
    this.#used.add(search);
    this.#say();
  }

  get #next() {
    return this.#lessons.find((search) => !this.#used.has(search));
  }

  get isSatisfied() {
    return !this.#next;
  }

  #say() {
    const count = this.#lessons.length;
    const done = this.#lessons.filter((search) => this.#used.has(search)).length;
    byId("coach").hidden = !this.#isPractice;
    byId("coach").textContent = this.#next
      ? `Practice, step ${done + 1} of ${count + 1}: ${LESSONS[this.#next]}`
      : `Practice${count ? ", last step" : ""}: Choose the label that fits the picture best, and submit.`;
  }
}
