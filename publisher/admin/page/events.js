// The search for events, with changes of all that match.

import { changeButton, changeButtons } from "./actions.js";
import { apiUrl, get } from "./api.js";
import { h } from "./dom.js";
import { moment, plural } from "./format.js";
import { badge, clipped, code, destinationLink, eventLink, note, pager, panel, searchForm, statusOf, table } from "./parts.js";

const STATUSES = ["pending", "held", "delayed", "failed", "dead-lettered", "processed", "cancelled"];

export const SEARCH_FIELDS = [
  ["ids", "Id"], ["key", "Key"], ["event_type", "Type", "order.*"], ["correlation_id", "Correlation id"],
  ["destination", "Destination"], ["error", "Error contains"], ["since", "Since", "2h"], ["until", "Until", "2026-12-01"],
];

export const exportLink = (path, filter) => h("a.button", { href: apiUrl(`export/${path}`, filter), download: `${path}.jsonl` }, "Export");

function destinations({ destination, deliveries }) {
  if (deliveries.length < 2) return deliveries[0]?.status !== "dropped" && destinationLink(destination);
  return deliveries.map((each) => h("div", {}, destinationLink(each.destination), " ", h("small.beside", {}, each.status)));
}

export const events = {
  tab: "events",
  form: (query) => searchForm("events", query, STATUSES, SEARCH_FIELDS),
  load: (query) => get("events", query),

  draw({ events: rows, next, order }, query) {
    const { limit, after, ...filter } = query;
    if (rows.length === 0 && !after && !next) return panel("No events", note("No event matches."));
    return panel(plural(rows.length, "event"), [
      rows.length === 0 && next && note("None in this part of the table. The search goes on with the next page."),
      table([
        ["Id", (row) => eventLink(row.id), "tight"],
        ["Status", (row) => badge(statusOf(row)), "tight"],
        ["Type", (row) => row.event_type],
        ["Key", (row) => code(row.key)],
        ["Destination", destinations],
        ["Created (UTC)", (row) => moment(row.created_at), "tight"],
        ["Last error", (row) => clipped(row.error), "wide"],
      ], rows, (row) => row.id),
      pager("events", query, next, order),
    ], changeButtons(filter.status, filter, " all that match"),
    Object.keys(filter).length > 0 && changeButton("erase", filter, " all that match"), exportLink("events", filter));
  },
};
