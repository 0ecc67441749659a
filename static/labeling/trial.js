// The trial page: show what the server says is due, send the answer, and repeat.

import { resendAnswers, sendAnswer } from "../studies/answers.js";
import { byId } from "../studies/dom.js";
import { log, setContext } from "../studies/events.js";
import { goOn } from "../studies/navigation.js";
import { getJson, Refusal } from "../studies/network.js";
import { checkPresence, sendNow } from "../studies/presence.js";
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

/** Time later events and absences from `startedAt`. With null, the trial's clock is not running. */
function setClock(trial, startedAt) {
  setContext(trial.number, trial.step, startedAt);
  checkPresence();
}

/** Paint a trial. Resolves to when its clock started, or to null if the picture failed. */
async function paint(trial, labels) {
  const again = trial.elapsed_ms !== null;
  const firstPaintedAt = again ? performance.now() - trial.elapsed_ms : null;
  setClock(trial, firstPaintedAt);
  const now = await (trial.picture
    ? showPicture(trial.picture)
    : showRequest(labels.leaves[trial.requested_label].name));
  if (now === null) return null;
  const startedAt = firstPaintedAt ?? now;
  setClock(trial, startedAt);
  // The server starts the trial's clock by this event, so it goes at once, with the last trial's.
  log("painted", { again, position: trial.position });
  sendNow();
  return startedAt;
}

async function run() {
  const [index] = await Promise.all([getJson("labels/", retrying), resendAnswers(retrying)]);
  const labels = new Labels(index, main.dataset.search === "plain");
  const form = new AnswerForm(labels);
  let state = await dueNow();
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
    setClock(trial, startedAt);
    main.setAttribute("aria-busy", false);
    const answer = await form.ask(trial);
    const timing = { response_ms: Math.round(performance.now() - startedAt), ...drawnSize() };
    main.setAttribute("aria-busy", true);
    if (trial.step === trial.steps) setClock(trial, null);
    say("Saving…");
    state = await sendAnswer(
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
