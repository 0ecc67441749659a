// Draw a candidate's explanation as participants get it, while the reviewer has it open.

import { byId } from "../../studies/dom.js";

const blocks = JSON.parse(byId("explanations").textContent);

for (const details of document.querySelectorAll("[data-explanation]")) {
  const block = blocks[details.dataset.explanation];
  let drawn;
  let takeOff;
  details.addEventListener("toggle", async () => {
    drawn ??= import(`../../blocks/${block.kind}.js`).then((kind) => kind.draw(block, {}));
    const element = details.appendChild(await drawn);
    takeOff?.();
    takeOff = details.open ? element.layOn?.(byId("item")) : null;
  });
}
