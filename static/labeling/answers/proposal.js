// The labels that a participant proposes in a dialogue, with their best guess first. For the final
// answer they stay in view, and a click chooses one.

import { byId, element, fromTemplate, naming } from "../../studies/dom.js";
import { log } from "../../studies/events.js";
import { t, tn } from "../../studies/language.js";
import { names, read, remove, write } from "../../studies/storage.js";
import { say } from "../../studies/trial/status.js";
import { follow } from "../card.js";

const DRAFT = "proposal ";

/** Say how a reply differs from the one before it, or the first from the proposal. */
function tellNews(reply, before, leaves) {
  const count = reply.filter((label) => !before.includes(label)).length;
  const news = tn("{count} label is new in this reply.", "{count} labels are new in this reply.", count);
  say(count ? news : t("No label is new in this reply."));
  const gone = before.filter((label) => !reply.includes(label)).map((label) => leaves[label].name);
  const note = naming(t("It leaves out: {names}"), { names: gone.join(", ") });
  byId("left-out")?.remove();
  if (gone.length) byId("predictions-body").append(element("p", { id: "left-out", class: "quiet" }, ...note));
}

export class Proposal {
  #draft;
  #form;
  #limit;
  // How each label was found, in the order of the proposal.
  #foundBy;

  /** Show the proposal as it was before a reload, or else the last round's. */
  constructor(form) {
    const { dialogue, display, position, step, steps } = form.trial;
    this.#form = form;
    this.#limit = dialogue.max_labels;
    this.#draft = `${DRAFT}${position} ${step}`;
    this.#foundBy = new Map(read(this.#draft) ?? dialogue.proposal.map((label) => [label, "kept"]));
    this.isOpen = this.#limit !== null;
    byId("submit").textContent = this.isOpen ? t("Ask the AI") : t("Submit");
    byId("end-early").hidden = !dialogue.may_end;
    if (display) tellNews(display.labels, dialogue.before, form.labels.leaves);
    byId("proposal-title").textContent = this.isOpen
      ? t("Round {step} of {rounds}: your proposal", { step, rounds: steps - 1 })
      : t("Your final answer");
    byId("proposal-note").textContent = this.isOpen
      ? tn("{count} label", "up to {count} labels, best guess first", this.#limit)
      : t("choose one label, proposed or not");
    byId("proposal").hidden = false;
    this.#draw();
  }

  get answer() {
    const [label, ...other_labels] = this.#foundBy.keys();
    return this.#foundBy.size ? { label, other_labels, found_by: this.#foundBy.get(label) } : null;
  }

  /** Add a label, or return false if there is no room. A label's own button also takes it out again. */
  choose(leaf, by) {
    if (by === "button" && this.#foundBy.has(leaf.label)) return this.#remove(leaf);
    if (this.#limit === 1) this.#foundBy.clear();
    if (this.#foundBy.has(leaf.label)) {
      say(naming(t("“{name}” is in your proposal already."), leaf));
    } else if (this.#foundBy.size === this.#limit) {
      say(t("Your proposal is full. Take a label out first."), true);
      return false;
    } else {
      log("choose", { label: leaf.label, by, previous: null });
      this.#foundBy.set(leaf.label, by);
      say(naming(t("Added: {name}"), leaf));
    }
    this.#change(true);
  }

  /** Mark the label that is chosen as the final answer, if it is one of these. */
  showChoice(chosen) {
    for (const button of this.isOpen ? [] : byId("proposed").querySelectorAll("button"))
      button.setAttribute("aria-pressed", Number(button.value) === chosen?.label);
  }

  #remove(leaf) {
    log("unchoose", { label: leaf.label });
    this.#foundBy.delete(leaf.label);
    say(naming(t("Taken out: {name}"), leaf));
    this.#change(false);
  }

  #change(hasGrown) {
    names(DRAFT).forEach(remove);
    write(this.#draft, [...this.#foundBy]);
    this.#draw(hasGrown);
  }

  #draw(hasGrown) {
    const leaves = [...this.#foundBy.keys()].map((label) => this.#form.labels.leaves[label]);
    byId("proposed").replaceChildren(...leaves.map((leaf) => this.#item(leaf)));
    if (this.isOpen) this.#form.control.showProposal(leaves, hasGrown);
    this.showChoice(null);
  }

  #item(leaf) {
    const item = fromTemplate("proposed-label", { name: leaf.name, mark: this.isOpen ? "×" : "" });
    const button = Object.assign(item.firstElementChild, { value: leaf.label });
    if (this.isOpen) button.setAttribute("aria-label", t("Take out {name}", leaf));
    button.onclick = () => (this.isOpen ? this.#remove(leaf) : this.#form.choose(leaf, "kept"));
    follow(button, leaf, "proposal");
    return item;
  }
}
