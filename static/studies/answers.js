// Send an answer until the server has it. It waits in storage meanwhile, and so survives a reload.

import { newToken } from "./events.js";
import { showCaughtUp } from "./navigation.js";
import { persist, Refusal } from "./network.js";
import { postWithEvents } from "./presence.js";
import { names, read, remove, write } from "./storage.js";

const PREFIX = "answer ";

async function deliver(name, { url, body }, onRetry) {
  try {
    const reply = await persist(() => postWithEvents(url, body), onRetry);
    if (reply.out_of_date) showCaughtUp(true);
    return reply;
  } finally {
    remove(name);
  }
}

/** Resolve to the server's reply, which says `out_of_date` if another tab's answer came first. */
export async function sendAnswer(url, body, onRetry) {
  const [earlier, name] = [names(PREFIX), `${PREFIX}${Date.now()} ${newToken()}`];
  write(name, { url, body });
  showCaughtUp(false);
  // After an outage, this tab's timeout could otherwise overtake the label that another tab has waiting.
  await resendAnswers(onRetry, earlier);
  return deliver(name, { url, body }, onRetry);
}

/** Send the answers that other pages have left unsent, in the order in which they were given. */
export async function resendAnswers(onRetry, waiting = names(PREFIX)) {
  for (const [name, answer] of waiting.map((name) => [name, read(name)])) {
    try {
      if (answer) await deliver(name, answer, onRetry);
    } catch (error) {
      // The trial is then asked again.
      if (!(error instanceof Refusal)) throw error;
    }
  }
}
