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

function patchNode(old, fresh) {
  if (old.nodeName !== fresh.nodeName) return old.replaceWith(fresh);
  if (old instanceof Text) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  old.onclick = fresh.onclick;
  old.onsubmit = fresh.onsubmit;
  patchChildren(old, [...fresh.childNodes]);
}

function patchChildren(parent, fresh) {
  const old = [...parent.childNodes];
  fresh.forEach((node, i) => (old[i] ? patchNode(old[i], node) : parent.append(node)));
  old.slice(fresh.length).forEach((node) => node.remove());
}

// Changes only what differs, so that a refresh keeps the focus, the selection and a click in progress.
export function show(parent, ...children) {
  patchChildren(parent, [...h("div", {}, children).childNodes]);
}
