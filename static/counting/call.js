// Tell a participant that their turn has come, or has passed. They may be away from the screen.

import { byId, clicked } from "../studies/dom.js";
import { t } from "../studies/language.js";
import { goOn } from "../studies/navigation.js";
import { read, write } from "../studies/storage.js";
import { showOnly } from "../studies/trial/frame.js";
import { dueNow } from "../studies/trial/status.js";

const HAD_TURN = "had turn";
const CHECK_EVERY_MS = 1_000;
const NOTES_HZ = [660, 880, 660, 880];
const NOTE_SECONDS = 0.35;
const usualTitle = document.title;

function chime() {
  const audio = new AudioContext();
  const note = new OscillatorNode(audio);
  const volume = new GainNode(audio, { gain: 0 });
  NOTES_HZ.forEach((frequency, place) => {
    const start = place * NOTE_SECONDS;
    note.frequency.setValueAtTime(frequency, start);
    volume.gain.setValueAtTime(0.2, start).linearRampToValueAtTime(0, start + NOTE_SECONDS);
  });
  note.connect(volume).connect(audio.destination);
  note.onended = () => audio.close();
  note.start();
  note.stop(NOTES_HZ.length * NOTE_SECONDS);
}

/** Show a notice, or with no text take it away. */
export function notify(text = "", title = usualTitle) {
  document.title = title;
  byId("call").hidden = !text;
  // A text that is the same stays, so that a screen reader reads it once.
  if (byId("call").textContent !== text) byId("call").textContent = text;
}

export function callToTurn() {
  notify(t("It is your turn."), t("It is your turn."));
  chime();
}

/** Tell someone who must wait, though they have had the turn, why that is. */
export function explainWait({ number }) {
  const reason = t("Your turn passed to the next person, because this page was closed or not in use.");
  notify(number > 1 || read(HAD_TURN) ? reason : "");
}

/** Resolve as `step` does. If the turn passes on first, say so, and queue again only when asked to. */
export async function whileItIsTheirTurn(step) {
  write(HAD_TURN, true);
  for (;;) {
    const state = await Promise.race([step, new Promise((resolve) => setTimeout(resolve, CHECK_EVERY_MS))]);
    if (state) return state;
    // This request is no sign of life, and the check stays out of the timed look itself.
    const due = !byId("look").hidden && (await dueNow()).trial;
    if (due?.step_kind === "queue" && !byId("look").hidden) return offerQueue(due);
  }
}

/** Someone who has walked away would otherwise be called again, and hold up the others each time. */
async function offerQueue(trial) {
  explainWait(trial);
  showOnly("veil");
  byId("rejoin").hidden = false;
  await clicked("rejoin");
  goOn();
  return new Promise(() => {});
}
