// Makes elements. Every string becomes a text node, and never markup.

const STEERING = /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

function visible(text) {
  return String(text).replace(STEERING, (c) => (c < " " ? String.fromCharCode(0x2400 + c.charCodeAt(0)) : "\ufffd"));
}

// `kind` is a tag and its classes, as in "p.note.faint". A plain object among `parts` holds attributes.
function build(space, kind, parts) {
  const [tag, ...classes] = kind.split(".");
  const node = document.createElementNS(space, tag);
  node.classList.add(...classes.filter(Boolean));
  for (const part of parts.flat(Infinity)) {
    if (part instanceof Node) node.append(part);
    else if (typeof part === "string" || typeof part === "number") node.append(visible(part));
    else for (const [name, value] of Object.entries(part || {})) {
      if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
      else if (value !== false && value != null) node.setAttribute(name, value);
    }
  }
  return node;
}

const html = (kind, ...parts) => build("http://www.w3.org/1999/xhtml", kind, parts);
const svg = (kind, ...parts) => build("http://www.w3.org/2000/svg", kind, parts);

// What errflow quotes in backticks is code.
function prose(text) {
  const pieces = text.split("`");
  return pieces.length % 2 ? pieces.map((piece, index) => (index % 2 ? html("code", piece) : piece)) : text;
}

function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

// A long list costs only as much as is looked at.
function paged(entries, size, show) {
  const list = html("div");
  let shown = 0;
  const more = html("button.more.stop", { onclick: () => extend().focus() });
  function extend() {
    const nodes = entries.slice(shown, shown + size).map(show);
    shown += nodes.length;
    more.remove();
    more.textContent = `Show more (${(entries.length - shown).toLocaleString("en")} left)`;
    list.append(...nodes, ...(shown < entries.length ? [more] : []));
    return nodes[0];
  }
  extend();
  return list;
}
