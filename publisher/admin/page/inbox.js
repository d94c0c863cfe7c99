// What the consumers in this database have received.

import { get } from "./api.js";
import { h } from "./dom.js";
import { SEARCH_FIELDS, exportLink } from "./events.js";
import { moment, plural } from "./format.js";
import { badge, code, linkButton, note, pager, panel, prose, searchForm, table } from "./parts.js";
import { viewUrl } from "./place.js";

const FIELDS = [["consumer", "Consumer"], ...SEARCH_FIELDS.filter(([name]) => !["key", "destination", "error"].includes(name))];

function content({ body, body_cut: isCut, body_note: why, content_hash: hash }) {
  return [body && h("pre", { tabindex: 0 }, body, isCut && "…"), why && h("small", {}, prose(why)), hash && h("small", {}, "SHA-256 ", code(hash))];
}

function bodies(message) {
  const { status, accepted } = message;
  if (status !== "conflict") return message.body ? content(message) : null;
  return h("div.bodies", {},
    h("div", {}, h("strong", {}, "Refused"), content(message)),
    h("div", {}, h("strong", {}, "Accepted first", accepted && `, at ${moment(accepted.received_at)}`),
      accepted ? content(accepted) : h("small", {}, "Its record has been purged.")));
}

export const inbox = {
  tab: "inbox",
  form: (query) => searchForm("inbox", query, ["accepted", "conflict", "recorded"], FIELDS),
  load: (query) => get("inbox", query),

  draw({ installed, messages, next, order }, query) {
    const { limit, after, ...filter } = query;
    if (!installed) return panel("No inbox", note(prose("This database has none. `outbox migrate --inbox` installs it.")));
    if (messages.length === 0 && !after) return panel("No messages", note("No message matches."));
    return panel(plural(messages.length, "message"), [
      table([
        ["Received (UTC)", (row) => moment(row.received_at), "tight"],
        ["Status", (row) => badge(row.status), "tight"],
        ["Consumer", (row) => row.consumer],
        ["Id and source", (row) => [code(row.id), h("small", {}, row.source)]],
        ["Type", (row) => row.event_type && [row.event_type, row.correlation_id && h("small", {}, row.correlation_id)]],
        ["Body", bodies, "wide"],
      ], messages),
      pager("inbox", query, next, order),
    ], !filter.status && linkButton("Only conflicts", viewUrl("inbox", { ...filter, status: "conflict" })), exportLink("inbox", filter));
  },
};
