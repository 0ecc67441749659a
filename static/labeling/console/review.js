// Draw a candidate's explanation as participants get it, while the reviewer has it open.

for (const details of document.querySelectorAll('details[name="explanation"]')) {
  const block = JSON.parse(details.querySelector("script").textContent);
  let drawn;
  let takeOff;
  details.addEventListener("toggle", async () => {
    drawn ??= import(`../../blocks/${block.kind}.js`).then((kind) => kind.draw(block, {}));
    const element = details.appendChild(await drawn);
    takeOff?.();
    takeOff = details.open ? element.layOn?.(details.closest("li").querySelector(".item")) : null;
  });
}
