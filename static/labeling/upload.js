// Send a bundle's zip as a request's body, so that the server can stream it to disk.

import { byId } from "../studies/dom.js";

const form = byId("upload");

function tell(text, isProblem) {
  byId("upload-status").textContent = text;
  byId("upload-status").className = isProblem ? "notice problem" : "";
  byId("sent").hidden = isProblem;
  byId("zip").disabled = !isProblem;
  if (isProblem) byId("zip").value = "";
}

byId("zip").addEventListener("change", ({ target }) => {
  const [file] = target.files;
  if (!file) return;
  if (file.size > Number(form.dataset.maxBytes)) {
    return tell(`This is over the limit of ${form.dataset.maxBytes / 2 ** 30} GB.`, true);
  }
  tell("Uploading…", false);
  // Not fetch, which reports no progress.
  const request = new XMLHttpRequest();
  request.open("PUT", form.dataset.url);
  request.responseType = "json";
  request.setRequestHeader("X-CSRFToken", form.elements.csrfmiddlewaretoken.value);
  request.upload.addEventListener("progress", ({ loaded, total }) => {
    byId("sent").value = loaded / total;
    if (loaded === total) tell("Checking every file…", false);
  });
  request.addEventListener("loadend", () => {
    if (request.response?.bundle) location.assign(`?bundle=${request.response.bundle}`);
    else tell(request.response?.problem ?? "The upload failed. Reload this page, and try again.", true);
  });
  request.send(file);
});
