// Tables: those of plain text, and those that can be sorted.

// A table shows so many rows at first.
const FIRST_ROWS = 10;

// A cell that starts with one of the analysis's places leads there.
function cellWithLink(text, analysis) {
  const [, file, line, rest] = text.match(/^(\S+):(\d+)(.*)$/s) ?? [];
  return analysis.files.has(file) ? [linked(`${file}:${line}`, { file, line }, analysis), rest] : prose(text);
}

function tableView({ title, rows }, analysis) {
  const row = (cells) => html("tr", cells.map((cell) => html(`td.${cell.length > 40 ? "long" : ""}`, cellWithLink(cell.trim(), analysis))));
  return html("section.card", html("h3", prose(title.replace(/:$/, ""))), html("div.scroll", html("table", rows.map(row))));
}

// A cell is a text, a number with its text, or a percentage.
const cellText = (cell) => (typeof cell === "number" ? `${cell.toFixed(1)}%` : Array.isArray(cell) ? cell[0] : cell);
const cellValue = (cell) => (Array.isArray(cell) ? cell[1] ?? Infinity : cell);

function compareCells(...cells) {
  const [one, other] = cells.map(cellValue);
  if (typeof one !== typeof other) return typeof one === "number" ? -1 : 1;
  return typeof one === "number" ? one - other || 0 : one.localeCompare(other, "en", { numeric: true });
}

function targetLink(label, target, analysis) {
  if (!target?.findings) return linked(label, target?.source, analysis);
  const { file, function: name, line } = target.findings;
  return html("a", { href: address({ tab: analysis.name, in: file, function: name, from: line }) }, label);
}

function rowView({ cells, target }, analysis) {
  const cellView = (cell, index) => {
    const text = cellText(cell);
    if (index === 0) return html("td.name", target ? targetLink(text, target, analysis) : cellWithLink(text, analysis));
    if (typeof cell === "string") return html(`td.${text.length > 40 ? "long" : "name"}`, cellWithLink(text, analysis));
    const meter = typeof cell === "number" && html("span.meter", html("i", { style: `width: ${cell}%` }));
    return html("td.amount", text, meter);
  };
  return html("tr", cells.map(cellView));
}

function drawTable({ columns, rows: all }, analysis, view) {
  const words = wordsOf(view.q);
  const rows = all.filter(({ cells }) => words.every((word) => cells.map(cellText).join(" ").toLowerCase().includes(word)));
  const body = html("tbody");
  const more = html("button.more", { onclick: () => fill(body.children.length + 200) });
  function fill(length) {
    body.replaceChildren(...rows.slice(0, length).map((row) => rowView(row, analysis)));
    more.textContent = `Show more (${(rows.length - length).toLocaleString("en")} left)`;
    more.hidden = length >= rows.length;
  }
  function sort(index) {
    const order = heads[index].getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const head of heads) head.removeAttribute("aria-sort");
    heads[index].setAttribute("aria-sort", order > 0 ? "ascending" : "descending");
    rows.sort((one, other) => order * compareCells(one.cells[index], other.cells[index]));
    fill(body.children.length);
  }
  const heads = columns.map((name, index) =>
    html(`th.${all.some(({ cells }) => typeof cells[index] !== "string") ? "amount" : ""}`, { scope: "col" },
      html("button", { onclick: () => sort(index) }, name)));
  fill(FIRST_ROWS);
  if (!rows.length) return html("p.quiet", "No row matches the filter.");
  return [html("div.scroll", html("table.sorted", html("thead", html("tr", heads)), body)), more];
}
