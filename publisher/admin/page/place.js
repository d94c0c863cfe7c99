// The view's address, and where the reader was in it: Back returns to the same scroll position and the same focus.

export function address() {
  const [, name, query] = location.hash.match(/^(?:#\/?)?([^?]*)\??(.*)$/);
  return { name, query: Object.fromEntries(new URLSearchParams(query)) };
}

export function viewUrl(name, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== null && value !== undefined);
  return `#/${name}${given.length > 0 ? "?" : ""}${new URLSearchParams(given)}`;
}

export const outboxUrl = (outbox, view = "#/") => `?${new URLSearchParams({ outbox })}${view}`;

const main = document.getElementById("view");
const controls = () => [...main.querySelectorAll("a, button, input, select")];
const identity = (control) => [control.closest("[data-key]")?.dataset.key, control.getAttribute("href") ?? control.name].join(" ");
let isSettled = false;

function note(control = document.activeElement) {
  if (isSettled) history.replaceState({ top: scrollY, focus: main.contains(control) ? identity(control) : null }, "");
}

export function leave() {
  isSettled = false;
}

// To be called once the view has its content. A view that is new begins at its top, unless it is `inPlace`.
export function arrive(inPlace) {
  if (isSettled) return;
  const place = history.state;
  const control = place && controls().find((each) => identity(each) === place.focus);
  isSettled = true;
  if (controls().includes(document.activeElement)) return; // the reader has begun without waiting
  if (control || !inPlace) (control ?? main).focus({ preventScroll: true });
  if (place || !inPlace) scrollTo(0, place?.top ?? 0);
}

history.scrollRestoration = "manual";
addEventListener("scrollend", () => note());
addEventListener("submit", () => note(), true);
addEventListener("click", ({ target }) => target.closest("a") && note(target.closest("a")), true);
