// Tell someone whose window is too small before they take a place.

const form = document.getElementById("consent");

function measure() {
  const fits = innerWidth >= Number(form.dataset.width) && innerHeight >= Number(form.dataset.height);
  form.elements.width.value = innerWidth;
  form.elements.height.value = innerHeight;
  form.querySelector("button").disabled = !fits;
  document.getElementById("too-small").hidden = fits;
  document.getElementById("window-now").textContent = ` (yours has ${innerWidth} × ${innerHeight})`;
}

addEventListener("resize", measure);
measure();
