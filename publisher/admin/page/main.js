// Signs in, keeps the status fresh, and shows the view that the address names.

import { get, outbox, post } from "./api.js";
import { remember } from "./chart.js";
import { h, show } from "./dom.js";
import { event } from "./event.js";
import { moment } from "./format.js";
import { changes, events, inbox } from "./lists.js";
import { outboxes } from "./outboxes.js";
import { overview } from "./overview.js";
import { button, field, note, problem } from "./parts.js";
import { findings } from "./verdict.js";

const REFRESH_MS = 2000;
const VIEWS = new Map(Object.entries({ events, event, inbox, changes }));
const top = document.getElementById("top");
const main = document.getElementById("view");

// `fault` is why the last refresh failed; `status` is then the last one that did not.
const state = { session: null, status: null, failures: null, fault: null, hasInbox: null };
let refreshTimer;
let latestRefresh = 0;

function address() {
  const [, name, query] = location.hash.match(/^(?:#\/?)?([^?]*)\??(.*)$/);
  return { name, view: VIEWS.get(name), query: Object.fromEntries(new URLSearchParams(query)) };
}

const brand = () => h("a.brand", { href: "#/" }, h("img", { src: "page/icon.svg", alt: "" }), "Outbox");

async function signOut() {
  await post("sign-out");
  location.reload();
}

const who = (session) => (session.signed_in ? button("Sign out", signOut, "quiet") : h("span.who", {}, session.name));

function drawTop() {
  const { session, status, fault, hasInbox } = state;
  const { name, view } = address();
  const finding = fault ? { tone: "bad", title: "No status" } : status && findings(status, session)[0];
  const tab = (label, path, current, mark) => h("a", { href: `#/${path}`, "aria-current": current && "page" }, label, mark);

  document.title = [finding?.tone !== "good" && finding?.title, "Outbox"].filter(Boolean).join(" · ");
  show(top, brand(), h("code.table", {}, outbox ?? status?.table),
    h("nav", {},
      session.several_outboxes && h("a", { href: "?#/" }, "Outboxes"),
      tab("Overview", "", !view, finding && h(`i.dot.${finding.tone}`, { title: finding.title })),
      tab("Events", "events", name.startsWith("event")),
      tab("Changes", "changes", name === "changes"),
      hasInbox && tab("Inbox", "inbox", name === "inbox")),
    who(session));
}

// Old figures must never pass for current ones.
function drawOverview() {
  const { status, fault, session } = state;
  const warning = fault && h("section.verdict.bad", { role: "alert" }, h("div", {},
    h("h1", {}, "The status cannot be read"), h("p", {}, fault.message), fault.hint && h("p", {}, fault.hint),
    status && h("p.also", {}, `Below is how things stood at ${moment(status.time)} UTC.`)));

  show(main, h("div.slot", {}, warning),
    h(fault ? "div.stack.stale" : "div.stack", {}, status ? overview(state) : !fault && note("Loading…")),
    h("footer", {}, `outbox ${session.version}`, status && `, as of ${moment(status.time)} UTC`));
}

async function readState() {
  try {
    const status = await get("status");
    const failures = status.failed > 0 && !address().view ? await get("failures") : null;
    const hasInbox = state.hasInbox ?? await get("inbox", { limit: 1 }).then((list) => list.installed, () => false);
    return { status, failures, hasInbox, fault: null };
  } catch (fault) {
    return { fault };
  }
}

async function refresh() {
  const mine = ++latestRefresh;
  clearTimeout(refreshTimer);
  const fresh = await readState();
  if (mine !== latestRefresh || !state.session) return;
  Object.assign(state, fresh);
  if (fresh.status) remember(fresh.status);
  drawTop();
  if (!address().view) drawOverview();
  refreshTimer = setTimeout(refresh, REFRESH_MS);
}

async function drawOutboxes() {
  show(top, brand(), h("nav"), who(state.session));
  main.replaceChildren(note("Loading…"));
  main.replaceChildren(await outboxes(state.session).catch(problem));
}

async function drawView() {
  if (!state.session) return;
  if (state.session.several_outboxes && !outbox) return drawOutboxes();
  const { view, query } = address();
  const results = h("div.stack", {}, note("Loading…"));

  drawTop();
  refresh();
  if (!view) {
    if (!main.querySelector("footer")) main.replaceChildren();
    return drawOverview();
  }
  main.replaceChildren(...[view.form?.(query), results].filter(Boolean));
  const content = await view.load(query).catch(problem);
  results.replaceChildren(...[content].flat().filter(Boolean));
}

function drawSignIn() {
  const outcome = h("div");
  function onsubmit(submission) {
    submission.preventDefault();
    post("sign-in", { token: submission.target.elements.token.value }).then(start, (refusal) => show(outcome, problem(refusal)));
  }
  state.session = null;
  document.title = "Outbox";
  document.getElementById("dialog").close();
  show(top, brand());
  main.replaceChildren(h("form.panel.sign-in", { onsubmit }, h("h1", {}, "Sign in"),
    field("Admin token", { name: "token", type: "password", autocomplete: "current-password", required: true }),
    outcome, h("button.primary", {}, "Sign in")));
  main.querySelector("input").focus();
}

async function start() {
  try {
    state.session = await get("session");
    drawView();
  } catch (refusal) {
    if (refusal.status === 401) return;
    show(top, brand());
    main.replaceChildren(problem(refusal));
  }
}

addEventListener("hashchange", drawView);
addEventListener("changed", drawView);
addEventListener("signedout", drawSignIn);
start();
