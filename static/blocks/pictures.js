// A row of example pictures, each with its caption if it has one.

import { t } from "../studies/language.js";

export async function draw({ files, captions }) {
  const row = Object.assign(document.createElement("div"), { className: "examples" });
  for (const [place, src] of files.entries()) {
    const figure = row.appendChild(document.createElement("figure"));
    figure.append(Object.assign(new Image(), { src, alt: t("Example {number}", { number: place + 1 }) }));
    if (!captions.length) continue;
    const caption = figure.appendChild(document.createElement("figcaption"));
    caption.textContent = captions[place];
    caption.setAttribute("translate", "no");
  }
  await Promise.all([...row.querySelectorAll("img")].map((picture) => picture.decode()));
  return row;
}
