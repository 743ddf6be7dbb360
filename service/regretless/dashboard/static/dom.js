// Building and updating elements. A string only ever becomes text, never markup.

export const byId = (id) => document.getElementById(id);

const isShown = (child) => child !== null && child !== undefined && child !== false;

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (isShown(value)) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter(isShown));
  return element;
}

export const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Gives `parent` these children by changing only what differs, so focus and selection survive. */
export function render(parent, ...children) {
  patchChildren(parent, html("div", {}, ...children));
}

function patchChildren(shown, wanted) {
  const children = [...wanted.childNodes];
  while (shown.childNodes.length > children.length) shown.lastChild.remove();
  const present = [...shown.childNodes];
  children.forEach((child, at) => (present[at] ? patch(present[at], child) : shown.append(child)));
}

function patch(shown, wanted) {
  if (shown.isEqualNode(wanted)) return;
  if (shown.nodeName !== wanted.nodeName || !(shown instanceof Element)) {
    shown.replaceWith(wanted);
    return;
  }
  for (const name of shown.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) shown.setAttribute(name, value);
  patchChildren(shown, wanted);
}

/** Shows a message, or hides the element when there is none. */
export function say(element, message) {
  element.hidden = !message;
  render(element, message);
}

/** Runs a change that the user asked for, and shows its failure in `alert`. */
export async function attempt(alert, change) {
  try {
    await change();
    say(alert, null);
  } catch (error) {
    say(alert, error.message);
    alert.scrollIntoView({ block: "nearest" });
  }
}

export function onSubmit(form, handle) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    handle(form.elements);
  });
}

/** A column has a `title`, a `cell` made from a row, and maybe a `style`. Falsy ones are skipped. */
export function renderTable(table, columns, rows, whenEmpty) {
  const shown = columns.filter(Boolean);
  const head = shown.map(({ title, style }) => html("th", { class: style, scope: "col" }, title));
  const cells = (row) => shown.map(({ cell, style }) => html("td", { class: style }, cell(row)));
  const body = rows.length
    ? rows.map((row) => html("tr", {}, cells(row)))
    : html("tr", {}, html("td", { colspan: shown.length, class: "muted" }, whenEmpty));
  render(table, html("thead", {}, html("tr", {}, head)), html("tbody", {}, body));
}
