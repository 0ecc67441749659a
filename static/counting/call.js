// Call a participant whose turn has come. They may be in another tab, or away from the screen.

import { byId } from "../studies/dom.js";
import { t } from "../studies/language.js";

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

export function callToTurn() {
  byId("call").hidden = false;
  document.title = byId("call").textContent = t("It is your turn.");
  chime();
}

export function endCall() {
  byId("call").hidden = true;
  document.title = usualTitle;
}
