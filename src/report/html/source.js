// The annotated source, with a column of marks for each analysis.

// So many lines are shown on either side of the chosen one, until more are asked for.
const REACH = 400;

function fileList(chosen, isShown) {
  const entry = (file) => {
    const items = [...file.marks.values()].flat().filter(isShown);
    // A finding counts in the file where it shows, and not again in those of its causes.
    const findings = [...new Set(items)].filter((item) => isFinding(item) && item.subject.file === file);
    const href = changed({ ...fileAddress(file), line: "", item: "" });
    return (items.length > 0 || file === chosen) && html("a", { href, "aria-current": file === chosen && "true" },
      html("span", file.name, fileAddress(file).version > 0 && " (changed)"),
      findings.length > 0 && html(`span.pill.${worst(findings)}`, findings.length));
  };
  return html("nav.files", { "aria-label": "Files" }, results.files.map(entry));
}

function layerChooser(hidden) {
  const choice = ({ name }) => {
    const others = hidden.includes(name) ? hidden.filter((other) => other !== name) : [...hidden, name];
    return html("a.chip", { href: changed({ hide: others.join(",") }), "aria-current": !hidden.includes(name) && "true" }, name);
  };
  return html("p.chips", html("span.quiet", "Layers"), results.analyses.map(choice));
}

function lineView(file, line, items, layers, view) {
  const mark = (analysis) => {
    const layer = items.filter((item) => item.analysis === analysis);
    const number = layer.filter(isFinding).length || layer.length;
    return html("span.layer", layer.length > 0 && html(`b.pill.${worst(layer)}`, number > 99 ? "99+" : number,
      { title: visible(`${analysis.name}: ${layer[0].subject.title}`) }));
  };
  const isOpen = line === +view.line;
  const steps = view.chain.filter((step) => step.file === file && step.line === line);
  const href = changed({ ...fileAddress(file), line: isOpen ? "" : line, at: isOpen ? line : "" });
  const tone = steps.length ? "chained" : items.some(isFinding) ? `marked.${worst(items)}` : "";
  const row = html(`div.line.${tone}.${items.length ? "stop" : ""}`,
    { id: `line-${line}`, tabindex: items.length > 0 && -1 },
    items.length > 0 && { onclick: () => getSelection().isCollapsed && (location.hash = href) },
    html("a.number", { href, tabindex: -1 }, line), layers.map(mark),
    html("code", codeView((lineText(file, line) ?? "").slice(0, 2000), steps[0]?.column),
      view.chain.length > 1 && steps.map((step) => html("b.pill.step", `step ${view.chain.indexOf(step) + 1}`))));
  const rank = (item) => (item.id === view.item ? -1 : SEVERITIES.indexOf(item.severity));
  const details = () => html("div.details", paged([...items].sort((a, b) => rank(a) - rank(b)), 8, itemView));
  return [row, isOpen && items.length > 0 && details()];
}

function listing(file, isShown, layers, view) {
  const itemsAt = (line) => (file.marks.get(line) ?? []).filter(isShown);
  const marked = [...file.marks.keys()].filter((line) => itemsAt(line).length).sort((a, b) => a - b);
  const row = (line) => lineView(file, line, itemsAt(line), layers, view);
  if (!file.lines) {
    return [html("p.notice.warning", "The file was generated or has changed, so only its quoted lines are here."), marked.map(row)];
  }
  const middle = Math.min(+view.line || +view.at || marked[0] || 1, file.lines.length);
  const [first, last] = [Math.max(1, middle - REACH), Math.min(file.lines.length, middle + REACH)];
  // Beyond the window only the marked lines count, so that `j` and `k` skip to them.
  const jump = (label, at) => html("a.more.stop", { href: changed({ ...fileAddress(file), line: "", at }) }, label);
  return [
    first > 1 && jump("Earlier lines", marked.findLast((line) => line < first) ?? first - 1),
    Array.from({ length: last - first + 1 }, (_, index) => row(first + index)),
    last < file.lines.length && jump("Later lines", marked.find((line) => line > last) ?? last + 1),
  ];
}

function sourceView(view) {
  const hidden = (view.hide ?? "").split(",").filter(Boolean);
  const matches = matcher(view.q);
  const isShown = (item) => !hidden.includes(item.analysis.name) && matches(item);
  const hasShown = (file) => [...file.marks.values()].some((items) => items.some(isShown));
  const file = view.file ? findFile(view.file, view.version) : results.files.find(hasShown) ?? results.files[0];
  if (!file) return view.file ? unknownView(`file ${view.file}`) : html("p.quiet", "No result names a place in the source.");
  const hasLine = !view.line || lineText(file, +view.line) !== undefined || file.marks.has(+view.line);
  const layers = results.analyses.filter(({ name }) => !hidden.includes(name));
  const chosen = view.item && results.analyses.flatMap(({ items }) => items).find(({ id }) => id === view.item);
  const head = html("div.line.head", html("span.number"), layers.map(({ name }) => html("span.layer", name)), html("code", file.name));
  return html("div.source",
    html("div.pane", layerChooser(hidden), fileList(file, isShown)),
    html("div.listing.card", !hasLine && unknownView(`line ${view.line} in ${file.name}`), head, listing(file, isShown, layers, { ...view, chain: chosen?.chain ?? [] })));
}
