// The labels that a participant proposes in a dialogue, with their best guess first. For the final
// answer they stay in view, and a click chooses one.

import { byId, fromTemplate, naming } from "../../studies/dom.js";
import { log } from "../../studies/events.js";
import { t, tn } from "../../studies/language.js";
import { names, read, remove, write } from "../../studies/storage.js";
import { say } from "../../studies/trial/status.js";

const DRAFT = "proposal ";

/** Say how a reply differs from the one before it, or the first from the proposal. */
function tellNews(reply, before, leaves) {
  const count = reply.filter((label) => !before.includes(label)).length;
  say(
    count
      ? tn("{count} label is new in this reply.", "{count} labels are new in this reply.", count)
      : t("No label is new in this reply."),
  );
  const gone = before.filter((label) => !reply.includes(label)).map((label) => leaves[label].name);
  byId("left-out")?.remove();
  if (gone.length === 0) return;
  const note = Object.assign(document.createElement("p"), { id: "left-out", className: "left-out quiet" });
  note.append(...naming(t("It leaves out: {names}"), { names: gone.join(", ") }));
  byId("predictions-body").append(note);
}

export class Proposal {
  /** How often a label has found no room. */
  refusals = 0;
  #draft;
  #form;
  #limit;
  // How each label was found, in the order of the proposal.
  #foundBy;

  /** Show the proposal as it was before a reload, or else the last round's. */
  constructor({ dialogue, display, position, step, steps }, form) {
    const { leaves } = form.labels;
    this.#form = form;
    this.#limit = dialogue.max_labels;
    this.#draft = `${DRAFT}${position} ${step}`;
    const found = read(this.#draft) ?? dialogue.proposal.map((label) => [label, "kept"]);
    this.#foundBy = new Map(found.map(([label, by]) => [leaves[label], by]));
    byId("submit").textContent = this.isOpen ? t("Ask the AI") : t("Submit");
    byId("end-early").hidden = !dialogue.may_end;
    if (display) tellNews(display.labels, dialogue.before, leaves);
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
      this.refusals++;
      return say(t("Your proposal is full. Take a label out first."), true);
    } else {
      log("choose", { label: leaf.label, by, previous: null });
      this.#foundBy.set(leaf, by);
      say(naming(t("Added: {name}"), leaf));
    }
    this.#change(true);
  }

  /** Mark the label that is chosen as the final answer, if it is one of these. */
  showChoice(chosen) {
    if (this.isOpen) return;
    for (const [place, leaf] of [...this.#foundBy.keys()].entries())
      byId("proposed").children[place].firstElementChild.setAttribute("aria-pressed", leaf === chosen);
  }

  #remove(leaf) {
    log("unchoose", { label: leaf.label });
    this.#foundBy.delete(leaf);
    say(naming(t("Taken out: {name}"), leaf));
    this.#change(false);
  }

  #change(hasGrown) {
    names(DRAFT).forEach(remove);
    write(
      this.#draft,
      [...this.#foundBy].map(([leaf, by]) => [leaf.label, by]),
    );
    this.#draw(hasGrown);
  }

  #draw(hasGrown) {
    const leaves = [...this.#foundBy.keys()];
    byId("proposed").replaceChildren(...leaves.map((leaf) => this.#item(leaf)));
    if (this.isOpen) this.#form.control.showProposal(leaves, hasGrown);
    this.showChoice(null);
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
