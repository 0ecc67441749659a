// The preview beside the settings. Its frame runs no script, so this draws the explanations in it.

/** Draw each explanation that a preview holds as data, as participants get it. */
async function drawExplanations(body) {
  for (const data of body.querySelectorAll(".explanation > script")) {
    const block = JSON.parse(data.textContent);
    const drawn = await (await import(`../blocks/${block.kind}.js`)).draw(block, {});
    data.replaceWith(drawn);
    drawn.layOn?.(body.querySelector(".item"));
  }
}

/** Show this page in the frame. */
export function showPreview(frame, html) {
  if (!frame.srcdoc) {
    frame.addEventListener("load", () => drawExplanations(frame.contentDocument.body), { once: true });
    frame.srcdoc = html;
    return;
  }
  // Replacing only the body keeps the place to which the preview was scrolled.
  frame.contentDocument.body = new DOMParser().parseFromString(html, "text/html").body;
  drawExplanations(frame.contentDocument.body);
}
