// Signs in, keeps the status fresh, and shows the view that the address names.
//
// A view has `load(query, status)`, which reads its data, and `draw(data, query, status)`. It may have a search `form`.
// One that `isLive` is loaded again at every refresh, and the others after a change. Only a view that `needsStatus` is
// sure to get one.

import { get, outbox, post } from "./api.js";
import { toneOf } from "./causes.js";
import { change, changes } from "./changes.js";
import { announce, close } from "./dialog.js";
import { h, show } from "./dom.js";
import { event } from "./event.js";
import { events } from "./events.js";
import { moment, sentence } from "./format.js";
import { inbox } from "./inbox.js";
import { everywhere, outboxes, worstOfAll } from "./outboxes.js";
import { destination, overview } from "./overview.js";
import { button, field, note, problem } from "./parts.js";
import { address, arrive, leave } from "./place.js";

const REFRESH_MS = 2000;
const LONGEST_REFRESH_MS = 10000;
const OVERDUE_MS = 3000; // how much longer than usual a refresh may take
const VIEWS = new Map(Object.entries({ destination, events, event, changes, change, inbox }));
const [top, notices, main] = ["top", "notices", "view"].map((id) => document.getElementById(id));

let session = null;
let status = null;
let hasInbox = null;
let fault = null; // why the last refresh failed, or is overdue; what is shown is then older
let signOutFault = null;
let visit = null; // {view, query, url}, and once it is loaded {data} or {refusal}, and {readAt}
const refreshing = { number: 0, timer: null, tookMs: 0 };

const isAboutAll = () => session.several_outboxes && !outbox;

const brand = () => h("a.brand", { href: outbox ? "?#/" : "#/" }, h("img", { src: "page/icon.svg", alt: "" }), "Outbox");

function drawTop() {
  const worst = fault ? { severity: "problem", what: "Not current" } : status && (isAboutAll() ? worstOfAll(status) : status.causes[0]);
  const tab = (label, path, mark) => h("a", { href: `#/${path}`, "aria-current": visit.view.tab === path && "page" }, label, mark);
  const dot = (status || fault) && h(`i.dot.${toneOf(worst)}`, { title: worst?.what ?? "All is well" });

  document.title = [sentence(worst?.what), outbox, "Outbox"].filter(Boolean).join(" · ");
  show(top, brand(), h("code.table", {}, outbox ?? status?.table),
    h("nav", {}, isAboutAll() ? [tab("Outboxes", "", dot), tab("Events", "events")] : [
      outbox && h("a", { href: "?#/" }, "Outboxes"),
      tab("Overview", "", dot), tab("Events", "events"), tab("Changes", "changes"), hasInbox && tab("Inbox", "inbox")]),
    session.signed_in ? button("Sign out", signOut, "quiet") : h("span.who", {}, session.name));
}

// Old figures must never pass for current ones.
function draw() {
  if (!session) return;
  const { view, query, url, data, refusal, readAt } = visit;
  const asOf = readAt && `${moment(readAt)} UTC`;

  drawTop();
  show(notices, signOutFault && problem(signOutFault, "You are still signed in"),
    fault && problem(fault, data ? `Not current: this is how things stood at ${asOf}` : "The status cannot be read"));
  show(main, h("div.stack", { "data-key": url }, view.form?.(query),
    h(fault ? "div.stack.stale" : "div.stack", {}, data ? view.draw(data, query, status) : refusal ? problem(refusal) : !fault && note("Loading…"))),
  h("footer", {}, `outbox ${session.version}`, asOf && `, as of ${asOf}`));
  if (data || refusal) arrive(visit.isInPlace);
}

const isPassing = (refusal) => refusal.status === 0 || refusal.status >= 500;

// What a live view has shown stays through a passing fault, and is marked as old.
async function load(visited) {
  const mine = (visited.loads += 1);
  const outcome = await Promise.resolve(visited.view.load(visited.query, status)).then((data) => ({ data }), (refusal) => ({ refusal }));
  if (mine !== visited.loads) return;
  if (visited.view.isLive && outcome.refusal && isPassing(outcome.refusal)) throw outcome.refusal;
  Object.assign(visited, { data: null, refusal: null, readAt: new Date().toISOString() }, outcome);
}

function setFault(refusal) {
  fault = refusal;
  draw();
}

// A status that is slow, as that of hundreds of outboxes is, is asked for less often. One slow answer does not make it so.
async function refresh() {
  const mine = ++refreshing.number;
  const began = Date.now();
  const overdue = setTimeout(() => mine === refreshing.number && !fault && status && setFault({ message: "the answer is overdue" }),
    OVERDUE_MS + 2 * refreshing.tookMs);
  const wasAway = Boolean(fault);
  let refusal = null;

  clearTimeout(refreshing.timer);
  try {
    const fresh = await get("status");
    if (mine === refreshing.number) status = fresh;
    if (!isAboutAll()) hasInbox ??= await get("inbox", { limit: 1 }).then((list) => list.installed, (error) => (error.status === 500 ? false : null));
    if (visit.view.isLive || (wasAway && visit.refusal)) await load(visit);
  } catch (error) {
    refusal = error;
  }
  clearTimeout(overdue);
  if (mine !== refreshing.number || !session) return;
  if (!refusal) refreshing.tookMs = Math.min(Date.now() - began, 2 * (refreshing.tookMs || Infinity));
  refreshing.timer = setTimeout(refresh, document.hidden ? LONGEST_REFRESH_MS : Math.min(REFRESH_MS + 2 * refreshing.tookMs, LONGEST_REFRESH_MS));
  setFault(refusal);
}

function loadView() {
  if (status || !visit.view.needsStatus) load(visit).then(draw, setFault);
}

function navigate() {
  if (!session) return;
  const { name, query } = address();
  const view = isAboutAll() ? (name === "events" ? everywhere : outboxes) : VIEWS.get(name) ?? overview;
  const isInPlace = view === event && view === visit?.view && query.id === visit.query.id;

  leave();
  visit = isInPlace ? { ...visit, query, isInPlace } : { view, query, url: location.hash, loads: 0 };
  draw();
  loadView();
}

async function signOut() {
  try {
    const { warning } = await post("sign-out");
    drawSignIn(warning ?? "You have signed out.");
  } catch (refusal) {
    signOutFault = refusal;
    draw();
  }
}

// The address stays, so signing in again returns to the same view.
function drawSignIn(why) {
  const outcome = h("div");
  function onsubmit(submission) {
    submission.preventDefault();
    post("sign-in", { token: submission.target.elements.token.value }).then(start, (refusal) => show(outcome, problem(refusal)));
  }
  session = status = fault = signOutFault = visit = null;
  clearTimeout(refreshing.timer);
  document.title = "Outbox";
  close();
  announce();
  show(top, brand());
  show(notices);
  main.replaceChildren(h("form.panel.sign-in", { onsubmit }, h("h1", {}, "Sign in"), why && h("p", {}, why),
    field("Admin token", { name: "token", type: "password", autocomplete: "current-password", required: true }),
    outcome, h("button.primary", {}, "Sign in")));
  main.querySelector("input").focus();
}

async function start() {
  try {
    session = await get("session");
  } catch (refusal) {
    if (refusal.status === 401) return drawSignIn();
    show(top, brand());
    show(main, problem(refusal));
    return isPassing(refusal) && setTimeout(start, REFRESH_MS);
  }
  navigate();
  refresh();
}

addEventListener("hashchange", navigate);
addEventListener("redraw", draw);
addEventListener("signedout", () => session && drawSignIn("Your sign-in has ended."));
addEventListener("visibilitychange", () => session && !document.hidden && refresh());
addEventListener("changed", () => {
  if (!session) return;
  if (!visit.view.isLive) loadView();
  refresh();
});
start();
