// Calls of the server. Paths are relative, so that the page works under a proxy's prefix.

const TIMEOUT_MS = 65000; // the server's own limit is a minute

// Of several outboxes, the page is about the one that its address names.
export const outbox = new URLSearchParams(location.search).get("outbox");
const chosen = outbox ? { outbox: outbox.replace(/[*?[\\]/g, "\\$&") } : {};

const SILENCE = { error: "the publisher does not answer", hint: "it may be down or restarting; any other instance shows the same page" };
const TURNED_AWAY = { error: "your sign-in has ended", hint: "load the page again to sign in", needsReload: true };

// `status` is 0 if the publisher itself gave no answer.
class Refusal extends Error {
  constructor(status, { error, hint, needsReload }) {
    super(error);
    Object.assign(this, { status, hint, needsReload });
  }
}

// A sign-in proxy answers in the publisher's place, with a redirect or a page of its own.
async function call(path, options) {
  const response = await fetch(path, { ...options, redirect: "manual", signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(() => null);
  const body = await response?.json().catch(() => null);
  if (response?.ok && body) return outbox && body.outboxes ? body.outboxes[0] : body;
  if (typeof body?.error !== "string" || !("hint" in body)) {
    const isTurnedAway = response?.type === "opaqueredirect" || [401, 403].includes(response?.status);
    throw new Refusal(0, isTurnedAway ? TURNED_AWAY : SILENCE);
  }
  if (response.status === 401 && path.startsWith("api/")) dispatchEvent(new Event("signedout"));
  throw new Refusal(response.status, body);
}

export const apiUrl = (path, query = {}) => `api/${path}?${new URLSearchParams({ ...query, ...chosen })}`;

export const get = (path, query) => call(apiUrl(path, query));

export function post(path, body = {}) {
  const text = JSON.stringify(path.startsWith("api/") ? { ...body, ...chosen } : body);
  return call(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: text });
}

// For what costs more than a refresh should. It gives the last outcome at once, as {answer} or {refusal}, or {} before
// the first. It asks again, and has the view drawn again, when `version` is another.
export function background() {
  let last = {};
  return (path, query, version) => {
    const url = apiUrl(path, query);
    if (last.url !== url) last = { url, outcome: {} };
    const mine = last;
    if (mine.version !== version && !mine.isBusy) {
      Object.assign(mine, { version, isBusy: true });
      get(path, query).then((answer) => ({ answer }), (refusal) => ({ refusal })).then((outcome) => {
        Object.assign(mine, { outcome, isBusy: false });
        dispatchEvent(new Event("redraw"));
      });
    }
    return mine.outcome;
  };
}
