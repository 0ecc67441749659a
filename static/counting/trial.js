// The counting page: show the stage that the server says is due, send the result, and repeat.

import { resendAnswers, sendAnswer } from "../studies/answers.js";
import { byId } from "../studies/dom.js";
import { log, setContext } from "../studies/events.js";
import { expose, receiveLook } from "../studies/exposure.js";
import { t, tn } from "../studies/language.js";
import { goOn, goOnIfGone, showCaughtUp } from "../studies/navigation.js";
import { attempt, json, postJson, Refusal } from "../studies/network.js";
import { checkPresence } from "../studies/presence.js";
import { read, remove, write } from "../studies/storage.js";
import { callToTurn, endCall } from "./call.js";
import { askForGuess, showHistory, submitted } from "./panel.js";

const FINAL_STEP = 3;
const ASK_AGAIN_MS = { reply: 400, queue: 2_000 };
const SLOW_REPLY_MS = 6_000;
const TARGETS = {
  triangle: {
    question: t("How many triangles are there?"),
    truth: (count) => tn("There was {count} triangle.", "There were {count} triangles.", count),
  },
  square: {
    question: t("How many squares are there?"),
    truth: (count) => tn("There was {count} square.", "There were {count} squares.", count),
  },
  star: {
    question: t("How many stars are there?"),
    truth: (count) => tn("There was {count} star.", "There were {count} stars.", count),
  },
};

/** Show a status. One that is the same stays, so that a screen reader reads it once. */
function say(text) {
  if (byId("status").textContent !== text) byId("status").textContent = text;
}

const retrying = () => say(t("No connection. Retrying… Please keep this page open."));
const dueNow = () => postJson("api/counting/state/", {}, retrying);
const send = (name, body) => sendAnswer(`api/counting/${name}/`, body, retrying);
const veil = (text) => (byId("veil").textContent = text);
const placeOf = ({ position, step }) => ({ position, step });
// A look's exposure is stored, so that it is still known after a reload, or in another tab.
const keyOf = ({ position, step }) => `look ${position} ${step}`;

/** Resolves to the picture, or to null if it was served before. */
async function fetchLook(trial) {
  const response = await attempt("api/counting/looks/", json(placeOf(trial)));
  return response.status === 204 ? null : createImageBitmap(await response.blob());
}

/** Resolve when the participant says that they are ready for a look. */
async function ready(trial, hasArrived) {
  if (hasArrived) say(t("The picture has arrived. Press the button when you are ready."));
  veil(
    tn(
      "The picture will show here for {count} second, just after a cross.",
      "The picture will show here for {count} seconds, just after a cross.",
      trial.look_ms / 1000,
    ),
  );
  byId("show").textContent = trial.step === 1 ? t("Show the picture") : t("Show it again");
  await submitted("look");
  endCall();
  showCaughtUp(false);
  veil("");
  say("");
}

async function look(trial) {
  const bitmap = await receiveLook({
    ready: (hasArrived) => ready(trial, hasArrived),
    fetchItem: () => fetchLook(trial),
    onSlow: () => veil(t("Loading…")),
    onRetry: retrying,
  });
  say("");
  if (!bitmap) {
    const state = await dueNow();
    showCaughtUp(!state.trial || keyOf(state.trial) !== keyOf(trial));
    return state;
  }
  const canvas = byId("canvas");
  const context = canvas.getContext("2d");
  const show = () => {
    byId("cross").hidden = true;
    context.drawImage(bitmap, 0, 0);
  };
  canvas.scrollIntoView({ block: "nearest", inline: "nearest" });
  byId("cross").hidden = false;
  const exposure = await expose(trial.look_ms, show, () =>
    context.clearRect(0, 0, canvas.width, canvas.height),
  );
  bitmap.close();
  write(keyOf(trial), exposure);
  return guess(trial);
}

async function guess(trial) {
  const exposure = read(keyOf(trial));
  const isLost = trial.step < FINAL_STEP && !exposure;
  if (isLost) log("look_lost");
  byId("lost").hidden = !(isLost || exposure?.was_hidden);
  veil(t("The picture is hidden."));
  const answer = await askForGuess(trial.step);
  byId("lost").hidden = true;
  say(t("Saving…"));
  const state = await send("guesses", { ...placeOf(trial), ...answer, exposure });
  remove(keyOf(trial));
  return state;
}

async function summary(trial) {
  const picture = byId("revealed");
  picture.src = `counted/${trial.position}/`;
  picture.hidden = await picture.decode().then(
    () => false,
    () => true,
  );
  veil(picture.hidden ? t("The picture did not load.") : "");
  const verdict = trial.is_correct ? t("Your final answer was right.") : t("Your final answer missed it.");
  byId("verdict").textContent = `${TARGETS[trial.target].truth(trial.truth)} ${verdict}`;
  await submitted("summary");
  picture.hidden = true;
  return send("onward", placeOf(trial));
}

async function dueLater(stage) {
  await new Promise((resolve) => setTimeout(resolve, ASK_AGAIN_MS[stage]));
  return dueNow();
}

async function reply() {
  veil(t("The picture is hidden."));
  const slowFrom = performance.now() + SLOW_REPLY_MS;
  let state;
  do {
    const isSlow = performance.now() > slowFrom;
    say(
      isSlow ? t("The AI is slow just now. Your guess is saved, so please wait.") : t("The AI is looking…"),
    );
    state = await dueLater("reply");
  } while (state.trial?.stage === "reply");
  return state;
}

async function queue({ ahead, minutes }) {
  endCall();
  veil(t("Someone else is taking part. Keep this page open, and you will start when it is your turn."));
  const place = tn("{count} person is ahead of you.", "{count} people are ahead of you.", ahead);
  const wait = tn("The likely wait is {count} minute.", "The likely wait is {count} minutes.", minutes);
  const call = t("This page will call you, with a sound if your browser allows it.");
  say([t("Waiting for your turn…"), place, wait, call].join(" "));
  let state = await dueLater("queue");
  // The one ahead may only be reloading their page.
  if (state.trial?.stage === "look") state = await dueLater("queue");
  if (state.trial?.stage === "look") callToTurn();
  return state;
}

async function run() {
  await resendAnswers(retrying);
  let state = await dueNow();
  let onScreen = null;
  while (state.trial && state.page === document.body.dataset.page) {
    const { trial } = state;
    const act = { queue, look, guess, reply, summary }[trial.stage];
    setContext(trial.number, trial.step, performance.now());
    if (keyOf(trial) !== onScreen) checkPresence();
    onScreen = keyOf(trial);
    byId("count").textContent = trial.number ? t("Picture {number} of {total}", trial) : t("Practice");
    byId("question").textContent = TARGETS[trial.target].question;
    byId("trial").setAttribute("aria-busy", false);
    showHistory(trial.rounds);
    if (act !== queue) say("");
    state = await act(trial);
  }
  goOn();
}

run().catch((error) => {
  say(t("Something went wrong. Reload this page to go on where you were."));
  if (!(error instanceof Refusal)) throw error;
  return goOnIfGone();
});
