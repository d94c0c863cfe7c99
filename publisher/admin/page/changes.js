// What operators have changed: one line for each command, which opens to its events and what became of them.

import { get } from "./api.js";
import { h } from "./dom.js";
import { moment, plural, sentence } from "./format.js";
import { badge, clipped, destinationLink, eventLink, link, note, pager, panel, statusOf, table, title } from "./parts.js";

const isPause = ({ action }) => action === "pause" || action === "resume";

function before({ old_status: status, old_attempts: attempts, old_error: error, old_partition: partition, old_offset: offset }) {
  const known = [status, attempts > 0 && plural(attempts, "failed attempt"), typeof offset === "number" && `partition ${partition}, offset ${offset}`];
  return status && [known.filter(Boolean).join(", "), error && h("small", {}, clipped(error))];
}

const target = (row) => (row.id ? eventLink(row.id) : destinationLink(row.destination) ?? "All destinations");

function subject(line) {
  return line.count === 1 ? target(line) : link("change", { number: line.change }, plural(line.count, isPause(line) ? "pause" : "event"));
}

export function changesTable(rows, subjectOf = () => null) {
  return table([
    ["When (UTC)", (row) => moment(row.time), "tight"],
    ["Action", (row) => badge(row.action), "tight"],
    ["Of", subjectOf],
    ["By", (row) => row.by],
    ["Reason", (row) => row.reason],
    ["Before", (row) => !(row.count > 1) && before(row), "wide"],
  ], rows, (row) => row.change);
}

export const changes = {
  tab: "changes",
  isLive: true,
  load: (query) => get("changes/grouped", query),
  draw: ({ lines, next }, query) => panel("Changes", lines.length === 0 ? note("No operator has changed anything.")
    : [changesTable(lines, subject), pager("changes", query, next, "newest first")]),
};

export const change = {
  tab: "changes",
  isLive: true,

  // An id with a comma cannot stand in a query's list.
  async load({ number, ...query }) {
    const page = await get(`changes/${encodeURIComponent(number)}`, query);
    const ids = page.changes.map(({ id }) => id).filter((id) => id && !id.includes(","));
    const { events } = ids.length > 0 ? await get("events", { ids, limit: 1000 }) : { events: [] };
    return { ...page, now: new Map([...ids.map((id) => [id, null]), ...events.map((event) => [event.id, event])]) };
  },

  draw({ changes: rows, next, now }, query) {
    const [first] = rows;
    const state = (event) => event !== undefined && [badge(event ? statusOf(event) : "deleted"), event?.error && h("small", {}, clipped(event.error))];
    return [
      first && title(`${sentence(`${first.action} by`)} ${first.by}`, h("small", {}, `${moment(first.time)} UTC`, first.reason && `: ${first.reason}`)),
      panel("Changed", [
        table([
          ["Of", target, "tight"],
          ["Destination", (row) => row.id && destinationLink(row.branch || row.destination)],
          ["Before", before, "wide"],
          ["Now", (row) => state(now.get(row.id)), "wide"],
        ], rows, (row) => row.id),
        pager("change", query, next, "in the order changed"),
      ]),
    ];
  },
};
