// Building and updating the page. Nothing here parses HTML, so the cluster's text stays text.

const SVG_TAGS = new Set(["svg", "path"]);

/** `h("a.name", {href}, child, …)`. Attributes and children that are null or false are left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value != null && value !== false) setAttribute(element, name, value);
  }
  if (classes.length) element.classList.add(...classes);
  element.append(...rest.flat(3).filter((child) => child != null && child !== false));
  return element;
}

/** Change `parent` in place to have these children, so that focus, caret and scroll survive. */
export function patch(parent, ...children) {
  patchChildren(parent, h("div", children));
}

function patchChildren(parent, model) {
  const wanted = [...model.childNodes];
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
  wanted.forEach((node, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(node);
    else if (old.nodeName !== node.nodeName) old.replaceWith(node);
    else if (node.nodeType === Node.ELEMENT_NODE) patchElement(old, node);
    else if (old.data !== node.data) old.data = node.data;
  });
}

function patchElement(old, model) {
  const { value } = model;
  for (const { name } of [...old.attributes]) {
    if (!model.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of model.attributes) {
    if (old.getAttribute(name) !== value) setAttribute(old, name, value);
  }
  patchChildren(old, model);
  if (old.matches("input, select") && old.value !== value) old.value = value;
}

function setAttribute(element, name, value) {
  // The content security policy allows styles only through the object model.
  if (name === "style") element.style.cssText = value;
  else element.setAttribute(name, value);
}
