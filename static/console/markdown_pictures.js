// Add a picture to a Markdown text, in the form that design/markdown_pictures.py gives a file.

import { byId, element } from "../studies/dom.js";

const MAX_SIDE = 1200;

async function addressOf(file) {
  const picture = await createImageBitmap(file);
  const scale = Math.min(1, MAX_SIDE / Math.max(picture.width, picture.height));
  const [width, height] = [picture.width, picture.height].map((side) => Math.ceil(scale * side));
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  canvas.getContext("2d").drawImage(picture, 0, 0, width, height);
  return canvas.toDataURL("image/webp", 0.85);
}

/** Put the picture that a file field holds at the cursor of its text, and its data in a hidden field. */
export async function addPicture(field) {
  const [text, [file]] = [byId(field.dataset.pictureFor), field.files];
  const address = await addressOf(file).catch(() => null);
  field.value = "";
  field.setCustomValidity(address ? "" : "This file can’t be read as a picture. Save it as PNG or JPEG.");
  field.reportValidity();
  field.setCustomValidity("");
  if (!address) return;
  const name = `[picture-${Date.now().toString(36)}]`;
  const at = text.selectionEnd || text.value.length;
  text.setRangeText(`\n\n![Describe the picture here]${name}`, at, at);
  text.after(element("input", { type: "hidden", name: text.name, value: `\n${name}: ${address}` }));
  text.dispatchEvent(new Event("input", { bubbles: true }));
}
