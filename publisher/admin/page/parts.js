// The pieces that the views share.

import { h } from "./dom.js";

const TONES = {
  processed: "good", accepted: "good", yes: "good",
  failed: "bad", conflict: "bad", no: "bad",
  held: "warn", pending: "info",
};

export const badge = (word) => h(`span.badge.${TONES[word] ?? "plain"}`, {}, word);

export const statusBadge = (event) => badge(event.held ? "held" : event.status);

export const code = (text) => (text === null ? null : h("code", {}, text === "" ? '""' : text));

export const eventsUrl = (filter) => `#/events?${new URLSearchParams(filter)}`;

export const eventUrl = (id) => `#/event?${new URLSearchParams({ id })}`;

export const eventLink = (id) => h("a.id", { href: eventUrl(id), title: id }, id);

export const button = (label, onclick, kind = "plain") => h(`button.${kind}`, { type: "button", onclick }, label);

export const buttons = (...items) => h("div.buttons", {}, items);

export const note = (...text) => h("p.note", {}, text);

export const cause = (text) => text && h("span.cause", { title: text }, text);

export function panel(title, body, ...tools) {
  return h("section.panel", { "aria-label": title }, h("header", {}, h("h2", {}, title), buttons(tools)), body);
}

export function problem(refusal) {
  return h("div.problem", { role: "alert" }, h("strong", {}, refusal.message), refusal.hint && h("p", {}, refusal.hint));
}

// A column is [heading, content(row), kind], and is left out if no row fills it. On a phone each row becomes a card.
export function table(allColumns, rows) {
  const cell = (row, [heading, content, kind = "plain"]) => h(`td.${kind}`, { "data-label": heading }, content(row));
  const columns = allColumns.filter((column) => rows.some((row) => cell(row, column).hasChildNodes()));
  return h("table", {},
    h("thead", {}, h("tr", {}, columns.map(([heading, , kind = "plain"]) => h(`th.${kind}`, { scope: "col" }, heading)))),
    h("tbody", {}, rows.map((row) => h("tr", {}, columns.map((column) => cell(row, column))))));
}

export function field(label, attributes) {
  return h("label", {}, h("span", {}, label), h("input", { autocomplete: "off", spellcheck: "false", ...attributes }));
}

// The search lives in the address, so that it can be shared and gone back to. A field is [name, label, example].
export function searchForm(view, query, statuses, fields) {
  function onsubmit(event) {
    event.preventDefault();
    const filled = [...new FormData(event.target)]
      .map(([name, value]) => [name, name === "key" ? value : value.trim()])
      .filter(([, value]) => value);
    const address = `#/${view}?${new URLSearchParams(filled)}`;
    if (location.hash === address) dispatchEvent(new Event("changed"));
    else location.hash = address;
  }
  const option = (status) => h("option", { value: status, selected: status === query.status }, status || "any");
  return h("form.panel.search", { role: "search", onsubmit },
    h("label", {}, h("span", {}, "Status"), h("select", { name: "status" }, ["", ...statuses].map(option))),
    fields.map(([name, label, placeholder]) => field(label, { name, placeholder, value: query[name] })),
    buttons(h("button.primary", {}, "Search"), h("a.button", { href: `#/${view}` }, "Clear")));
}

const PAGE_SIZES = [50, 250, 1000];

export function moreLink(view, query) {
  const limit = PAGE_SIZES.find((size) => size > (query.limit ?? PAGE_SIZES[0]));
  if (!limit) return note("There are more. Narrow the search to see them.");
  return note(h("a", { href: `#/${view}?${new URLSearchParams({ ...query, limit })}` }, `Show up to ${limit}`));
}
