// Figures without axes.

function drawBars({ legend: entries, rows, is_stacked: isStacked }, analysis) {
  const sum = (values) => values.reduce((a, b) => a + b, 0);
  const longest = Math.max(...rows.map((row) => (isStacked ? sum(row.values) : Math.max(...row.values)))) || 1;
  const amount = (value) => html("small", Number.isInteger(value) && value < 1e9 ? value : number(+value.toPrecision(3)));
  const piece = (value, index) => value > 0 && html(`i.${entries[index][1]}`,
    { style: `width: ${(84 * value) / longest}%`, title: `${entries[index][0]}: ${number(value)}` });
  const bars = (values) => isStacked
    ? html("div.bar", values.map(piece), amount(sum(values)))
    : values.map((value, index) => html("div.bar.thin", piece(value, index), amount(value)));
  const used = entries.filter((_, index) => rows.some((row) => row.values[index] > 0));
  return [
    html("div.bars", rows.map((row) => [html("span", linked(row.label, row.place, analysis)), html("div", bars(row.values))])),
    entries.length > 1 && legend(used),
  ];
}

function drawTree({ nodes }, analysis) {
  const lists = [html("ul.tree")];
  for (const { depth, label, note, tone, place } of nodes) {
    lists.length = Math.min(lists.length, depth + 1);
    const children = html("ul");
    const name = place ? html("code", linked(label, place, analysis)) : html(`b.pill.${tone}`, label);
    lists.at(-1).append(html("li", name, " ", html("span.quiet", note), children));
    lists.push(children);
  }
  return html("div.scroll", lists[0]);
}

function drawGrid({ rows: [head, ...rows] }) {
  const square = ({ mark, note, tone }) => html(`td.${tone}`, html("b", mark), html("small", note));
  return html("div.scroll", html("table.grid",
    html("tr", head.map(({ mark }) => html("th", { scope: "col" }, mark))),
    rows.map(([name, ...squares]) => html("tr", html("th", { scope: "row" }, name.mark), squares.map(square)))));
}

function drawLines({ lines }) {
  const tones = { "-": "good", "+": "bad" };
  const row = ({ sign, number: line, text }) => html(`div.${tones[sign] ?? ""}`, html("span.number", line), `${sign} ${text}`);
  return [html("div.lines.scroll", lines.map(row)), legend([["- reference", "good"], ["+ this cell", "bad"]])];
}

function drawPictures({ pictures }) {
  const picture = ({ caption: name, png }) => html("div", html("img", { src: `data:image/png;base64,${png}`, alt: name }), name);
  return html("div.pictures", pictures.map(picture));
}

function figureView(figure, analysis, view) {
  const draw = {
    plot: drawPlot, strips: drawStrips, bars: drawBars, tree: drawTree, flame: drawFlame,
    table: drawTable, grid: drawGrid, lines: drawLines, pictures: drawPictures,
  };
  return html("figure.card", { "data-kind": figure.kind },
    html("h3", prose(figure.title)), draw[figure.kind](figure, analysis, view), figure.note && html("figcaption", figure.note));
}
