// The step of a timed look. The server hands the item over once, when the participant asks for it.

import { byId, clicked } from "../dom.js";
import { t } from "../language.js";
import { showCaughtUp } from "../navigation.js";
import { postJson } from "../network.js";
import { names, read, remove, write } from "../storage.js";
import { expose } from "./exposure.js";
import { drawnSize, holdItem, showOnly } from "./frame.js";
import { addressOf, retrying, say, setBusy } from "./status.js";

const SLOW_MS = 2_000;
// The last look is stored, so that it is still known after a reload, or in another tab.
const nameOf = (position, step) => `look ${position} ${step}`;

/** Resolve when the participant says that they are ready for the look. */
async function ready() {
  showOnly("look");
  setBusy(false);
  await clicked("show");
  setBusy(true);
  showCaughtUp(false);
  showOnly("loading");
}

export async function look({ position, step, look_ms }) {
  await ready();
  let hasWaited = false;
  const timer = setTimeout(() => (hasWaited = true), SLOW_MS);
  const state = await postJson(addressOf("looks"), { position, step }, () => {
    hasWaited = true;
    retrying();
  });
  clearTimeout(timer);
  showCaughtUp(state.out_of_date);
  if (!state.item) return state;
  await holdItem(state.item);
  // There is no second look, so after a wait they are asked again.
  if (hasWaited) {
    say(t("The [item] has arrived. Press the button when you are ready."));
    await ready();
  }
  say("");
  showOnly("cross");
  byId("frame").scrollIntoView({ block: "nearest", inline: "nearest" });
  let size;
  const show = () => {
    showOnly("item");
    size = drawnSize();
    // The arrow keys then scroll a long text.
    byId("stimulus").focus();
  };
  const exposure = await expose(look_ms, show, () => showOnly("veil"));
  names("look ").forEach(remove);
  write(nameOf(position, step), { ...exposure, size });
  await holdItem([]);
  return state;
}

/** Return what an answer reports about the look in this `step`. If that was just now and not whole, say so. */
export function recallLook(trial, step) {
  const { size, ...exposure } = read(nameOf(trial.position, step)) ?? {};
  byId("interrupted").hidden = trial.step > step || exposure.was_hidden === false;
  return "ms" in exposure ? { exposure, ...size } : {};
}
