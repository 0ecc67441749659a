export const byId = (id) => document.getElementById(id);

/** Return a copy of a `<template>`, with each `{class: text}` filled in as text. */
export function fromTemplate(id, texts) {
  const element = byId(id).content.firstElementChild.cloneNode(true);
  for (const [name, text] of Object.entries(texts)) element.querySelector(`.${name}`).textContent = text;
  return element;
}

/** Return an element with a label's name, which a browser that translates the page leaves alone. */
export function untranslated(name) {
  const element = document.createElement("span");
  element.setAttribute("translate", "no");
  element.textContent = name;
  return element;
}

/** Return the parts of a sentence, with each `{placeholder}` replaced by that name, untranslated. */
export function naming(sentence, names) {
  return sentence.split(/\{(\w+)\}/).map((part, place) => (place % 2 ? untranslated(names[part]) : part));
}

/** Return whether a key belongs to an input method. Safari marks the last one only by its code. */
export const isComposing = (event) => event.isComposing || event.keyCode === 229;

/** Give a button the focus, and resolve when it is clicked. */
export function clicked(id) {
  byId(id).focus();
  return new Promise((resolve) => byId(id).addEventListener("click", resolve, { once: true }));
}
