// The first screen of an outbox, and the same for one of its destinations.

import { changeButtons, pause, resume } from "./actions.js";
import { get } from "./api.js";
import { causes } from "./causes.js";
import { figures } from "./chart.js";
import { h } from "./dom.js";
import { between, duration, number, rate } from "./format.js";
import { badge, button, buttons, clipped, code, destinationLink, link, linkButton, note, panel, table, title } from "./parts.js";
import { viewUrl } from "./place.js";

function stateOf({ destination, paused, failed }, status) {
  const isWaiting = status.waiting.some((each) => each.destination === destination);
  const states = [failed > 0 && "failed", paused && "paused", isWaiting && !paused && "waiting"].filter(Boolean);
  return states.map((state) => badge(state));
}

function destinationsPanel(status) {
  const { destinations, destination_count: total, paused } = status;
  return panel("Destinations", destinations.length === 0 ? note("None has had events lately.") : [
    table([
      ["Destination", (row) => destinationLink(row.destination)],
      ["State", (row) => stateOf(row, status), "tight"],
      ["Backlog", (row) => number(row.backlog), "count"],
      ["Oldest due", (row) => row.oldest_age_seconds !== null && duration(row.oldest_age_seconds), "count"],
      ["Failed", (row) => row.failed > 0 && number(row.failed), "count"],
      ["Events/s", (row) => rate(row.rate), "count"],
      ["Last error", (row) => clipped(row.last_error), "wide"],
    ], destinations, (row) => row.destination),
    total > destinations.length && note(`The worst ${destinations.length} of ${number(total)}.`),
  ], !paused && button("Pause…", () => pause()));
}

function failuresPanel(rows, { sampled }, now) {
  const filterOf = ({ error, destination }) => ({ status: "failed", ...(error && { error }), ...(destination && { destination }) });
  return rows.length > 0 && panel("Failed events by error", [
    table([
      ["Error", (row) => link("event", { id: row.example_id }, clipped(row.error || "No error was recorded")), "wide"],
      ["Destination", (row) => destinationLink(row.destination)],
      ["Events", (row) => link("events", filterOf(row), number(row.events)), "count"],
      ["Oldest", (row) => between(row.oldest, now), "count"],
      ["", (row) => buttons(changeButtons("failed", filterOf(row))), "tools"],
    ], rows, (row) => `${row.destination} ${row.error}`),
    sampled && note("These counts are from a sample of the failed events."),
  ]);
}

function holdsPanel(holds, { holds: all, held_streams: total, time }) {
  return holds.length > 0 && panel("Held streams", [
    table([
      ["Key", (row) => code(row.key)],
      ["Destination", (row) => destinationLink(row.destination)],
      ["Held by", (row) => (row.id ? link("event", { id: row.id }, clipped(row.cause)) : clipped(row.cause)), "wide"],
      ["Waiting", ({ key, destination, events }) => link("events", { status: "held", destination, key }, number(events)), "count"],
      ["For", (row) => between(row.since, time), "count"],
    ], holds, (row) => `${row.destination} ${row.key}`),
    total > all.length && note(`From the oldest ${all.length} of the outbox's ${number(total)}.`),
  ]);
}

function partitionMap(owned, total) {
  const mine = new Set(owned);
  const cells = Array.from({ length: total }, (_, i) => h(mine.has(i) ? "i.owned" : "i"));
  return h("span.partitions", {}, h("span", {}, cells), owned.length > 0 ? `${owned.length} of ${total}` : "standing by");
}

function instancesPanel({ instances, partitions, time }) {
  return panel("Instances", instances.length === 0 ? note("None has a live heartbeat.") : table([
    ["Name", (row) => [h("strong", {}, row.name), h("small", {}, `${row.version}, ${row.delivery}`),
      row.trouble && h("span.trouble", {}, row.trouble)]],
    ["Partitions", (row) => partitionMap(row.partitions, partitions), "wide"],
    ["Workers", (row) => row.workers, "count"],
    ["Events/s", (row) => rate(row.rate), "count"],
    ["Published", (row) => number(row.published), "count"],
    ["Up", (row) => between(row.started_at, time), "count"],
  ], instances, (row) => row.started_at));
}

const load = (query, status) => (status.failed > 0 ? get("failures") : { causes: [] });

export const overview = {
  tab: "",
  needsStatus: true,
  isLive: true,
  load,
  draw: (failures, query, status) => [
    h("h1.unseen", {}, "Overview"),
    causes(status.causes, status, status.time),
    figures(status, status),
    destinationsPanel(status),
    failuresPanel(failures.causes, failures, status.time),
    holdsPanel(status.holds, status),
    instancesPanel(status),
  ],
};

// The status leaves out a destination that has been quiet, and those past its limit.
function unlisted(name, status) {
  const isCut = status.destination_count > status.destinations.length;
  return { destination: name, paused: status.paused, ...(!isCut && { backlog: 0, failed: 0, held: 0, rate: 0 }) };
}

export const destination = {
  ...overview,
  draw(failures, { name = "" }, status) {
    const isMine = (row) => row.destination === name;
    const listed = status.destinations.find(isMine);
    const own = listed ?? unlisted(name, status);
    const found = status.causes.filter((cause) => isMine(cause) || (cause.destination === null && (cause.kind !== "late" || own.backlog > 0)));
    const isPausedAlone = status.pauses.some(isMine);
    return [
      title(name, stateOf(own, status), buttons(linkButton("Events", viewUrl("events", { destination: name })),
        isPausedAlone ? button("Resume…", () => resume(name)) : button("Pause…", () => pause(name)))),
      !listed && note(own.backlog === 0 ? "No event waits for this destination, and none went there just now."
        : `Only the worst ${status.destinations.length} destinations have current figures, and this is not one of them.`),
      (listed || found.length > 0) && causes(found, own, status.time),
      figures(status, own, name),
      own.last_error && panel("Last error", h("p.text", {}, own.last_error)),
      failuresPanel(failures.causes.filter(isMine), failures, status.time),
      holdsPanel(status.holds.filter(isMine), status),
    ];
  },
};
