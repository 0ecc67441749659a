export const byId = (id) => document.getElementById(id);

/** A copy of a `<template>`, with each `{class: text}` filled in as text. */
export function fromTemplate(id, texts) {
  const element = byId(id).content.firstElementChild.cloneNode(true);
  for (const [name, text] of Object.entries(texts)) element.querySelector(`.${name}`).textContent = text;
  return element;
}
