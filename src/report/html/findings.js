// One analysis: its findings, each with its chain from cause to effect, beside its figures.

function codeView(text, column) {
  const start = column - 1;
  const token = column > 0 && text.slice(start).match(/^(\w+|[<>=!+\-*/]=|\S)/u)?.[0];
  return token ? [text.slice(0, start), html("mark", token), text.slice(start + token.length)] : text;
}

// The lines that an edit touches, before and after, with what differs marked.
function editView({ file, line, column }, texts) {
  const [original, replacement] = texts.map((text) => text.replace(/\r\n?/g, "\n"));
  const lines = original.split("\n").map((_, index) => lineText(file, line + index) ?? "").join("\n");
  const start = lines.startsWith(original.split("\n")[0], column - 1) ? column - 1 : Math.max(0, lines.indexOf(original));
  const before = lines.slice(0, start);
  const after = lines.startsWith(original, start) ? lines.slice(start + original.length) : "";
  const indent = new RegExp(`^[ \\t]{0,${before.length - before.trimStart().length}}`);
  const half = (sign, tone, code) => code.split("\n").map((piece, index, all) => html(`div.${tone}`, sign,
    index === 0 && before.trimStart(), html("mark", index ? piece.replace(indent, "") : piece), index === all.length - 1 && after));
  return html("pre.diff", half("- ", "bad", original), half("+ ", "good", replacement.replace(/\n+$/, "")));
}

function stepView(step, item) {
  const text = step.file && lineText(step.file, step.line);
  const indent = text ? text.length - text.trimStart().length : 0;
  const { name } = item.function;
  return html(`li.${step.isSubject ? "subject" : ""}`,
    html("p", step.file && [placeLink(step, item), " "], step.isSubject ? name && ["in ", html("code", name)] : prose(step.title)),
    step.isSubject && item.edit && step.file
      ? editView(step, item.edit)
      : text && html("pre", codeView(text.slice(indent, 2000), step.column - indent)),
    step.label && html("p.label", prose(step.label)));
}

function replayView({ analysis, id }) {
  const command = `errflow ${analysis.name} --replay ${id} ${analysis.flags ?? ""}`.trim();
  return html("p.command", html("span.quiet", "Run it again: "), html("code", command));
}

// The repairs that `fix` has confirmed at any place of a finding.
function repairViews(item) {
  const others = item.chain.flatMap(({ file, line }) => file?.marks.get(line) ?? []);
  const link = (repair) => html("p.help", html("b", "Repair: "),
    html("a", { href: address({ tab: repair.analysis.name, item: repair.id }) }, prose(repair.subject.title)));
  return item.severity === "error" && [...new Set(others)].filter((other) => other.diff && other.analysis !== item.analysis).map(link);
}

function diffView(diff) {
  const tones = { "+": "good", "-": "bad" };
  return html("pre.diff", diff.trimEnd().split("\n").map((line) => html(`div.${tones[line[0]] ?? ""}`, line)));
}

function itemView(item) {
  const href = address({ tab: item.analysis.name, item: item.id });
  const steps = item.chain.filter((step) => step.file || step.label || !step.isSubject);
  return html(`article.card.item.stop.${item.severity}`, { tabindex: -1, "data-id": item.id },
    html("h3",
      html("a.pill", { href, title: "A link to this" }, item.isKnown ? "known" : item.analysis.name),
      " ", prose(item.subject.title)),
    html(`ol.chain.${steps.length > 1 ? "long" : ""}`, steps.map((step) => stepView(step, item))),
    item.remarks.map((remark) => html("p.remark", prose(remark))),
    item.diff && diffView(item.diff),
    item.help && html("p.help", html("b", "Next: "), prose(item.help)),
    repairViews(item),
    item.edit && replayView(item));
}

function standing(analysis) {
  if (analysis.exit_code > 1) return ["error", "did not finish"];
  if (analysis.exit_code === 1) return ["error", "fails"];
  return analysis.items.some(isFinding) ? ["warning", "look at it"] : ["info", "ok"];
}

function conclusionView(analysis, title) {
  const [severity, word] = standing(analysis);
  const text = analysis.conclusion.replace(`${analysis.name}: `, "");
  const known = analysis.items.filter((item) => item.isKnown).length;
  const date = analysis.started && new Date(1000 * analysis.started);
  return [
    html(`h2.${severity}`, title, " ", html("span.pill", word), known > 0 && [" ", html("span.pill.note", `${known} known`)]),
    html("p.conclusion", prose(text)),
    date && html("p.quiet", "Run on ", html("time", { datetime: date.toISOString() }, date.toLocaleString([], { dateStyle: "medium", timeStyle: "short" }))),
  ];
}

function noticeViews({ failures, warnings }) {
  return [
    failures.map((text) => html("p.notice.error", prose(text))),
    warnings.map((text) => html("p.notice.warning", prose(text))),
  ];
}

function ruleChooser(items, chosen) {
  const counts = new Map([["findings", items.filter(isFinding).length], ["everything", items.length]]);
  for (const { rule } of items) counts.set(rule, (counts.get(rule) ?? 0) + 1);
  const choice = ([rule, number]) =>
    html("a.chip", { href: changed({ rule, item: "" }), "aria-current": rule === chosen && "true" },
      `${rule} ${number.toLocaleString("en")}`);
  return html("p.chips", [...counts].map(choice));
}

// A row of a table narrows the list to its file or its function.
function isInScope({ subject, function: { name, from } }, view) {
  return (!view.in || subject.file?.name === view.in) && (!view.function || name === view.function) && (!view.from || from === +view.from);
}

function listView(analysis, view) {
  const matching = analysis.items.filter(matcher(view.q)).filter((item) => isInScope(item, view));
  const rule = view.item ? "" : view.rule ?? (matching.some(isFinding) ? "findings" : "everything");
  const tests = new Map([["findings", isFinding], ["everything", () => true]]);
  const shown = view.item
    ? analysis.items.filter((item) => item.id === view.item)
    : matching.filter(tests.get(rule) ?? ((item) => item.rule === rule));
  const scope = view.in && html("p.chips", "Only in ", html("code", view.function ? `${view.function} (${view.in})` : view.in),
    html("a.chip", { href: changed({ in: "", function: "", from: "" }) }, "show all"));
  const nothing = view.item ? unknownView(`finding ${view.item}`) : html("p.quiet", "Nothing matches.");
  return html("section", scope, ruleChooser(matching, rule), shown.length ? paged(shown, 25, itemView) : nothing);
}

function analysisView(analysis, view) {
  const draw = (figure) => figureView(figure, analysis, view);
  // Who has followed a link to some findings wants those first.
  const answers = view.item || view.in ? [] : analysis.figures.filter((figure) => figure.is_first);
  const others = [analysis.figures.filter((figure) => !figure.is_first).map(draw), analysis.tables.map((table) => tableView(table, analysis))];
  return [
    conclusionView(analysis, analysis.name), noticeViews(analysis),
    answers.length > 0 && html("div.columns.answers", answers.map(draw)),
    html("div.columns", (analysis.items.length > 0 || view.item) && listView(analysis, view), others.flat().length > 0 && html("section", others)),
  ];
}
