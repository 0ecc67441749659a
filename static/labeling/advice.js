// The panel with the advice: the adviser's labels, and under them its explanations.

import { byId } from "../studies/dom.js";
import { log } from "../studies/events.js";
import { t } from "../studies/language.js";
import { drawBlocks } from "../studies/trial/frame.js";

// An explanation that lies on the item has `layOn(item)`, which returns the function that takes it off.
let takeOff = [];

byId("explanations").addEventListener("change", ({ target }) =>
  log("overlay_switch", { on: target.checked }),
);

export function hideAdvice() {
  byId("predictions").hidden = true;
  for (const undo of takeOff.splice(0)) undo?.();
}

/** Load a trial's advice, and resolve to the function that shows it. */
export async function loadAdvice({ display, explanations, dialogue, held, step, steps }, form) {
  const [labels, explained] = await Promise.all(
    [display ? [display] : [], explanations].map((blocks) => drawBlocks(blocks, { form })),
  );
  return () => {
    if (display?.abstained)
      fill(display.title, "", [inPlace(t("The AI gives no advice this time."))], explained);
    else if (display) fill(display.title, labels[0].dataset.caption, labels, explained);
    else if (explained.length) fill(t("The AI’s explanation"), "", [], explained);
    else if (held) fill(t("The AI’s advice"), "", [Object.assign(inPlace(""), { id: "held" })]);
    else if (dialogue) fill(t("The AI’s reply"), t("appears when you ask"));
    else if (step < steps) fill(t("Your own answer first"), t("The AI’s view appears after you submit."));
    else hideAdvice();
  };
}

const inPlace = (textContent) =>
  Object.assign(document.createElement("p"), { className: "in-place", textContent });

function fill(title, caption, labels = [], explained = []) {
  const [panel, body] = [byId("predictions"), byId("predictions-body")];
  byId("predictions-title").textContent = title;
  byId("predictions-note").textContent = caption;
  body.replaceChildren(...labels);
  byId("explanations").replaceChildren(...explained);
  takeOff = explained.map((element) => element.layOn?.(byId("item")));
  panel.classList.toggle("with-note", explained.length > 0);
  panel.hidden = false;
  body.scrollTop = 0;
  // The answer's controls, which are shown next, decide how much room is left.
  queueMicrotask(() => {
    const isCut = [body, byId("explanations")].some((box) => box.scrollHeight > box.clientHeight + 4);
    if (isCut) byId("predictions-note").append(caption && " · ", t("scroll for more"));
  });
}
