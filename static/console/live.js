// Keep a page's figures fresh while someone is looking at them.

const REFRESH_EVERY_MS = Number(document.getElementById("live").dataset.everyMs ?? 20_000);

setInterval(async () => {
  const live = document.getElementById("live");
  // A refresh would take the focus from someone who is moving through the page by keyboard.
  if (document.hidden || live.querySelector(":focus-visible")) return;
  const response = await fetch(location.href).catch(() => null);
  if (!response?.ok) return;
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("live");
  if (fresh) live.replaceWith(fresh);
  // What was being watched has ended.
  else location.reload();
}, REFRESH_EVERY_MS);
