// The changes. Each is rehearsed first, so that the question says exactly what it would do.

import { get, post } from "./api.js";
import { ask, prepare, tell } from "./dialog.js";
import { h, show } from "./dom.js";
import { moment, plural } from "./format.js";
import { button, code, facts, field, problem, prose } from "./parts.js";

const ACTIONS = {
  retry: { verb: "Retry", effect: "Failed events get fresh attempts, and a held stream then goes on in order.", kind: "primary" },
  cancel: { verb: "Give up", effect: "Cancelled events are never sent. A held stream goes on without them." },
  replay: { verb: "Replay", effect: "Consumers get these events again, under the same ids." },
  erase: { verb: "Erase", effect: "Their payload, headers, key and errors are removed for good, and unsent ones are given up. What was sent stays where it went." },
};

const BY_STATUS = {
  failed: ["retry", "cancel"], pending: ["cancel"], held: ["cancel"], delayed: ["cancel"],
  processed: ["replay"], "dead-lettered": ["replay"], cancelled: ["replay"],
};

export function changeButton(action, filter, suffix = "") {
  return button(`${action[0].toUpperCase()}${action.slice(1)}${suffix}…`, () => change(action, filter), ACTIONS[action].kind);
}

export const changeButtons = (status, filter, suffix) => (BY_STATUS[status] ?? []).map((action) => changeButton(action, filter, suffix));

const isTime = (name) => name === "since" || name === "until";

/* The range of time stands still while the operator reads the question, and later events are not part of it. Only if
 * that leaves none does it stay open, as an application's clock may be ahead. */
async function rehearse(action, wanted) {
  const count = async (filter) => ({ filter, trial: await post(`api/${action}`, { ...filter, dry_run: true }) });
  const times = Object.entries(wanted).filter(([name]) => isTime(name));
  const { since, until } = times.length > 0 ? await get("period", Object.fromEntries(times)) : {};
  const fixed = { ...wanted, ...(since && { since }), ...(until && { until }) };
  if (until || wanted.ids) return count(fixed);
  const soFar = await count({ ...fixed, until: (await get("status")).time });
  return soFar.trial.matched > 0 ? soFar : count(fixed);
}

function scope(filter) {
  return facts(Object.entries(filter).map(([name, value]) => [name.replace("_", " "), isTime(name) ? `${moment(value)} UTC` : String(value) || '""']));
}

async function change(action, wanted, conflict) {
  const { verb, effect, kind = "danger" } = ACTIONS[action];
  const { filter, trial } = await prepare("Counting the events…", rehearse(action, wanted)) ?? {};
  if (!trial) return;
  if (trial.matched === 0) return tell("Nothing changed", h("p", {}, `There is nothing to ${action}.`), skips(trial), scope(filter));
  const label = `${verb} ${plural(trial.matched, "event")}`;
  ask({
    title: `${label}?`,
    content: [conflict && problem({ message: conflict.message }), h("p", {}, effect), skips(trial), scope(filter)],
    label,
    kind,
    path: `api/${action}`,
    request: () => ({ ...filter, expect: trial.matched }),
    onConflict: (refusal) => change(action, wanted, refusal),
  });
}

function skips({ skipped, skips: [first] }) {
  return skipped > 0 && h("p", {}, `${plural(skipped, "event")} would be left alone`, first ? [": ", first.message] : ".");
}

const PAUSE_EFFECT = "Every instance stops sending. Events wait in the table until someone resumes.";

// A name that nothing is known to go to is paused only at the second press.
export function pause(destination) {
  const name = !destination && field("Destination (empty for all)", { name: "destination" });
  const doubt = h("div");
  let doubted;

  async function request(values) {
    const chosen = destination ?? values.destination;
    const wanted = chosen ? { destination: chosen } : {};
    if (destination || chosen === doubted) return wanted;
    const { warning, nearest } = await post("api/pause", { ...wanted, dry_run: true });
    const input = name.querySelector("input");
    const correct = () => {
      input.value = nearest;
      input.focus();
      show(doubt);
    };
    doubted = chosen;
    show(doubt, warning && h("div.problem.warn", { role: "alert" }, h("p", {}, prose(warning)),
      h("p", {}, "Press Pause again to pause it all the same."), nearest && button(`Use ${nearest}`, correct)));
    return !warning && wanted;
  }
  ask({ title: `Pause ${destination ?? "publishing"}?`, content: [h("p", {}, PAUSE_EFFECT), name, doubt], label: "Pause", kind: "danger", path: "api/pause", request });
}

const pauseItem = ({ destination, since, by, reason }) =>
  h("li", {}, code(destination) ?? h("strong", {}, "All destinations"), h("small", {}, `by ${by} at ${moment(since)} UTC`, reason && `: ${reason}`));

export async function resume(destination) {
  const wanted = destination ? { destination } : {};
  const trial = await prepare("Reading the pauses…", post("api/resume", { ...wanted, dry_run: true }));
  if (!trial) return;
  if (trial.ended.length === 0) return tell("Nothing changed", h("p", {}, prose(trial.message)));
  ask({
    title: `Resume ${destination ?? "all destinations"}?`,
    content: [h("p", {}, `This ends ${plural(trial.ended.length, "pause")}. The events that have waited go out in order.`),
      h("ul.pauses", {}, trial.ended.map(pauseItem))],
    label: "Resume",
    kind: "primary",
    path: "api/resume",
    request: () => wanted,
  });
}
