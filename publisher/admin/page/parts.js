// The pieces that the views share.

import { h } from "./dom.js";
import { sentence } from "./format.js";
import { viewUrl } from "./place.js";

const TONES = {
  processed: "good", accepted: "good", yes: "good",
  failed: "bad", conflict: "bad", no: "bad",
  held: "warn", paused: "warn", waiting: "warn", "dead-lettered": "warn", pending: "info",
};

export const badge = (word, tone = TONES[word] ?? "plain") => h(`span.badge.${tone}`, {}, word);

export function statusOf(event) {
  const refinement = ["held", "delayed", "dropped", "dead_lettered"].find((name) => event[name]);
  return event.status === "failed" || !refinement ? event.status : refinement.replace("_", "-");
}

export const code = (text) => (text === null || text === undefined ? null : h("code", {}, text === "" ? '""' : text));

// A message of the server, in which commands stand between backticks.
export const prose = (text) => text && sentence(text).split(/`([^`]+)`/).map((part, i) => (i % 2 ? code(part) : part));

export const link = (name, query, ...content) => h("a", { href: viewUrl(name, query) }, content);

export const linkButton = (label, href) => h("a.button", { href, "data-key": label }, label);

export const eventLink = (id) => h("a.id", { href: viewUrl("event", { id }), title: id }, id);

export const destinationLink = (name) => name && link("destination", { name }, code(name));

export const button = (label, onclick, kind = "plain") => h(`button.${kind}`, { type: "button", onclick, "data-key": label }, label);

export const buttons = (...items) => h("div.buttons", {}, items);

export const note = (...text) => h("p.note", {}, text);

export const clipped = (text) => text && h("span.clipped", { title: text }, text);

export const title = (text, ...rest) => h("header.title", {}, h("h1", {}, text), rest);

export function panel(heading, body, ...tools) {
  return h("section.panel", { "aria-label": heading, "data-key": heading.replace(/\d/g, "") },
    h("header", {}, h("h2", {}, heading), buttons(tools)), body);
}

export function problem(refusal, heading) {
  return h("div.problem", { role: "alert" },
    h("strong", {}, heading ?? prose(refusal.message)), heading && h("p", {}, prose(refusal.message)),
    refusal.hint && h("p", {}, prose(refusal.hint)),
    refusal.needsReload && button("Sign in again", () => location.reload(), "primary"));
}

// A fact is [name, value], and is left out if it has no value.
export function facts(rows) {
  return h("dl.facts", {}, rows.filter(([, value]) => value).map(([name, value]) =>
    [h("dt", { "data-key": name }, name), h("dd", { "data-key": name }, value)]));
}

// A column is [heading, content(row), kind], and is left out if no row fills it. On a phone each row becomes a card.
export function table(allColumns, rows, keyOf) {
  const cell = (row, [heading, content, kind = "plain"]) => h(`td.${kind}`, { "data-key": heading }, content(row));
  const columns = allColumns.filter((column) => rows.some((row) => cell(row, column).hasChildNodes()));
  return h("table", {},
    h("thead", {}, h("tr", {}, columns.map(([heading, , kind = "plain"]) => h(`th.${kind}`, { scope: "col" }, heading)))),
    h("tbody", {}, rows.map((row) => h("tr", { "data-key": keyOf?.(row) }, columns.map((column) => cell(row, column))))));
}

export function field(label, attributes) {
  return h("label", {}, h("span", {}, label), h("input", { autocomplete: "off", spellcheck: "false", ...attributes }));
}

export function go(url) {
  if (location.hash === url) dispatchEvent(new Event("changed"));
  else location.hash = url;
}

// The search lives in the address, so that it can be shared and gone back to. A field is [name, label, example].
export function searchForm(view, query, statuses, fields) {
  function onsubmit(event) {
    event.preventDefault();
    const filled = [...new FormData(event.target)].map(([name, value]) => [name, name === "key" ? value : value.trim()]);
    go(viewUrl(view, Object.fromEntries(filled.filter(([, value]) => value))));
  }
  const option = (status) => h("option", { value: status, selected: status === query.status }, status || "any");
  return h("form.panel.search", { role: "search", onsubmit },
    statuses && h("label", {}, h("span", {}, "Status"), h("select", { name: "status" }, ["", ...statuses].map(option))),
    fields.map(([name, label, placeholder]) => field(label, { name, placeholder, value: query[name] })),
    buttons(h("button.primary", {}, "Search"), linkButton("Clear", viewUrl(view))));
}

// A list goes on for as long as the server gives a cursor. Back is the way to the page before.
export function pager(view, query, next, order) {
  return h("footer.pager", {}, h("small", {}, sentence(order), next ? "; there are more." : query.after ? "; this is the end." : "."),
    buttons(query.after && linkButton("First page", viewUrl(view, { ...query, after: null })),
      next && linkButton("Next page", viewUrl(view, { ...query, after: next }))));
}
