// Keep the monitor's figures fresh while someone is looking at them.

const EVERY_MS = 20_000;

setInterval(async () => {
  const live = document.getElementById("live");
  if (document.hidden || live.contains(document.activeElement)) return;
  const response = await fetch(location.href).catch(() => null);
  if (!response?.ok) return;
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("live");
  if (fresh) live.replaceWith(fresh);
}, EVERY_MS);
