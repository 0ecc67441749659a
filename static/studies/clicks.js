// Make a double click do what one click does. Its second click would otherwise land on whatever the
// first had put under the pointer, even on the next page. So this is no module: it runs before the page
// is shown. Buttons that are meant to be clicked quickly, such as Zoom, have `data-repeats`.

{
  let firstTarget = null;
  // The browser counts clicks that are close in both time and place.
  const isRepeat = (event) => event.detail > 1 && !event.target.closest("[data-repeats]");

  const keepFocus = (event) => {
    if (event.detail === 1) firstTarget = event.target;
    const selectsText = event.target === firstTarget && !firstTarget.closest("button, [role=treeitem]");
    if (isRepeat(event) && !selectsText) event.preventDefault();
  };

  const dropClick = (event) => {
    if (!isRepeat(event)) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  };

  addEventListener("mousedown", keepFocus, true);
  addEventListener("click", dropClick, true);
}
