import { byId, fromTemplate } from "../../studies/dom.js";
import Buttons from "./buttons.js";
import { form } from "./form.js";

export default class Bet extends Buttons {
  #stakes = fromTemplate("stakes", {});

  constructor() {
    super();
    byId("confidence").before(this.#stakes);
  }

  start() {
    super.start();
    const { display, feedback } = form.trial;
    this.#stakes.hidden = Boolean(feedback) || !display?.labels.length;
  }

  answer() {
    const choice = super.answer();
    const stake = Number(this.#stakes.querySelector(":checked").value);
    return choice && { ...choice, value: this.#stakes.hidden ? null : stake };
  }
}
