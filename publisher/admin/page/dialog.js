// Asks before a change, sends it, and tells what came of it.

import { outbox, post } from "./api.js";
import { h, show } from "./dom.js";
import { button, buttons, field, linkButton, problem, prose } from "./parts.js";
import { viewUrl } from "./place.js";

const dialog = document.getElementById("dialog");
const [message, tools] = document.getElementById("outcome").children;

export const close = () => dialog.close();

const back = () => button("Back", close);

// It stays until it is dismissed, as the reader may have looked away.
export function announce({ message: text, warning, change, action } = {}) {
  show(message, prose([text, warning].filter(Boolean).join(" ")));
  show(tools, text && buttons(change && !["pause", "resume"].includes(action) && linkButton("See the events", viewUrl("change", { number: change })),
    button("Dismiss", () => announce())));
}

function open(title, ...content) {
  const body = h("div", {}, h("h2", { id: "dialog-title" }, title, outbox && h("small", {}, `In ${outbox}`)), content);
  dialog.replaceChildren(body);
  if (!dialog.open) dialog.showModal();
  body.querySelector("input, button").focus();
  return body;
}

export const tell = (title, ...content) => open(title, content, buttons(back()));

// Gives what `rehearsal` resolves to, or nothing if that failed or the reader has left.
export async function prepare(title, rehearsal) {
  const waiting = tell(title);
  const [result, refusal] = await rehearsal.then((value) => [value], (error) => [null, error]);
  if (!waiting.isConnected || !dialog.open) return null;
  if (refusal) tell("Nothing changed", problem(refusal));
  return result;
}

// crypto.randomUUID needs HTTPS.
const newId = () => crypto.getRandomValues(new BigUint64Array(2)).join("-");

const isUncertain = (refusal) => (refusal.status === 0 && !refusal.needsReload) || refusal.status >= 500;

/* One confirmation acts once: while the outcome is unknown, the same request is sent again, under the same id.
 * Only the button confirms. Enter in a field does not, nor the second half of a double click, as either may have been
 * meant for the button that opened the dialog.
 *
 * `request(values)` gives the body from the fields' values, or nothing to stay. `onConflict` is for a count that no
 * longer holds. */
export function ask({ title, content, label, kind, path, request, onConflict }) {
  const outcome = h("div");
  const fields = h("fieldset", {}, content, field("Reason, for the record", { name: "reason", maxlength: 500 }));
  let body = null;
  let isBusy = false;

  async function send() {
    const { reason, ...values } = Object.fromEntries([...fields.elements].map(({ name, value }) => [name, value.trim()]));
    const wanted = body ?? await request(values);
    if (!wanted) return;
    body ??= { ...wanted, ...(reason && { reason }), request_id: newId() };
    fields.disabled = true;
    announce(await post(path, body));
    if (outcome.isConnected) close();
  }

  function explain(refusal) {
    if (refusal.status === 409 && outcome.isConnected && dialog.open) return onConflict(refusal);
    if (!isUncertain(refusal)) body = null;
    fields.disabled = Boolean(body);
    const heading = body ? "It is not known whether this was done" : "Nothing changed";
    if (!outcome.isConnected || !dialog.open) return announce({ message: `${heading}: ${refusal.message}.` });
    show(outcome, problem(refusal, heading), body && h("p", {}, "You can press again: it is never done twice."));
  }

  async function onclick({ detail, target }) {
    if (isBusy || detail > 1) return;
    target.ariaDisabled = isBusy = true;
    show(outcome);
    await send().catch(explain);
    target.ariaDisabled = isBusy = false;
    dispatchEvent(new Event("changed"));
  }
  open(title, fields, outcome, buttons(back(), button(label, onclick, kind)));
}
