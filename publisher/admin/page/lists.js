// The views that are lists: events, the inbox and operators' changes.

import { change } from "./actions.js";
import { get } from "./api.js";
import { h } from "./dom.js";
import { moment, plural } from "./format.js";
import { badge, button, cause, code, eventLink, moreLink, note, panel, searchForm, statusBadge, table } from "./parts.js";

const ID = ["ids", "Id"];
const TYPE = ["event_type", "Type", "order.*"];
const CORRELATION = ["correlation_id", "Correlation id"];
const TIMES = [["since", "Since", "2h"], ["until", "Until", "2026-12-01"]];

export const ACTIONS_BY_STATUS = {
  failed: [["retry", "Retry", "primary"], ["cancel", "Cancel"]],
  pending: [["cancel", "Cancel"]],
  held: [["cancel", "Cancel"]],
  processed: [["replay", "Replay"]],
};

const heading = (rows, more, noun) => `${more ? "The first " : ""}${plural(rows.length, noun)}`;

export const events = {
  form: (query) => searchForm("events", query, ["pending", "held", "failed", "processed", "cancelled"],
    [ID, ["key", "Key"], TYPE, CORRELATION, ["destination", "Destination"], ["error", "Error contains"], ...TIMES]),

  async load(query) {
    const { events: rows, more } = await get("events", query);
    const { limit, ...filter } = query;
    if (rows.length === 0) return panel("No events", note("Nothing matches. Processed events are purged after their retention."));
    const tools = (ACTIONS_BY_STATUS[query.status] ?? [])
      .map(([action, label, kind]) => button(`${label} all that match…`, () => change(action, filter), kind));
    return panel(heading(rows, more, "event"), [
      table([
        ["Id", (row) => eventLink(row.id), "tight"],
        ["Status", statusBadge, "tight"],
        ["Type", (row) => row.event_type],
        ["Key", (row) => code(row.key)],
        ["Destination", (row) => code(row.destination)],
        ["Created (UTC)", (row) => moment(row.created_at), "tight"],
        ["Last error", (row) => cause(row.error), "wide"],
      ], rows),
      more && moreLink("events", query),
    ], tools);
  },
};

export const inbox = {
  form: (query) => searchForm("inbox", query, ["accepted", "conflict", "recorded"], [ID, TYPE, CORRELATION, ...TIMES]),

  async load(query) {
    const { installed, messages, more } = await get("inbox", query);
    if (!installed) return panel("No inbox", note("This database has none. `outbox migrate --inbox` installs it."));
    if (messages.length === 0) return panel("No messages", note("Nothing matches."));
    return panel(heading(messages, more, "message"), [
      table([
        ["Received (UTC)", (row) => moment(row.received_at), "tight"],
        ["Status", (row) => badge(row.status), "tight"],
        ["Consumer", (row) => row.consumer],
        ["Source", (row) => code(row.source)],
        ["Id", (row) => code(row.id)],
        ["Type", (row) => [row.event_type, row.correlation_id && h("small", {}, row.correlation_id)]],
        ["Body", (row) => row.body && h("pre", {}, row.body, row.body_cut && "…"), "wide"],
      ], messages),
      more && moreLink("inbox", query),
    ], !query.status && h("a.button", { href: "#/inbox?status=conflict" }, "Only conflicts"));
  },
};

function replaced({ old_status: status, old_attempts: attempts, old_error: error, old_partition: partition, old_offset: offset }) {
  const facts = [status, attempts > 0 && plural(attempts, "failed attempt"), offset !== null && `partition ${partition}, offset ${offset}`];
  return status && [facts.filter(Boolean).join(", "), error && h("small", {}, cause(error))];
}

export function changesTable(rows, withSubject) {
  return table([
    ["When (UTC)", (row) => moment(row.time), "tight"],
    ["Action", (row) => badge(row.action), "tight"],
    ["Of", (row) => withSubject && (row.id ? eventLink(row.id) : code(row.destination) ?? "All destinations")],
    ["By", (row) => row.by],
    ["Reason", (row) => row.reason],
    ["Replaced", replaced, "wide"],
  ], rows);
}

export const changes = {
  async load() {
    const { changes: rows } = await get("changes", { limit: 200 });
    return panel("Latest changes", rows.length > 0 ? changesTable(rows, true) : note("No operator has changed anything."));
  },
};
