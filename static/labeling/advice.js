// The panel with the advice: the adviser's labels, and under them its explanations.

import { byId } from "../studies/dom.js";
import { t } from "../studies/language.js";
import { drawBlocks } from "../studies/trial/frame.js";

export function hideAdvice() {
  byId("predictions").hidden = true;
}

/** Load a trial's advice, and resolve to the function that shows it. */
export async function loadAdvice({ display, explanations, dialogue, step, steps }, form) {
  const [labels, explained] = await Promise.all(
    [display ? [display] : [], explanations].map((blocks) => drawBlocks(blocks, { form })),
  );
  return () => {
    if (display || explained.length) fill(display?.title, labels[0]?.dataset.caption, labels, explained);
    else if (dialogue) fill(t("The AI’s reply"), t("appears when you ask"));
    else if (step < steps) fill(t("Your own answer first"), t("The AI’s view appears after you submit."));
  };
}

function fill(title, caption, labels = [], explained = []) {
  const [panel, body] = [byId("predictions"), byId("predictions-body")];
  byId("predictions-title").textContent = title;
  byId("predictions-note").textContent = caption;
  body.replaceChildren(...labels);
  byId("explanations").replaceChildren(...explained);
  panel.classList.toggle("with-note", explained.length > 0);
  panel.hidden = false;
  body.scrollTop = 0;
  if (body.scrollHeight > body.clientHeight) byId("predictions-note").append(" · ", t("scroll for more"));
}
