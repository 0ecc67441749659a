// Messages between the tabs in which this participant has the study open.

function openChannel() {
  try {
    return new BroadcastChannel(location.pathname);
  } catch {
    // Firefox refuses a channel where it blocks storage.
    return null;
  }
}

const channel = openChannel();

export function tellOtherTabs(subject, value) {
  channel?.postMessage({ subject, value });
}

export function onOtherTab(subject, listener) {
  channel?.addEventListener("message", ({ data }) => data.subject === subject && listener(data.value));
}
