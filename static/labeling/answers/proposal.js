// The labels that a participant proposes in a dialogue, with their best guess first. For the final
// answer they stay in view, and a click chooses one.

import { byId, fromTemplate, naming } from "../../studies/dom.js";
import { log } from "../../studies/events.js";
import { t, tn } from "../../studies/language.js";
import { say } from "../../studies/trial/status.js";

export class Proposal {
  #form;
  #limit;
  // How each label was found, in the order of the proposal.
  #foundBy;

  /** Show the last round's proposal. `onChange` is given the leaves whenever they change. */
  constructor({ dialogue, step, steps }, form, onChange) {
    this.#form = form;
    this.#limit = dialogue.max_labels;
    this.#foundBy = new Map(dialogue.proposal.map((label) => [form.labels.leaves[label], "kept"]));
    this.onChange = onChange;
    byId("proposal-title").textContent = this.isOpen
      ? t("Round {step} of {rounds}: your proposal", { step, rounds: steps - 1 })
      : t("Your final answer");
    byId("proposal-note").textContent = this.isOpen
      ? tn("{count} label", "up to {count} labels, best guess first", this.#limit)
      : t("choose one label, proposed or not");
    byId("proposal").hidden = false;
    this.#draw();
  }

  get isOpen() {
    return this.#limit !== null;
  }

  get answer() {
    const [best, ...others] = this.#foundBy.keys();
    const otherLabels = others.map((leaf) => leaf.label);
    return best && { label: best.label, found_by: this.#foundBy.get(best), other_labels: otherLabels };
  }

  /** Add a label. A label's own button also takes it out again. */
  choose(leaf, by) {
    if (by === "button" && this.#foundBy.has(leaf)) return this.#remove(leaf);
    if (this.#limit === 1) this.#foundBy.clear();
    if (this.#foundBy.has(leaf)) {
      say(naming(t("“{name}” is in your proposal already."), leaf));
    } else if (this.#foundBy.size === this.#limit) {
      say(t("Your proposal is full. Take a label out first."), true);
    } else {
      log("choose", { label: leaf.label, by, previous: null });
      this.#foundBy.set(leaf, by);
      say(naming(t("Added: {name}"), leaf));
    }
    this.#draw();
  }

  #remove(leaf) {
    log("unchoose", { label: leaf.label });
    this.#foundBy.delete(leaf);
    say(naming(t("Taken out: {name}"), leaf));
    this.#draw();
  }

  #draw() {
    const leaves = [...this.#foundBy.keys()];
    byId("proposed").replaceChildren(...leaves.map((leaf) => this.#item(leaf)));
    if (this.isOpen) this.onChange(leaves);
  }

  #item(leaf) {
    const item = fromTemplate("proposed-label", { name: leaf.name, mark: this.isOpen ? "×" : "" });
    const button = item.firstElementChild;
    if (this.isOpen) button.setAttribute("aria-label", t("Take out {name}", leaf));
    button.addEventListener("click", () =>
      this.isOpen ? this.#remove(leaf) : this.#form.choose(leaf, "kept"),
    );
    this.#form.card.follow(button, leaf, "proposal");
    return item;
  }
}
