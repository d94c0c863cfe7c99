// What is stuck, since when, why, and what to do: the causes that `outbox status` gives, the worst first.

import { changeButtons, resume } from "./actions.js";
import { h } from "./dom.js";
import { between, moment, number } from "./format.js";
import { button, buttons, linkButton, prose } from "./parts.js";
import { viewUrl } from "./place.js";

const SHOWN = 5;
let showsAll = false;

export const toneOf = (cause) => (!cause ? "good" : cause.severity === "problem" ? "bad" : "warn");

function tools({ kind, destination }) {
  const scope = destination ? { destination } : {};
  const events = (status) => linkButton("Show events", viewUrl("events", { status, ...scope }));
  if (kind === "failed") return [changeButtons("failed", { status: "failed", ...scope }), events("failed")];
  if (kind === "paused") return button("Resume…", () => resume(destination), "primary");
  return ["waiting", "late"].includes(kind) && events("pending");
}

function card(cause, now) {
  const { kind, destination, what, since, why, remedy, command } = cause;
  const line = (name, ...text) => [h("dt", {}, name), h("dd", {}, text)];
  return h(`article.cause.${toneOf(cause)}`, { "data-key": `${kind} ${destination}` },
    h("header", {}, h("h2", {}, prose(what)), since && h("p.since", {}, `for ${between(since, now)}`, h("small", {}, `since ${moment(since)} UTC`))),
    h("dl", {}, why && line("Why", why), remedy && line("Do", prose(remedy), command && h("code.command", {}, command))),
    buttons(tools(cause)));
}

export function causes(found, { backlog }, now) {
  function toggle() {
    showsAll = !showsAll;
    dispatchEvent(new Event("redraw"));
  }
  return h("section.stack", { "aria-label": "Causes", "data-key": "causes" },
    found.length === 0 && h("article.cause.good", {}, h("h2", {}, "All is well"),
      h("p", {}, backlog > 0 ? `Nothing is stuck; ${number(backlog)} on the way.` : "Every due event has been delivered.")),
    (showsAll ? found : found.slice(0, SHOWN)).map((cause) => card(cause, now)),
    found.length > SHOWN && h("button", { type: "button", onclick: toggle }, showsAll ? "Show only the worst" : `Show ${found.length - SHOWN} more`));
}
