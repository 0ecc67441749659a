// A see-through picture over a part of the item's. With the advice stands its switch.

import { t } from "../studies/language.js";

export async function draw({ files, box }) {
  const map = Object.assign(new Image(), { src: files[0], alt: t("The AI’s map"), className: "laid-over" });
  await map.decode();
  const input = Object.assign(document.createElement("input"), { type: "checkbox", defaultChecked: true });
  input.setAttribute("role", "switch");
  input.addEventListener("change", () => (map.hidden = !input.checked));
  const label = Object.assign(document.createElement("label"), { className: "overlay-switch" });
  label.append(input, t("Show the AI’s map on the picture"));

  label.layOn = (item) => {
    const picture = item.querySelector(".picture");
    const follow = new ResizeObserver(() => {
      const [outer, { x, y, width, height }] = [item, picture].map((part) => part.getBoundingClientRect());
      const edges = [
        x - outer.x + box[0] * width,
        y - outer.y + box[1] * height,
        box[2] * width,
        box[3] * height,
      ];
      for (const [place, side] of ["left", "top", "width", "height"].entries())
        map.style[side] = `${edges[place]}px`;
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
