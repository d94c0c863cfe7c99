// The first screen: whether anything is stuck, why, and the button that mends it.

import { change, pause, resume } from "./actions.js";
import { chart } from "./chart.js";
import { h } from "./dom.js";
import { between, duration, number, rate } from "./format.js";
import { button, buttons, cause, code, eventUrl, eventsUrl, note, panel, table } from "./parts.js";
import { findings, isLate } from "./verdict.js";

function verdict(status, session) {
  const [first, ...others] = findings(status, session);
  return h(`section.verdict.${first.tone}`, { "aria-label": "Verdict" },
    h("div", {}, h("h1", {}, first.title), h("p", {}, first.detail),
      others.map(({ title, detail }) => h("p.also", {}, h("strong", {}, `${title}. `), detail))),
    status.paused && button("Resume…", () => resume(null), "primary"));
}

function figures(status, session) {
  const count = (value) => `${status.estimated && value >= 1000 ? "≈ " : ""}${number(value)}`;
  const figure = (label, value, unit) => [h("h2", {}, label), h("p.value", {}, value, unit && h("small", {}, ` ${unit}`))];
  const tile = (label, value, tone, filter) => h(`a.panel.tile.${tone || "plain"}`, { href: eventsUrl({ status: filter }) }, figure(label, value));
  const age = status.oldest_age_seconds;
  return h("div.figures", {},
    h("section.panel.graph", { "aria-label": "Rate" }, figure("Rate", rate(status.rate), "events/s"), chart("rate")),
    h("section.panel.graph", { "aria-label": "Backlog" }, figure("Backlog", count(status.backlog), "due"), chart("backlog")),
    tile("Oldest due", age === null ? "none" : duration(age), isLate(status, session) && "bad", "pending"),
    tile("Failed", count(status.failed), status.failed > 0 && "bad", "failed"),
    tile("Held", count(status.held), status.held > 0 && "warn", "held"),
    tile("Delayed", count(status.delayed), false, "pending"));
}

function failuresPanel({ causes, sampled }, now) {
  const filterOf = ({ error, destination }) => ({ status: "failed", ...(error && { error }), ...(destination && { destination }) });
  return panel("Failed events by cause", [
    table([
      ["Cause", (row) => h("a", { href: eventUrl(row.example_id) }, cause(row.error || "No error was recorded")), "wide"],
      ["Destination", (row) => code(row.destination)],
      ["Events", (row) => h("a", { href: eventsUrl(filterOf(row)) }, number(row.events)), "count"],
      ["Oldest", (row) => between(row.oldest, now), "count"],
      ["", (row) => buttons(button("Retry…", () => change("retry", filterOf(row)), "primary"),
        button("Cancel…", () => change("cancel", filterOf(row)))), "tools"],
    ], causes),
    sampled && note("These counts are from a sample of the failed events."),
  ]);
}

function holdsPanel({ holds, held_streams: total, time }) {
  const stream = ({ key, destination }) => eventsUrl({ status: "held", destination, ...(key && { key }) });
  return panel("Held streams", [
    table([
      ["Key", (row) => code(row.key)],
      ["Destination", (row) => code(row.destination)],
      ["Held by", (row) => h("a", { href: row.id && eventUrl(row.id) }, cause(row.cause)), "wide"],
      ["Waiting", (row) => h("a", { href: stream(row) }, number(row.events)), "count"],
      ["For", (row) => between(row.since, time), "count"],
    ], holds),
    total > holds.length && note(`The oldest ${holds.length} of ${number(total)}.`),
  ]);
}

function waitingPanel({ waiting, time }) {
  return panel("Waiting destinations", table([
    ["Destination", (row) => code(row.destination)],
    ["Cause", (row) => cause(row.cause), "wide"],
    ["Events", (row) => h("a", { href: eventsUrl({ status: "pending", destination: row.destination }) }, number(row.events)), "count"],
    ["For", (row) => between(row.since, time), "count"],
  ], waiting));
}

function pausesPanel({ pauses, time }) {
  return panel("Pauses", table([
    ["Destination", (row) => code(row.destination) ?? "All"],
    ["By", (row) => row.by],
    ["Reason", (row) => row.reason, "wide"],
    ["For", (row) => between(row.since, time), "count"],
    ["", (row) => buttons(button("Resume…", () => resume(row.destination), "primary")), "tools"],
  ], pauses));
}

function partitionMap(owned, total) {
  const mine = new Set(owned);
  const cells = Array.from({ length: total }, (_, i) => h(mine.has(i) ? "i.owned" : "i", { title: `partition ${i}` }));
  return h("span.partitions", {}, h("span", {}, cells), owned.length > 0 ? `${owned.length} of ${total}` : "standing by");
}

function instancesPanel({ instances, partitions, paused, time }) {
  return panel("Instances", instances.length === 0 ? note("None has a live heartbeat.") : table([
    ["Name", (row) => [h("strong", {}, row.name), h("small", {}, `${row.version}, ${row.delivery}`),
      row.trouble && h("span.trouble", {}, row.trouble)]],
    ["Partitions", (row) => partitionMap(row.partitions, partitions), "wide"],
    ["Workers", (row) => row.workers, "count"],
    ["Events/s", (row) => rate(row.rate), "count"],
    ["Published", (row) => number(row.published), "count"],
    ["Up", (row) => between(row.started_at, time), "count"],
  ], instances), !paused && button("Pause…", pause));
}

function transactionsPanel({ open_transactions: transactions }) {
  return panel("Open transactions", [
    table([
      ["Process", (row) => row.pid],
      ["User", (row) => row.user],
      ["Application", (row) => row.application, "wide"],
      ["Open for", (row) => row.age_seconds !== null && duration(row.age_seconds), "count"],
    ], transactions),
    note("They have inserted an event and not committed. Other events still go, but each scan costs more."),
  ]);
}

// Each panel keeps its slot when absent, so that a refresh patches like with like.
export function overview({ status, failures, session }) {
  return [
    verdict(status, session),
    failures?.causes.length > 0 && failuresPanel(failures, status.time),
    figures(status, session),
    status.pauses.length > 0 && pausesPanel(status),
    status.holds.length > 0 && holdsPanel(status),
    status.waiting.length > 0 && waitingPanel(status),
    instancesPanel(status),
    status.open_transactions.length > 0 && transactionsPanel(status),
  ].map((part) => h("div.slot", {}, part));
}
