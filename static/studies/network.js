// Requests that are tried again until the server has answered them.

const TIMEOUT_MS = 20_000;
const MAX_WAIT_MS = 4_000;

export class Refusal extends Error {}

/** Send a request once. Throws `Refusal` where trying again would not help. */
export async function attempt(url, options = {}) {
  // Not AbortSignal.timeout, which Safari 15 lacks.
  const timeout = new AbortController();
  setTimeout(() => timeout.abort(), TIMEOUT_MS);
  const response = await fetch(url, { signal: timeout.signal, ...options });
  if (response.ok) return response;
  const isTemporary = response.status >= 500 || [408, 429].includes(response.status);
  throw isTemporary ? new Error(`${response.status}`) : new Refusal(`${response.status}`);
}

export function json(body) {
  return { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
}

/** Call `action` until it succeeds or is refused, and `onRetry` after each failure. */
export async function persist(action, onRetry = () => {}) {
  for (let wait = 250; ; wait = Math.min(2 * wait, MAX_WAIT_MS)) {
    try {
      return await action();
    } catch (error) {
      if (error instanceof Refusal) throw error;
      onRetry();
      await new Promise((resolve) => setTimeout(resolve, wait));
    }
  }
}

export function getJson(url, onRetry) {
  return persist(async () => (await attempt(url)).json(), onRetry);
}

export function postJson(url, body, onRetry) {
  return persist(async () => (await attempt(url, json(body))).json(), onRetry);
}
