// The label that an attention check asks for.

import { fromTemplate } from "../studies/dom.js";

export function draw({ name }) {
  const request = fromTemplate("request", {});
  request.querySelector("strong").textContent = name;
  return request;
}
