// The labeling task's page of trials.

import { byId } from "../studies/dom.js";
import { nameAdviser, t } from "../studies/language.js";
import { getJson } from "../studies/network.js";
import { look } from "../studies/trial/look.js";
import { runTrials } from "../studies/trial/loop.js";
import { retrying } from "../studies/trial/status.js";
import { form } from "./answers/form.js";
import { Labels } from "./labels.js";
import { answer, setClock } from "./steps/answer.js";
import { feedback, questions } from "./steps/closing.js";

// Each takes the trial, and resolves to the server's next state.
const STEPS = { look, answer, questions, feedback };
const settings = byId("trial").dataset;

function runStep({ trial, earnings }) {
  nameAdviser(trial.adviser_name);
  // Only an answer is timed, and it starts the clock itself.
  if (trial.step_kind !== "answer") setClock(trial, null);
  form.clear(trial);
  byId("meter").hidden = trial.kind === "practice";
  byId("count").textContent = trial.number ? t("[Item] {number} of {total}", trial) : t("Attention check");
  if (trial.number) Object.assign(byId("progress"), { max: trial.total, value: trial.number - 1 });
  if (trial.step_kind !== "questions") {
    byId("earnings-box").hidden = earnings === null || trial.kind === "practice";
    byId("earnings").textContent = earnings;
  }
  return STEPS[trial.step_kind](trial);
}

runTrials(async () => {
  const kind = import(`./answers/${settings.answer}.js`);
  form.labels = new Labels(await getJson("labels/", retrying), settings.search === "plain");
  form.control = new (await kind).default();
  return runStep;
});
