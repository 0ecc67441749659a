// Start what every page of a participant needs. The last pages leave nothing in the browser's storage.

import { resendAnswers } from "./answers.js";
import { byId } from "./dom.js";
import { EVENT_PREFIX, sendEvents, waitingEvents } from "./events.js";
import { watchForm } from "./forms.js";
import { persist } from "./network.js";
import { checkPresence, watchWindowSize } from "./presence.js";
import { erase } from "./storage.js";

const { page } = document.body.dataset;

if (page === "withdrawn") {
  erase();
} else if (page === "complete") {
  resendAnswers();
  erase(EVENT_PREFIX);
  persist(async () => {
    if (waitingEvents().length > 0 && !(await sendEvents())) throw new Error("The events were not sent.");
  });
} else {
  watchWindowSize();
  watchForm();
  // A trial page does these itself, as it needs to know the trial for them.
  if (!byId("trial")) {
    resendAnswers();
    checkPresence();
  }
}
