// What every page of the console has: keys that turn pages, buttons that copy, and boxes that tick all.

// Back would otherwise lead from a form that was refused to the browser's own error page.
history.replaceState(null, "");

addEventListener("keydown", (event) => {
  const isPlain = !(
    event.ctrlKey ||
    event.metaKey ||
    event.altKey ||
    event.target.closest("input, textarea, select")
  );
  if (isPlain) document.querySelector(`[data-key="${CSS.escape(event.key)}"]`)?.click();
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
