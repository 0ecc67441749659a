// The counting task's page of trials.

import { byId } from "../studies/dom.js";
import { log, setContext } from "../studies/events.js";
import { t, tn } from "../studies/language.js";
import { postJson } from "../studies/network.js";
import { checkPresence } from "../studies/presence.js";
import { showItem, showOnly } from "../studies/trial/frame.js";
import { look, recallLook } from "../studies/trial/look.js";
import { runTrials } from "../studies/trial/loop.js";
import { addressOf, dueNow, retrying, say, send, setBusy } from "../studies/trial/status.js";
import { callToTurn, explainWait, notify, whileItIsTheirTurn } from "./call.js";
import { askForGuess, showHistory, submitted } from "./panel.js";

const LAST_LOOK = 2;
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

function timedLook(trial) {
  byId("look-length").textContent = tn(
    "The picture will show here for {count} second, just after a cross.",
    "The picture will show here for {count} seconds, just after a cross.",
    trial.look_ms / 1000,
  );
  byId("show").textContent = trial.step === 1 ? t("Show the picture") : t("Show it again");
  return trial.needs_turn ? whileItIsTheirTurn(look(trial)) : look(trial);
}

async function guess(trial) {
  const { position, step } = trial;
  const { exposure } = recallLook(trial, Math.min(step, LAST_LOOK));
  if (step <= LAST_LOOK && !exposure) log("look_lost");
  showOnly("veil");
  const answer = await askForGuess(step);
  byId("interrupted").hidden = true;
  return send("guesses", { position, step, ...answer, exposure });
}

async function summary(trial) {
  if ((await showItem(trial)) === null) return dueNow();
  const verdict = trial.is_correct ? t("Your final answer was right.") : t("Your final answer missed it.");
  byId("verdict").textContent = `${TARGETS[trial.target].truth(trial.truth)} ${verdict}`;
  await submitted("summary");
  return send("onward", { position: trial.position });
}

async function dueLater({ position }, waitingFor) {
  await new Promise((resolve) => setTimeout(resolve, ASK_AGAIN_MS[waitingFor]));
  return postJson(addressOf("waits"), { position }, retrying);
}

async function reply(trial) {
  showOnly("veil");
  const slowFrom = performance.now() + SLOW_REPLY_MS;
  let state;
  do {
    const isSlow = performance.now() > slowFrom;
    say(
      isSlow ? t("The AI is slow just now. Your guess is saved, so please wait.") : t("The AI is looking…"),
    );
    state = await dueLater(trial, "reply");
  } while (state.trial?.step_kind === "reply");
  return state;
}

async function queue(trial) {
  const { ahead, minutes } = trial;
  explainWait(trial);
  showOnly("queue");
  const place = tn("{count} person is ahead of you.", "{count} people are ahead of you.", ahead);
  const wait = tn("The likely wait is {count} minute.", "The likely wait is {count} minutes.", minutes);
  const call = t("This page will call you, with a sound if your browser allows it.");
  say([t("Waiting for your turn…"), place, wait, call].join(" "));
  const state = await dueLater(trial, "queue");
  if (state.trial?.step_kind === "look") callToTurn();
  return state;
}

const STEPS = { look: timedLook, guess, summary, reply, queue };
let place = null;

function runStep({ trial }) {
  const isNew = place !== `${trial.position} ${trial.step}`;
  place = `${trial.position} ${trial.step}`;
  setContext(trial.number, trial.step, performance.now());
  if (isNew) checkPresence();
  byId("count").textContent = trial.number ? t("Picture {number} of {total}", trial) : t("Practice");
  byId("question").textContent = TARGETS[trial.target].question;
  setBusy(false);
  showHistory(trial.rounds);
  if (!trial.ahead) say("");
  return STEPS[trial.step_kind](trial);
}

byId("show").addEventListener("click", () => notify());
runTrials(() => runStep);
