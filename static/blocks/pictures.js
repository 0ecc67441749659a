// A row of example pictures, each with its caption if it has one.

import { element } from "../studies/dom.js";
import { t } from "../studies/language.js";

export async function draw({ files, captions }) {
  const figures = files.map(async (src, place) => {
    const picture = element("img", { src, alt: t("Example {number}", { number: place + 1 }) });
    await picture.decode();
    const caption = captions.length ? element("figcaption", { translate: "no" }, captions[place]) : "";
    return element("figure", {}, picture, caption);
  });
  return element("div", { class: "examples" }, ...(await Promise.all(figures)));
}
