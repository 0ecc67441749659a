// Set `data-supported` on the consent form if this browser has all that the study's pages need: Safari
// 15.4, Chrome 92, Firefox 93 or later. This module uses the newest syntax that the pages use, so a browser
// without it stops here. When a page comes to need something newer, add it.

class Features {
  #needed = null;

  get #list() {
    return [
      globalThis.AbortController,
      globalThis.BroadcastChannel,
      globalThis.createImageBitmap,
      Array.prototype.at,
      Element.prototype.replaceChildren,
      HTMLImageElement.prototype.decode,
      globalThis.CSS?.supports("aspect-ratio", "1"),
      globalThis.CSS?.supports("image-rendering", "pixelated"),
    ];
  }

  arePresent() {
    this.#needed ??= this.#list;
    return this.#needed.every(Boolean);
  }
}

document.getElementById("consent").toggleAttribute("data-supported", new Features().arePresent());
