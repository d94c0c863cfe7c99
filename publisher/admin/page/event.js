// One event: its state, its error, its payload, and the evidence at each boundary.

import { change } from "./actions.js";
import { get } from "./api.js";
import { h, show } from "./dom.js";
import { indentJson, moment, size } from "./format.js";
import { ACTIONS_BY_STATUS, changesTable } from "./lists.js";
import { badge, button, buttons, code, eventLink, eventUrl, eventsUrl, field, note, panel, problem, statusBadge, table } from "./parts.js";

const FOLLOW_MS = 1500;
const QUESTIONS = { outbox: "Written", broker: "Accepted", group: "Passed by", inbox: "Applied by" };

function facts(event) {
  const search = (name) => event[name] !== null && h("a", { href: eventsUrl({ [name]: event[name] }) }, code(event[name]));
  const time = (name) => event[name] && `${moment(event[name])} UTC`;
  const rows = [
    ["Id", code(event.id)],
    ["Key", search("key")],
    ["Destination", search("destination")],
    ["Correlation id", search("correlation_id")],
    ["Created", time("created_at")],
    ["Not before", time("deliver_at")],
    ["Finished", time("processed_at")],
    ["Failed attempts", String(event.attempts)],
    ["Next attempt", time("retry_at")],
    ["Waits for", event.waits_for],
    ["Held by", event.held_by && eventLink(event.held_by)],
    ["Leased by", event.in_flight && event.locked_by],
    ["Landed at", event.offset !== null && `partition ${event.partition}, offset ${event.offset}`],
  ];
  return h("dl.facts", {}, rows.filter(([, value]) => value).map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));
}

function payloadPanel({ payload, payload_encoding: encoding, payload_size: bytes, payload_cut: cut, headers }) {
  const body = payload === null ? note("None: this event is a tombstone.") : h("pre", { tabindex: 0 }, encoding === "json" ? indentJson(payload) : payload);
  return panel("Payload", [
    body,
    headers && headers !== "{}" && [h("h3", {}, "Headers"), h("pre", {}, indentJson(headers))],
  ], payload !== null && h("small", {}, `${size(bytes)}, ${encoding}${cut ? ", only the start is shown" : ""}`));
}

function tracePanels(trace, { id, groups }) {
  function onsubmit(submission) {
    submission.preventDefault();
    const names = submission.target.elements.groups.value.split(",").map((name) => name.trim()).filter(Boolean);
    location.hash = `${eventUrl(id)}${names.length > 0 ? `&${new URLSearchParams({ groups: names })}` : ""}`;
  }
  return [
    panel("Trace", [
      table([
        ["Boundary", (row) => [h("strong", {}, QUESTIONS[row.boundary]), h("small", {}, row.name)]],
        ["Answer", (row) => badge(row.answer), "tight"],
        ["Evidence", (row) => row.evidence, "wide"],
      ], trace.boundaries),
      h("form.inline", { onsubmit }, field("Consumer groups", { name: "groups", value: groups }), h("button", {}, "Check")),
    ]),
    trace.changes.length > 0 && panel("Changes", changesTable(trace.changes, false)),
  ];
}

const read = (id) => get(`events/${encodeURIComponent(id)}`);

// A pending event is about to change, so it is read again for as long as it is on the screen.
function follow(shown, element) {
  setTimeout(async () => {
    if (!element.isConnected) return;
    const now = await read(shown.id).catch((refusal) => (refusal.status === 404 ? {} : shown));
    if (["status", "attempts", "held"].every((name) => now[name] === shown[name])) follow(shown, element);
    else dispatchEvent(new Event("changed"));
  }, FOLLOW_MS);
}

export const event = {
  async load({ id, groups }) {
    const found = await read(id);
    const title = h("header.title");
    const tools = (ACTIONS_BY_STATUS[found.status] ?? [])
      .map(([action, label, kind]) => button(`${label}…`, () => change(action, { ids: [found.id] }), kind));

    // The broker may be away, so the rest does not wait for the trace.
    const evidence = h("div.stack", {}, panel("Trace", note("Gathering the evidence…")));
    get(`trace/${encodeURIComponent(id)}`, groups ? { groups } : {}).then(
      (trace) => show(evidence, tracePanels(trace, { id, groups })),
      (refusal) => show(evidence, problem(refusal)));
    show(title, h("h1", {}, found.event_type), statusBadge(found), buttons(tools));
    if (found.status === "pending") follow(found, title);
    return [
      title,
      found.error && h("section.problem", { "aria-label": "Last error" }, h("strong", {}, "Last error"), h("p", {}, found.error)),
      h("div.halves", {}, panel("Event", facts(found)), payloadPanel(found)),
      evidence,
    ];
  },
};
