// What every page of the console has: keys for links and buttons, buttons that copy, and boxes that tick all.

let going = false;

addEventListener("keydown", (event) => {
  const isPlain = !(event.ctrlKey || event.metaKey || event.altKey || event.repeat);
  if (!isPlain || going || event.target.closest("input, textarea, select")) return;
  const controls = [...document.querySelectorAll("[data-key]")];
  const control = controls.find(({ dataset }) => dataset.key.toLowerCase() === event.key.toLowerCase());
  if (!control) return;
  // A second key before the next page has come would act on this one again.
  going = true;
  event.preventDefault();
  control.click();
});

addEventListener("pageshow", () => {
  going = false;
});

for (const button of document.querySelectorAll("[data-copy]")) {
  button.addEventListener("click", async () => {
    const field = button.previousElementSibling;
    field.select();
    // Browsers give a page the clipboard only over HTTPS, or on this machine.
    await navigator.clipboard?.writeText(field.value);
    button.textContent = navigator.clipboard ? "Copied" : "Press Ctrl-C";
  });
}

// The box in a table's heading stands for all of its pages, so it is cleared with any other box.
for (const all of document.querySelectorAll("[data-ticks-all]")) {
  const table = all.closest("table");
  table.addEventListener("change", ({ target }) => {
    if (target !== all) all.checked = false;
    else for (const box of table.querySelectorAll(`tbody [name="${all.name}"]`)) box.checked = all.checked;
  });
}
