// Add a picture to a Markdown text, in the form that design/markdown_pictures.py gives a file.

import { byId } from "../studies/dom.js";

const MAX_SIDE = 1200;

async function addressOf(file) {
  const picture = await createImageBitmap(file);
  const scale = Math.min(1, MAX_SIDE / Math.max(picture.width, picture.height));
  const [width, height] = [picture.width, picture.height].map((side) => Math.ceil(scale * side));
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  canvas.getContext("2d").drawImage(picture, 0, 0, width, height);
  return canvas.toDataURL("image/webp", 0.85);
}

/** Put the picture that a file field holds at the cursor of its text, and its data at the end. */
export async function addPicture(field) {
  const [text, [file]] = [byId(field.dataset.pictureFor), field.files];
  const address = await addressOf(file).catch(() => null);
  field.value = "";
  field.setCustomValidity(address ? "" : "This file can’t be read as a picture. Save it as PNG or JPEG.");
  field.reportValidity();
  field.setCustomValidity("");
  if (!address) return;
  const name = `[picture-${Date.now().toString(36)}]`;
  const data = text.value.search(/\n\n\[picture-\w+\]: /);
  const at = Math.min(text.selectionEnd || Infinity, data < 0 ? text.value.length : data);
  text.value = `${text.value.slice(0, at)}\n\n![Describe the picture here]${name}${text.value.slice(at)}\n\n${name}: ${address}`;
  text.dispatchEvent(new Event("input", { bubbles: true }));
}
