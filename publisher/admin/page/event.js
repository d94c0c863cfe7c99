// One event: its state at each destination, its error, its payload, and the evidence at each boundary.

import { changeButton, changeButtons } from "./actions.js";
import { background, get } from "./api.js";
import { changesTable } from "./changes.js";
import { h } from "./dom.js";
import { indentJson, moment, plural, size } from "./format.js";
import { badge, buttons, clipped, code, destinationLink, eventLink, facts, field, go, link, note, panel, problem, statusOf, table, title } from "./parts.js";
import { viewUrl } from "./place.js";

const QUESTIONS = { outbox: "Written", broker: "Accepted", group: "Passed by", inbox: "Applied by" };
const trace = background();

const utc = (time) => time && `${moment(time)} UTC`;

function holdsBack({ status, holds_back: count, holds_back_cut: isCut, key }) {
  if (status !== "failed") return null;
  return count > 0 ? link("events", { status: "held", key }, isCut && "at least ", plural(count, "event")) : "no event";
}

function factsPanel(event) {
  const search = (name) => event[name] !== null && link("events", { [name]: event[name] }, code(event[name]));
  return panel("Event", facts([
    ["Id", code(event.id)],
    ["Key", search("key")],
    ["Correlation id", search("correlation_id")],
    ["Holds back", holdsBack(event)],
    ["Created", utc(event.created_at)],
    ["Not before", utc(event.deliver_at)],
    ["Finished", utc(event.processed_at)],
    ["Leased by", event.in_flight && event.locked_by],
  ]));
}

function progress({ held_by: holder, waits_for: obstacle, retry_at: retry, dead_letter_topic: dead, partition, offset }) {
  const lines = [
    holder ? ["Held by ", eventLink(holder)] : obstacle && `Waits for ${obstacle}`,
    retry && `Next attempt at ${utc(retry)}`,
    dead && ["Went to ", code(dead)],
    offset !== null && `Partition ${partition}, offset ${offset}`,
  ].filter(Boolean);
  return lines.map((line) => h("div", {}, line));
}

function deliveriesPanel({ id, deliveries }) {
  const isOneOfSeveral = deliveries.length > 1;
  return panel("Destinations", table([
    ["Destination", (row) => (row.status === "dropped" ? "None" : destinationLink(row.destination))],
    ["Status", (row) => badge(row.held_by && row.status === "pending" ? "held" : row.status), "tight"],
    ["Failed attempts", (row) => row.attempts, "count"],
    ["Progress", progress, "wide"],
    ["Error", (row) => isOneOfSeveral && clipped(row.error), "wide"],
    ["", (row) => isOneOfSeveral && buttons(changeButtons(row.status, { ids: [id], destination: row.destination })), "tools"],
  ], deliveries, (row) => row.destination));
}

function payloadPanel({ payload, payload_encoding: encoding, payload_size: bytes, payload_cut: cut, headers }) {
  return panel("Payload", [
    payload === null ? note("None: this event is a tombstone, or was erased.") : h("pre", { tabindex: 0 }, encoding === "json" ? indentJson(payload) : payload),
    headers && headers !== "{}" && [h("h3", {}, "Headers"), h("pre", { tabindex: 0 }, indentJson(headers))],
  ], payload !== null && h("small", {}, `${size(bytes)}, ${encoding}${cut ? ", only the start is shown" : ""}`));
}

let checks = 0;

// The broker may be away, so the rest does not wait for the trace. It is gathered again when the event moves.
function tracePanels(event, { id, groups }) {
  const version = JSON.stringify([checks, event.deliveries, event.processed_at, event.payload_size]);
  const { answer, refusal } = trace(`trace/${encodeURIComponent(id)}`, groups ? { groups } : {}, version);
  function onsubmit(submission) {
    const names = submission.target.elements.groups.value.split(",").map((name) => name.trim()).filter(Boolean);
    submission.preventDefault();
    checks += 1;
    go(viewUrl("event", { id, groups: names.join(",") || null }));
  }
  return [
    panel("Trace", [
      refusal ? problem(refusal) : !answer ? note("Gathering the evidence…") : table([
        ["Boundary", (row) => [h("strong", {}, QUESTIONS[row.boundary]), h("small", {}, row.name)]],
        ["Answer", (row) => badge(row.answer), "tight"],
        ["Evidence", (row) => row.evidence, "wide"],
      ], answer.boundaries),
      h("form.inline", { onsubmit }, field("Consumer groups", { name: "groups", value: groups }), h("button", {}, "Check")),
    ]),
    answer?.changes.length > 0 && panel("Changes", changesTable(answer.changes, (row) => destinationLink(row.branch))),
  ];
}

export const event = {
  tab: "events",
  isLive: true,
  load: ({ id }) => get(`events/${encodeURIComponent(id)}`),
  draw: (found, query) => [
    title(found.event_type, badge(statusOf(found)),
      buttons(changeButtons(found.status, { ids: [found.id] }), changeButton("erase", { ids: [found.id] }))),
    found.error && h("section.problem", { "aria-label": "Last error" }, h("strong", {}, "Last error"), h("p", {}, found.error)),
    deliveriesPanel(found),
    h("div.halves", {}, factsPanel(found), payloadPanel(found)),
    tracePanels(found, query),
  ],
};
