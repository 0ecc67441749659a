// Send the consent form, if this browser has all that the study's pages need: Safari 15.4, Chrome 92,
// Firefox 93 or later. This module uses the newest syntax that the pages use, so a browser without it
// stops here. When a page comes to need something newer, add it.

import { byId } from "./dom.js";
import { attempt, persist } from "./network.js";

class Browser {
  #features = null;

  get #needed() {
    const styles = CSS.supports("aspect-ratio", "1") && CSS.supports("image-rendering", "pixelated");
    const globals = [window.AbortController, window.BroadcastChannel, window.createImageBitmap];
    return [styles, ...globals, [].at, document.body.replaceChildren, new Image().decode];
  }

  isSupported() {
    this.#features ??= this.#needed;
    return this.#features.every(Boolean);
  }
}

const form = byId("consent");
form.toggleAttribute("data-supported", new Browser().isSupported());

// If the browser sent the form, a bad connection would end on the browser's error page.
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const post = { method: "POST", body: new URLSearchParams(new FormData(form)) };
  const onRetry = () => byId("connection").removeAttribute("hidden");
  const reply = await persist(() => attempt(location.href, post), onRetry).catch(() => null);
  // This takes the recruiter's link out of the history, where Back would let the next person in by it.
  if (reply) location.replace(reply.url);
  // The form is refused without cookies. Saying so on another page would leave the link behind it.
  else byId("cookies").hidden = false;
});
