// The list of several outboxes, the worst first. Each leads to the page of its own.

import { get } from "./api.js";
import { h } from "./dom.js";
import { moment, number } from "./format.js";
import { button, cause, note, panel, table } from "./parts.js";
import { findings } from "./verdict.js";

const RANKS = ["bad", "warn", "good"];

function judge(status, session) {
  const { failure } = status;
  const finding = failure ? { tone: "bad", title: "No status", detail: failure.error } : findings(status, session)[0];
  return { ...status, finding };
}

export async function outboxes(session) {
  const rows = (await get("status")).outboxes.map((status) => judge(status, session));
  const count = (value) => value !== undefined && number(value);

  rows.sort((one, other) => RANKS.indexOf(one.finding.tone) - RANKS.indexOf(other.finding.tone));
  return panel("Outboxes", [
    table([
      ["Outbox", (row) => h("a", { href: `?${new URLSearchParams({ outbox: row.outbox })}#/` }, row.outbox)],
      ["State", ({ finding }) => h(`span.badge.${finding.tone}`, {}, finding.title)],
      ["Why", ({ finding }) => finding.tone !== "good" && cause(finding.detail)],
      ["Backlog", (row) => count(row.backlog), "tight"],
      ["Failed", (row) => count(row.failed), "tight"],
    ], rows),
    note(`As of ${moment(new Date().toISOString())} UTC.`),
  ], button("Refresh", () => dispatchEvent(new Event("changed"))));
}
