// Several outboxes: the list of them, the worst first, and a search through all. Each leads to a page of its own.

import { get } from "./api.js";
import { toneOf } from "./causes.js";
import { h } from "./dom.js";
import { SEARCH_FIELDS } from "./events.js";
import { between, duration, moment, number, rate } from "./format.js";
import { badge, clipped, code, field, note, panel, problem, prose, searchForm, statusOf, table } from "./parts.js";
import { address, outboxUrl, viewUrl } from "./place.js";

const RANKS = ["bad", "warn", "good"];
const MATCHES = 5; // of each outbox

const worstOf = ({ failure, causes }) => (failure ? { severity: "problem", what: "No status", why: failure.error } : causes[0]);

// Stands in for an outbox's worst cause.
export function worstOfAll({ outboxes: all }) {
  const found = all.map(worstOf).filter(Boolean);
  const severity = found.some((cause) => cause.severity === "problem") ? "problem" : "warning";
  return found.length > 0 && { severity, what: `${number(found.length)} of ${number(all.length)} outboxes need${found.length === 1 ? "s" : ""} attention` };
}

function narrow({ target }) {
  history.replaceState(history.state, "", viewUrl("", { name: target.value || null }));
  dispatchEvent(new Event("redraw"));
}

function list(all) {
  const { name = "" } = address().query;
  const rank = (row) => RANKS.indexOf(toneOf(worstOf(row)));
  const rows = all.filter((row) => row.outbox.toLowerCase().includes(name.trim().toLowerCase())).sort((one, other) => rank(one) - rank(other));
  const figure = (member, format) => (row) => typeof row[member] === "number" && format(row[member]);
  const trouble = (row, cause = worstOf(row)) => cause && [prose(cause.what), h("small", {}, clipped(cause.why))];
  return panel("Outboxes", rows.length === 0 ? note("None matches.") : table([
    ["Outbox", (row) => h("a", { href: outboxUrl(row.outbox) }, row.outbox)],
    ["State", (row) => badge(worstOf(row)?.severity ?? "well", toneOf(worstOf(row))), "tight"],
    ["Worst cause", (row) => trouble(row), "wide"],
    ["For", (row) => worstOf(row)?.since && between(worstOf(row).since, row.time), "count"],
    ["Backlog", figure("backlog", number), "count"],
    ["Oldest due", figure("oldest_age_seconds", duration), "count"],
    ["Failed", figure("failed", number), "count"],
    ["Events/s", figure("rate", rate), "count"],
  ], rows, (row) => row.outbox), field("Name contains", { name: "name", type: "search", value: name, oninput: narrow }));
}

export const outboxes = {
  tab: "",
  needsStatus: true,
  isLive: true,
  load: () => ({}),
  draw(data, query, status) {
    const worst = worstOfAll(status);
    const sum = (member) => status.outboxes.reduce((total, row) => total + (row[member] ?? 0), 0);
    return [
      h(`article.cause.${toneOf(worst)}`, {}, h("h1", {}, worst ? worst.what : status.outboxes.length > 0 ? "All is well" : "There is no outbox yet"),
        h("p", {}, `In all, ${number(sum("backlog"))} due and ${number(sum("failed"))} failed, at ${rate(sum("rate"))} events/s.`)),
      list(status.outboxes),
    ];
  },
};

export const everywhere = {
  tab: "events",
  form: (query) => searchForm("events", query, null, SEARCH_FIELDS.slice(0, 4)),
  load: (query) => (Object.keys(query).length > 0 ? get("events", { ...query, limit: MATCHES }) : {}),
  draw({ outboxes: all }, query) {
    if (!all) return note("Finds events in every outbox.");
    const rows = all.flatMap(({ outbox, events = [] }) => events.map((event) => ({ ...event, outbox })));
    const unasked = all.filter((each) => each.failure);
    return [
      unasked.length > 0 && problem({ message: `${unasked[0].outbox}: ${unasked[0].failure.error}` }, `${number(unasked.length)} of the outboxes gave no answer`),
      panel("Events", rows.length === 0 ? note("No event matches.") : [
        table([
          ["Id", (row) => h("a.id", { href: outboxUrl(row.outbox, viewUrl("event", { id: row.id })) }, row.id), "tight"],
          ["Outbox", (row) => h("a", { href: outboxUrl(row.outbox, viewUrl("events", query)) }, row.outbox)],
          ["Status", (row) => badge(statusOf(row)), "tight"],
          ["Type", (row) => row.event_type],
          ["Key", (row) => code(row.key)],
          ["Created (UTC)", (row) => moment(row.created_at), "tight"],
        ], rows, (row) => `${row.outbox} ${row.id}`),
        all.some((each) => each.more) && note(`At most ${MATCHES} of each outbox. Its name leads to all of its matches.`),
      ]),
    ];
  },
};
