// The labeling task's page of trials.

import { byId } from "../studies/dom.js";
import { nameAdviser, t } from "../studies/language.js";
import { getJson } from "../studies/network.js";
import { look } from "../studies/trial/look.js";
import { runTrials } from "../studies/trial/loop.js";
import { retrying } from "../studies/trial/status.js";
import { AnswerForm } from "./answers/form.js";
import { Labels } from "./labels.js";
import { answer } from "./steps/answer.js";
import { setClock } from "./steps/clock.js";
import { feedback } from "./steps/feedback.js";
import { questions } from "./steps/questions.js";

// Each takes the trial and the form, and resolves to the server's next state.
const STEPS = { look, answer, questions, feedback };
const settings = byId("trial").dataset;

function showProgress({ trial, earnings }) {
  byId("meter").hidden = trial.kind === "practice";
  byId("count").textContent = trial.number ? t("[Item] {number} of {total}", trial) : t("Attention check");
  if (trial.number) Object.assign(byId("progress"), { max: trial.total, value: trial.number - 1 });
  if (trial.step_kind === "questions") return;
  byId("earnings-box").hidden = earnings === null || trial.kind === "practice";
  byId("earnings").textContent = earnings;
}

runTrials(async () => {
  const [index, kind] = await Promise.all([
    getJson("labels/", retrying),
    import(`./answers/${settings.answer}.js`),
  ]);
  const form = new AnswerForm(new Labels(index, settings.search === "plain"), kind.default);
  return (state) => {
    const step = STEPS[state.trial.step_kind];
    nameAdviser(state.trial.adviser_name);
    // Only an answer is timed, and it starts the clock itself.
    if (step !== answer) setClock(state.trial, null);
    form.clear(state.trial);
    showProgress(state);
    return step(state.trial, form);
  };
});
