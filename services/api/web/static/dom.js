// Building and updating the page. Nothing here parses HTML, so the cluster's text stays text.

const SVG_TAGS = new Set(["svg", "path"]);
const HANDLERS = ["onclick", "oninput", "onsubmit"];
const UNPRINTABLE = /(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

export const $ = (id) => document.getElementById(id);

/** Have the page drawn again, once the work in hand is done. */
export const redraw = () => queueMicrotask(() => dispatchEvent(new Event("redraw")));

/** `h("a.name", {href}, child, …)`. Attributes and children that are null or false are left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (HANDLERS.includes(name)) element[name] = value;
    else if (isGiven(value)) setAttribute(element, name, name === "value" ? value : plain(value));
  }
  if (classes.length) element.classList.add(...classes);
  for (const child of rest.flat(Infinity).filter(isGiven)) {
    element.append(child instanceof Node ? child : plain(child));
  }
  return element;
}

const isGiven = (value) => value != null && value !== false;

/** A control character is spelled out, as the commands do, or it could reverse its neighbours. */
function plain(value) {
  return String(value).replace(UNPRINTABLE, (control) => {
    const code = control.codePointAt(0);
    const [mark, digits] = code < 0x100 ? ["x", 2] : code < 0x10000 ? ["u", 4] : ["U", 8];
    return `\\${mark}${code.toString(16).padStart(digits, "0")}`;
  });
}

/**
 * Change `parent` in place to have these children, so that focus, caret and scroll survive.
 * An element with a `data-key` is never reused for another thing.
 */
export function patch(parent, ...children) {
  patchChildren(parent, h("div", children));
}

function patchChildren(parent, model) {
  const kind = (node) => `${node.nodeName} ${node.dataset?.key}`;
  const spare = Map.groupBy(parent.childNodes, kind);
  const nodes = [...model.childNodes].map((wanted) => {
    const old = spare.get(kind(wanted))?.shift();
    if (old?.nodeType === Node.ELEMENT_NODE) patchElement(old, wanted);
    else if (old && old.data !== wanted.data) old.data = wanted.data;
    return old ?? wanted;
  });
  for (const unwanted of [...spare.values()].flat()) unwanted.remove();
  let place = parent.firstChild;
  for (const node of nodes) {
    if (node === place) place = place.nextSibling;
    else parent.insertBefore(node, place);
  }
}

function patchElement(old, model) {
  const { value } = model;
  // What is being typed stays, until the page has another value for it.
  const resets = old.matches("select") || old.getAttribute("value") !== model.getAttribute("value");
  for (const { name } of [...old.attributes]) {
    if (!model.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of model.attributes) {
    if (old.getAttribute(name) !== value) setAttribute(old, name, value);
  }
  for (const name of HANDLERS) old[name] = model[name];
  patchChildren(old, model);
  if (resets && old.value !== value) old.value = value;
}

function setAttribute(element, name, value) {
  // The content security policy allows styles only through the object model.
  if (name === "style") element.style.cssText = value;
  else element.setAttribute(name, value);
}
