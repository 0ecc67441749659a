export const byId = (id) => document.getElementById(id);

/** Return a new element. An attribute whose name starts with `--` is set as a custom property of its style. */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes))
    if (name.startsWith("--")) made.style.setProperty(name, value);
    else made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** Return a copy of a `<template>`, with each `{class: text}` filled in as text. */
export function fromTemplate(id, texts) {
  const copy = byId(id).content.firstElementChild.cloneNode(true);
  for (const [name, text] of Object.entries(texts)) copy.querySelector(`.${name}`).textContent = text;
  return copy;
}

/** Return the parts of a sentence, with each `{placeholder}` replaced by a name that no browser translates. */
export function naming(sentence, names) {
  const named = (key) => element("span", { translate: "no" }, names[key]);
  return sentence.split(/\{(\w+)\}/).map((part, place) => (place % 2 ? named(part) : part));
}

/** Return whether a key belongs to an input method. Safari marks the last one only by its code. */
export const isComposing = (event) => event.isComposing || event.keyCode === 229;

/** Give a button the focus, and resolve when it is clicked. */
export function clicked(id) {
  byId(id).focus();
  return new Promise((resolve) => byId(id).addEventListener("click", resolve, { once: true }));
}
