// Figures without axes, and tables.

function linked(label, place) {
  const file = place && findFile(place.file);
  return file ? html("a", { href: address({ ...fileAddress(file), line: place.line }) }, label) : label;
}

function drawBars({ legend: entries, rows, is_stacked: isStacked }) {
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
    html("div.bars", rows.map((row) => [html("span", linked(row.label, row.place)), html("div", bars(row.values))])),
    entries.length > 1 && legend(used),
  ];
}

function drawTree({ nodes }) {
  const lists = [html("ul.tree")];
  for (const { depth, label, note, tone, place } of nodes) {
    lists.length = Math.min(lists.length, depth + 1);
    const children = html("ul");
    const name = place ? html("code", linked(label, place)) : html(`b.pill.${tone}`, label);
    lists.at(-1).append(html("li", name, " ", html("span.quiet", note), children));
    lists.push(children);
  }
  return html("div.scroll", lists[0]);
}

function drawFlame({ stacks, heat }) {
  const frame = (name, parent) => ({ name, parent, calls: 0, total: 0, children: new Map() });
  const root = frame("all calls");
  for (const { names, calls } of stacks) {
    let node = root;
    node.total += calls;
    for (const name of names.split(";")) {
      if (!node.children.has(name)) node.children.set(name, frame(name, node));
      node = node.children.get(name);
      node.total += calls;
    }
    node.calls += calls;
  }
  const heats = new Map(heat.map(({ name, share, note }) => [name, [share, note]]));
  const graph = html("div.flame");
  function zoom(top) {
    const boxes = [];
    let deepest = 0;
    function place(node, left, depth) {
      const width = (100 * node.total) / top.total;
      if (width < 0.15) return;
      const [share, words] = heats.get(node.name.split("(")[0].split("::").at(-1)) ?? [];
      const colour = words ? `background: color-mix(in srgb, var(--bad) ${Math.round(10 + 60 * share)}%, var(--card))` : "";
      deepest = Math.max(deepest, depth);
      boxes.push(html("button", node.name, {
        style: `left: ${left}%; width: ${width}%; top: ${20 * depth}px; ${colour}`,
        title: visible([node.name, node.calls && count(node.calls, "call"), words].filter(Boolean).join("\n")),
        onclick: () => zoom(node === top ? node.parent ?? node : node).focus(),
      }));
      for (const child of node.children.values()) {
        place(child, left, depth + 1);
        left += (100 * child.total) / top.total;
      }
    }
    place(top, 0, 0);
    graph.replaceChildren(html("div", { style: `height: ${20 * deepest + 20}px` }, boxes));
    return boxes[0];
  }
  zoom(root);
  return graph;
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

function figureView(figure) {
  const draw = {
    plot: drawPlot, strips: drawStrips, bars: drawBars, tree: drawTree, flame: drawFlame,
    grid: drawGrid, lines: drawLines, pictures: drawPictures,
  };
  return html("figure.card", { "data-kind": figure.kind },
    html("h3", prose(figure.title)), draw[figure.kind](figure), figure.note && html("figcaption", figure.note));
}

function tableView({ title, rows }) {
  const row = (cells) => html("tr", cells.map((cell) => html("td", cell.trim())));
  return html("section.card", html("h3", prose(title.replace(/:$/, ""))), html("div.scroll", html("table", rows.map(row))));
}
