// Changes. Each says what it will do and asks first, and then says what it did.

import { get, post } from "./api.js";
import { h, show } from "./dom.js";
import { plural } from "./format.js";
import { button, buttons, field, problem } from "./parts.js";

const TOAST_MS = 10000;
const dialog = document.getElementById("dialog");
const toast = document.getElementById("toast");
let toastTimer;

const ACTIONS = {
  retry: { verb: "Retry", done: "Retried", effect: "Failed events get fresh attempts, and a held stream then goes on in order." },
  cancel: { verb: "Give up", done: "Cancelled", effect: "Cancelled events are never sent. A held stream goes on without them.", kind: "danger" },
  replay: { verb: "Replay", done: "Replayed", effect: "Consumers get these events a second time, under the same ids.", kind: "danger" },
};

function announce(text) {
  show(toast, text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => show(toast), TOAST_MS);
}

function open(title, ...content) {
  const body = h("div", {}, h("h2", { id: "dialog-title" }, title), content);
  dialog.replaceChildren(body);
  if (!dialog.open) dialog.showModal();
  body.querySelector("input")?.focus();
  return body;
}

const back = () => button("Back", () => dialog.close());

// `send` takes the reason, and returns what to announce.
function ask(title, content, confirm, send) {
  const outcome = h("div");
  async function onsubmit(event) {
    event.preventDefault();
    const reason = event.target.elements.reason.value.trim();
    confirm.disabled = true;
    try {
      announce(await send(reason ? { reason } : {}));
      if (outcome.isConnected) dialog.close();
    } catch (refusal) {
      show(outcome, problem(refusal));
      confirm.disabled = false;
    }
    dispatchEvent(new Event("changed"));
  }
  open(title, h("form", { onsubmit }, content,
    field("Reason, for the record", { name: "reason", maxlength: 500 }), outcome, buttons(back(), confirm)));
}

function skips({ skipped, skips: [first] }) {
  return skipped > 0 ? `Left ${plural(skipped, "event")} alone${first ? `: ${first.message}` : "."}` : "";
}

function report(action, result) {
  const uncertain = result.uncertain > 0 ? `${plural(result.uncertain, "event")} may have been sent all the same.` : "";
  return [`${ACTIONS[action].done} ${plural(result.changed, "event")}.`, uncertain, skips(result)].join(" ").trim();
}

function scope(filter) {
  const rows = Object.entries(filter).map(([name, value]) => [h("dt", {}, name.replace("_", " ")), h("dd", {}, String(value))]);
  return h("dl.facts", {}, rows);
}

// Events that are inserted while the operator reads the question are not part of it.
async function rehearse(action, wanted) {
  const isOpenEnded = !wanted.ids && !wanted.until && wanted.status !== "failed";
  const filter = isOpenEnded ? { ...wanted, until: (await get("status")).time } : wanted;
  return { filter, trial: await post(`api/${action}`, { ...filter, dry_run: true }) };
}

export async function change(action, wanted) {
  const { verb, effect, kind = "primary" } = ACTIONS[action];
  const counting = open("Counting the events…", buttons(back()));
  const { filter, trial, refusal } = await rehearse(action, wanted).catch((error) => ({ refusal: error }));

  if (!counting.isConnected || !dialog.open) return;
  if (refusal) return open(`Cannot ${action}`, problem(refusal), buttons(back()));
  if (trial.changed === 0) return open(`Nothing to ${action}`, scope(filter), h("p", {}, skips(trial)), buttons(back()));
  const label = `${verb} ${plural(trial.changed, "event")}`;
  ask(`${label}?`, [h("p", {}, effect, " ", skips(trial)), scope(filter)], h(`button.${kind}`, {}, label),
    async (reason) => report(action, await post(`api/${action}`, { ...filter, ...reason })));
}

export function pause() {
  const destination = field("Destination (empty for all)", { name: "destination" });
  ask("Pause publishing?", [h("p", {}, "Every instance stops. Events wait in the table until you resume."), destination],
    h("button.danger", {}, "Pause"), async (reason) => {
      const name = destination.querySelector("input").value.trim();
      await post("api/pause", { ...(name && { destination: name }), ...reason });
      return `Paused ${name || "all destinations"}.`;
    });
}

export function resume(destination) {
  const name = destination ?? "all destinations";
  ask(`Resume ${name}?`, h("p", {}, "The events that have waited go out in order."), h("button.primary", {}, "Resume"),
    async (reason) => {
      await post("api/resume", { ...(destination && { destination }), ...reason });
      return `Resumed ${name}.`;
    });
}
