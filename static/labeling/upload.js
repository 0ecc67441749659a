// A new study's files, each sent as a request's body so that the server can stream it to disk.

import { byId } from "../studies/dom.js";

const form = byId("upload");
const input = byId("files");
// A problem waits here while the page is loaded again, to list the files that did arrive.
const PROBLEM = "upload problem";

function tell(text, isProblem) {
  byId("upload-status").textContent = text;
  byId("upload-status").className = isProblem ? "notice problem lines" : "";
  byId("sent").hidden = isProblem;
}

/** Resolve to what is wrong with a file, or to nothing once the server has it. */
function send(file) {
  const { url, maxBytes, wrongKind } = form.dataset;
  if (!input.accept.split(",").some((suffix) => file.name.toLowerCase().endsWith(suffix))) {
    return `${file.name}: ${wrongKind}`;
  }
  if (file.size > Number(maxBytes)) return `${file.name} is over the limit of ${maxBytes / 2 ** 30} GB.`;
  tell(`Uploading ${file.name}…`, false);
  // Not fetch, which reports no progress.
  const request = new XMLHttpRequest();
  request.open("PUT", `${url}?${new URLSearchParams({ name: file.name })}`);
  request.responseType = "json";
  request.setRequestHeader("X-CSRFToken", form.elements.csrfmiddlewaretoken.value);
  request.upload.addEventListener("progress", ({ loaded, total }) => {
    byId("sent").value = loaded / total;
    if (loaded === total) tell(`Checking ${file.name}…`, false);
  });
  request.send(file);
  return new Promise((resolve) => {
    request.addEventListener("loadend", () => {
      resolve(request.response ? request.response.problem : `${file.name} did not arrive. Try again.`);
    });
  });
}

input.addEventListener("change", async () => {
  const problems = [];
  input.disabled = true;
  for (const file of input.files) problems.push(await send(file));
  history.replaceState({ [PROBLEM]: problems.filter(Boolean).join("\n") }, "", location.pathname);
  location.reload();
});

if (history.state?.[PROBLEM]) {
  tell(history.state[PROBLEM], true);
  history.replaceState(null, "");
}
