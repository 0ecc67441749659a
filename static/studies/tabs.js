// Messages between the tabs in which this participant has the study open.

let channel = null;
try {
  channel = new BroadcastChannel(location.pathname);
} catch {
  // Firefox refuses a channel where it blocks storage.
}

export const tellOtherTabs = (subject, value) => channel?.postMessage({ subject, value });

export function onOtherTab(subject, listener) {
  channel?.addEventListener("message", ({ data }) => data.subject === subject && listener(data.value));
}
