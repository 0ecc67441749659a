// The counting page: do what the server says is due, tell it, and repeat.

import { byId } from "../studies/dom.js";
import { log, setContext } from "../studies/events.js";
import { attempt, json, persist, postJson, Refusal } from "../studies/network.js";
import { checkPresence, goOn } from "../studies/presence.js";
import { expose } from "./exposure.js";
import { askForGuess, showHistory, submitted } from "./panel.js";

const FINAL_STEP = 3;
const ASK_AGAIN_MS = { reply: 400, queue: 3_000 };

const say = (text) => (byId("status").textContent = text);
const retrying = () => say("No connection. Retrying… Please keep this page open.");
const send = (name, body = {}) => postJson(`api/counting/${name}/`, body, retrying);
const veil = (text) => (byId("veil").textContent = text);
const placeOf = ({ position, step }) => ({ position, step });
// A look that was whole still counts as such after a reload, or in another tab.
const keyOf = ({ position, step }) => `look ${location.pathname} ${position} ${step}`;

/** Resolves to the picture, or to null if it was served before. */
async function fetchLook(trial) {
  const response = await attempt("api/counting/looks/", json(placeOf(trial)));
  return response.status === 204 ? null : createImageBitmap(await response.blob());
}

async function look(trial) {
  const seconds = trial.look_ms / 1000;
  veil(`The picture will show here for ${seconds} second${seconds === 1 ? "" : "s"}, just after a cross.`);
  byId("show").textContent = trial.step === 1 ? "Show the picture" : "Show it again";
  await submitted("look");
  veil("");
  const bitmap = await persist(() => fetchLook(trial), retrying);
  say("");
  if (!bitmap) return send("state");
  byId("canvas").scrollIntoView({ block: "nearest", inline: "nearest" });
  const exposure = await expose(byId("canvas"), byId("cross"), bitmap, trial.look_ms);
  localStorage.setItem(keyOf(trial), JSON.stringify(exposure));
  return guess(trial);
}

async function guess(trial) {
  const exposure = JSON.parse(localStorage.getItem(keyOf(trial)));
  const isLost = trial.step < FINAL_STEP && !exposure;
  if (isLost) log("look_lost");
  byId("lost").hidden = !(isLost || exposure?.was_hidden);
  veil("The picture is hidden.");
  const answer = await askForGuess(trial.step);
  byId("lost").hidden = true;
  say("Saving…");
  const state = await send("guesses", { ...placeOf(trial), ...answer, exposure });
  localStorage.removeItem(keyOf(trial));
  return state;
}

async function summary(trial) {
  const picture = byId("revealed");
  picture.src = `counted/${trial.position}/`;
  picture.hidden = await picture.decode().then(
    () => false,
    () => true,
  );
  veil(picture.hidden ? "The picture did not load." : "");
  const there = trial.truth === 1 ? `was 1 ${trial.target}` : `were ${trial.truth} ${trial.target}s`;
  byId("verdict").textContent =
    `There ${there}. Your final answer ${trial.is_correct ? "was right" : "missed it"}.`;
  await submitted("summary");
  picture.hidden = true;
  return send("onward", placeOf(trial));
}

async function wait({ stage }) {
  veil(
    stage === "queue"
      ? "Someone else is taking part. Keep this page open, and you will start when it is your turn."
      : "The picture is hidden.",
  );
  say(stage === "queue" ? "Waiting for your turn…" : "The AI is looking…");
  await new Promise((resolve) => setTimeout(resolve, ASK_AGAIN_MS[stage]));
  return send("state");
}

async function run() {
  let state = await send("state");
  while (state.trial && state.page === document.body.dataset.page) {
    const { trial } = state;
    const act = { look, guess, summary }[trial.stage] ?? wait;
    setContext(trial.number, trial.step, performance.now());
    checkPresence();
    byId("count").textContent = trial.number ? `Picture ${trial.number} of ${trial.total}` : "Practice";
    byId("question").textContent = `How many ${trial.target}s are there?`;
    byId("trial").setAttribute("aria-busy", false);
    showHistory(trial.rounds);
    if (act !== wait) say("");
    state = await act(trial);
  }
  goOn();
}

run().catch((error) => {
  say("Something went wrong. Reload this page to go on where you were.");
  if (!(error instanceof Refusal)) throw error;
});
