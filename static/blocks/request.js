// The label that an attention check asks for.

import { fromTemplate } from "../studies/dom.js";

export function draw({ name }) {
  const element = fromTemplate("request", {});
  element.querySelector("strong").textContent = name;
  return element;
}
