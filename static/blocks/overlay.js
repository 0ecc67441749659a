// A see-through picture over a part of the item's. The advice panel has its switch.

import { element } from "../studies/dom.js";
import { t } from "../studies/language.js";

export async function draw({ files: [src], box: [left, top, width, height] }) {
  const map = element("img", { src, alt: t("The AI’s map"), class: "laid-over" });
  await map.decode();
  const input = element("input", { type: "checkbox", role: "switch", checked: "" });
  input.addEventListener("change", () => (map.hidden = !input.checked));
  const label = element("label", { class: "overlay-switch" }, input, t("Show the AI’s map on the picture"));

  label.layOn = (item) => {
    const picture = item.querySelector(".picture");
    const follow = new ResizeObserver(() => {
      const [outer, under] = [item, picture].map((part) => part.getBoundingClientRect());
      map.style.left = `${under.x - outer.x + left * under.width}px`;
      map.style.top = `${under.y - outer.y + top * under.height}px`;
      map.style.width = `${width * under.width}px`;
      map.style.height = `${height * under.height}px`;
    });
    item.append(map);
    for (const part of [item, picture]) follow.observe(part);
    return () => {
      follow.disconnect();
      map.remove();
    };
  };
  return label;
}
