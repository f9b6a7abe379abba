// Making elements. Text only ever goes in as text, because names come from bags.

export const $ = (selector) => document.querySelector(selector);

export function element(tag, { style, dataset, ...properties } = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  Object.assign(made.style, style);
  Object.assign(made.dataset, dataset);
  made.append(...children);
  return made;
}

export function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

export function listItem(text, detail, isCurrent, onclick) {
  const parts = [element("span", {}, text), element("span", { className: "hint" }, detail)];
  return element("button", { onclick, ariaCurrent: String(isCurrent) }, ...parts);
}

// Leaves a list alone if it would look the same, so that no click or focus is lost.
export function refill(list, items) {
  const isSame =
    items.length === list.children.length &&
    items.every((item, index) => item.isEqualNode(list.children[index]));
  if (!isSame) list.replaceChildren(...items);
}

export function tell(text, isProblem = false) {
  Object.assign($("#message"), { textContent: text, className: isProblem ? "problem" : "" });
}

export const seconds = (time) => `${time.toFixed(2)} s`;
export const percent = (share) => `${Math.round(100 * share)}%`;
