// The panel with the advice: the adviser's labels, and under them its explanations.

import { byId, element } from "../studies/dom.js";
import { log } from "../studies/events.js";
import { t } from "../studies/language.js";
import { drawBlocks } from "../studies/trial/frame.js";

const [panel, body, explanations] = ["predictions", "predictions-body", "explanations"].map(byId);
// An explanation that lies on the item has `layOn(item)`, which returns the function that takes it off.
let takeOff = [];

explanations.addEventListener("change", ({ target }) => log("overlay_switch", { on: target.checked }));

export function hideAdvice() {
  panel.hidden = true;
  for (const undo of takeOff.splice(0)) undo?.();
}

/** Draw a trial's advice, and keep it with the trial until it is shown. */
export async function loadAdvice(trial, form) {
  const parts = [trial.display ? [trial.display] : [], trial.explanations];
  [[trial.labels], trial.explained] = await Promise.all(parts.map((blocks) => drawBlocks(blocks, { form })));
}

/** Return the panel's title, its caption, and what stands in its body. */
function contents({ display, labels, explained, dialogue, held, step, steps }) {
  const inPlace = (words) => element("p", { id: "held", class: "in-place" }, words);
  if (display?.abstained) return [display.title, "", inPlace(t("The AI gives no advice this time."))];
  if (display) return [display.title, labels.dataset.caption, labels];
  if (explained.length) return [t("The AI’s explanation")];
  if (held) return [t("The AI’s advice"), "", inPlace("")];
  if (dialogue) return [t("The AI’s reply"), t("appears when you ask")];
  return step < steps ? [t("Your own answer first"), t("The AI’s view appears after you submit.")] : [];
}

export function showAdvice(trial) {
  const [title, caption = "", ...parts] = contents(trial);
  panel.hidden = title === undefined;
  byId("predictions-title").textContent = title;
  byId("predictions-note").textContent = caption;
  body.replaceChildren(...parts);
  body.scrollTop = 0;
  explanations.replaceChildren(...trial.explained);
  takeOff = trial.explained.map((explanation) => explanation.layOn?.(byId("item")));
  panel.classList.toggle("with-note", trial.explained.length > 0);
  // The answer's controls, which are shown next, decide how much room is left.
  queueMicrotask(() => {
    const isCut = [body, explanations].some((box) => box.scrollHeight > box.clientHeight + 4);
    if (isCut) byId("predictions-note").append(caption && " · ", t("scroll for more"));
  });
}
