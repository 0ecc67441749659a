// The trial page: show what the server says is due, send the answer, and repeat.

import { byId } from "../studies/dom.js";
import { flush, log, setContext } from "../studies/events.js";
import { getJson, postJson, Refusal } from "../studies/network.js";
import { checkPresence, goOn } from "../studies/presence.js";
import { AnswerForm, say } from "./answer.js";
import { Labels } from "./labels.js";
import { drawnSize, showPicture, showRequest } from "./picture.js";

const main = byId("trial");
main.style.setProperty("--picture-width", `${main.dataset.pictureWidth}px`);
main.style.setProperty("--picture-height", `${main.dataset.pictureHeight}px`);

const retrying = () => say("No connection. Retrying… Please keep this page open.", true);
const dueNow = () => getJson("api/trial/", retrying);

function showProgress({ trial, earnings }) {
  byId("meter").hidden = trial.kind === "practice";
  byId("count").textContent = trial.number ? `Picture ${trial.number} of ${trial.total}` : "Attention check";
  if (trial.number) Object.assign(byId("progress"), { max: trial.total, value: trial.number - 1 });
  byId("earnings-box").hidden = earnings === null || trial.kind === "practice";
  byId("earnings").textContent = earnings;
}

/** Paint a trial. Resolves to when its clock started, or to null if the picture failed. */
async function paint(trial, labels) {
  const receivedAt = performance.now();
  setContext(trial.number, trial.step, null);
  const now = await (trial.picture
    ? showPicture(trial.picture)
    : showRequest(labels.leaves[trial.requested_label].name));
  if (now === null) return null;
  const again = trial.elapsed_ms !== null;
  const startedAt = again ? receivedAt - trial.elapsed_ms : now;
  setContext(trial.number, trial.step, startedAt);
  // The server starts the trial's clock by this event, so it goes at once, with the last trial's.
  log("painted", { again, position: trial.position });
  flush();
  return startedAt;
}

async function run() {
  let [index, state] = await Promise.all([getJson("labels/", retrying), dueNow()]);
  const labels = new Labels(index, main.dataset.search === "plain");
  const form = new AnswerForm(labels);
  let onScreen = null;
  let startedAt = null;
  while (state.trial && state.page === document.body.dataset.page) {
    const { trial } = state;
    form.clear();
    showProgress(state);
    if (trial.position !== onScreen) startedAt = await paint(trial, labels);
    if (startedAt === null) {
      state = await dueNow();
      continue;
    }
    onScreen = trial.position;
    setContext(trial.number, trial.step, startedAt);
    checkPresence();
    main.setAttribute("aria-busy", false);
    const answer = await form.ask(trial);
    const timing = { response_ms: Math.round(performance.now() - startedAt), ...drawnSize() };
    main.setAttribute("aria-busy", true);
    say("Saving…");
    state = await postJson(
      "api/answers/",
      { position: trial.position, step: trial.step, ...answer, ...timing },
      retrying,
    );
  }
  goOn();
}

run().catch((error) => {
  say("Something went wrong. Reload this page to go on where you were.", true);
  if (!(error instanceof Refusal)) throw error;
});
