// Tell someone whose browser is too old, or whose window is too small, before they take a place.
// This must run in any browser, so it keeps to the JavaScript of 2009 (ES5).
// biome-ignore-all lint/style/useTemplate: ES5 has no template literals

function checkDevice() {
  var form = document.getElementById("consent");
  var isSupported = form.hasAttribute("data-supported");
  var fits = innerWidth >= Number(form.dataset.width) && innerHeight >= Number(form.dataset.height);
  form.elements.width.value = isSupported ? innerWidth : "";
  form.elements.height.value = isSupported ? innerHeight : "";
  form.querySelector("button").disabled = !(isSupported && fits);
  document.getElementById("too-old").hidden = isSupported;
  document.getElementById("too-small").hidden = !isSupported || fits;
  document.getElementById("window-now").textContent = innerWidth + " × " + innerHeight;
}

// By then agree.js has run, if it can.
document.addEventListener("DOMContentLoaded", checkDevice);
addEventListener("resize", checkDevice);
