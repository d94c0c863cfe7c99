// Calls of the server. Paths are relative, so that the page works under a proxy's prefix.

const READ_TIMEOUT_MS = 30000;

// Of several outboxes, the page is about the one that its address names.
export const outbox = new URLSearchParams(location.search).get("outbox");
const chosen = outbox ? { outbox: outbox.replace(/[*?[\\]/g, "\\$&") } : {};

class Refusal extends Error {
  constructor(status, { error, hint }) {
    super(error);
    Object.assign(this, { status, hint });
  }
}

async function call(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Refusal(0, { error: "the publisher does not answer", hint: "it may be down, or your sign-in may have ended" });
  });
  const body = await response.json().catch(() => null);
  if (response.ok && body) return body;
  if (response.status === 401 && path.startsWith("api/")) dispatchEvent(new Event("signedout"));
  throw new Refusal(response.status, body?.error ? body : { error: `unexpected answer ${response.status}` });
}

const ownPart = (body) => (outbox && body.outboxes ? body.outboxes[0] : body);

export function get(path, query = {}) {
  const text = String(new URLSearchParams({ ...query, ...chosen }));
  return call(`api/${path}${text && "?"}${text}`, { signal: AbortSignal.timeout(READ_TIMEOUT_MS) }).then(ownPart);
}

export function post(path, body = {}) {
  const text = JSON.stringify(path.startsWith("api/") ? { ...body, ...chosen } : body);
  return call(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: text }).then(ownPart);
}
