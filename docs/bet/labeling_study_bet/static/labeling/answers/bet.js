import { byId, fromTemplate } from "../../studies/dom.js";
import Buttons from "./buttons.js";

export default class Bet extends Buttons {
  #stakes = fromTemplate("stakes", {});

  constructor(form) {
    super(form);
    byId("confidence").before(this.#stakes);
  }

  start() {
    super.start();
    const { display, feedback } = this.form.trial;
    this.#stakes.hidden = Boolean(feedback) || !display?.labels.length;
  }

  answer() {
    const choice = super.answer();
    const stake = Number(this.#stakes.querySelector(":checked").value);
    return choice && { ...choice, value: this.#stakes.hidden ? null : stake };
  }
}
