// Builds and updates elements. Strings only ever become text nodes, so users' text stays text.

const DISTURBS_DISPLAY = /[^\P{Cc}\n\t]|[\u2028-\u202e\u2066-\u2069]/gu;

function printable(text) {
  return text.replace(DISTURBS_DISPLAY, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

const isShown = (value) => value !== null && value !== undefined && value !== false;

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (isShown(value)) element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity).filter(isShown))
    element.append(child instanceof Node ? child : printable(String(child)));
  return element;
}

// h("a.button.primary", {href}, "text", child, ...)
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag), { class: classes.join(" ") || null, ...attributes }, children);
}

export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const HANDLERS = ["onclick", "onsubmit", "oninput"];

function patchNode(old, fresh) {
  if (old instanceof Text) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  for (const name of HANDLERS) old[name] = fresh[name];
  patchChildren(old, [...fresh.childNodes]);
}

// An element with a `data-key` stands for one thing. It is never patched into another, so that a button under the
// pointer, or with the focus, keeps its meaning when rows come and go.
const likeness = (node) => `${node.nodeName} ${node.dataset?.key}`;

function patchChildren(parent, fresh) {
  const unused = new Map();
  for (const node of parent.childNodes) {
    if (!unused.has(likeness(node))) unused.set(likeness(node), []);
    unused.get(likeness(node)).push(node);
  }
  const wanted = fresh.map((node) => {
    const old = unused.get(likeness(node))?.shift();
    if (old) patchNode(old, node);
    return old ?? node;
  });
  for (const node of [...unused.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

// Changes only what differs, so that a refresh keeps the focus, the selection and a click in progress.
export function show(parent, ...children) {
  const focused = document.activeElement;
  patchChildren(parent, [...h("div", {}, children).childNodes]);
  if (focused !== document.activeElement) (focused.isConnected ? focused : parent).focus({ preventScroll: true });
}
