// The phase of a timed look. The server hands the item over once, when the participant asks for it.

import { byId, clicked } from "../../studies/dom.js";
import { expose, receiveLook } from "../../studies/exposure.js";
import { t } from "../../studies/language.js";
import { showCaughtUp } from "../../studies/navigation.js";
import { attempt, json } from "../../studies/network.js";
import { read, write } from "../../studies/storage.js";
import { drawnSize, fit, isText, showOnly } from "../item.js";
import { dueNow, retrying, say, setBusy } from "../status.js";
import { setClock } from "./clock.js";

// The last look is stored, so that it is still known after a reload, or in another tab.
const LAST_LOOK = "last look";
const HAS_ARRIVED = isText
  ? t("The text has arrived. Press the button when you are ready.")
  : t("The picture has arrived. Press the button when you are ready.");
const stimulus = byId("stimulus");

/** Resolves to the text or the decoded picture, or to null if it was served before. */
async function fetchItem({ position }) {
  const response = await attempt("api/looks/", json({ position }));
  if (response.status === 204) return null;
  return isText ? response.text() : createImageBitmap(await response.blob());
}

/** Put the item in its hidden element, or with null take it out of the page. */
function hold(item) {
  if (isText) {
    stimulus.textContent = item;
    return;
  }
  Object.assign(stimulus, { width: item?.width ?? 0, height: item?.height ?? 0 });
  if (!item) return;
  stimulus.getContext("2d").drawImage(item, 0, 0);
  item.close();
  fit();
}

/** Resolve when the participant says that they are ready for the look. */
async function ready(hasArrived) {
  if (hasArrived) say(HAS_ARRIVED);
  showOnly("look");
  setBusy(false);
  await clicked("show");
  setBusy(true);
  showCaughtUp(false);
  showOnly("loading");
}

export async function look(trial) {
  setClock(trial, null);
  let state;
  const fetchWithState = async () => {
    const item = await fetchItem(trial);
    // Fetched before the look, so that the answer can follow it at once.
    state = await dueNow();
    return item;
  };
  const item = await receiveLook({ ready, fetchItem: fetchWithState, onRetry: retrying });
  state ??= await dueNow();
  say("");
  showCaughtUp(state.trial?.position !== trial.position);
  if (item === null) return state;
  hold(item);
  showOnly("cross");
  byId("frame").scrollIntoView({ block: "nearest" });
  let size;
  const show = () => {
    showOnly("stimulus");
    size = drawnSize();
    // The arrow keys then scroll a long text.
    if (isText) stimulus.focus();
  };
  const exposure = await expose(trial.look_ms, show, () => showOnly("veil"));
  hold(null);
  write(LAST_LOOK, { position: trial.position, sent: { exposure, ...size } });
  return state;
}

/** Return what an answer reports about the trial's look, and say so if the look was not whole. */
export function recallLook(trial) {
  if (!trial.look_ms) return {};
  const last = read(LAST_LOOK);
  const sent = last?.position === trial.position ? last.sent : {};
  byId("interrupted").hidden = trial.step > 1 || sent.exposure?.was_hidden === false;
  return sent;
}
