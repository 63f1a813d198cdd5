// One analysis: its findings, each with its chain from cause to effect, beside its figures.

function codeView(text, column) {
  const start = column - 1;
  const token = column > 0 && text.slice(start).match(/^(\w+|[<>=!+\-*/]=|\S)/u)?.[0];
  return token ? [text.slice(0, start), html("mark", token), text.slice(start + token.length)] : text;
}

function stepView(step, item) {
  const text = step.file && lineText(step.file, step.line);
  const indent = text ? text.length - text.trimStart().length : 0;
  return html(`li.${step.isSubject ? "subject" : ""}`,
    html("p", step.file && [placeLink(step, item), " "], !step.isSubject && prose(step.title)),
    text && html("pre", codeView(text.slice(indent, 2000), step.column - indent)),
    step.label && html("p.label", prose(step.label)));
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
    item.help && html("p.help", html("b", "Next: "), prose(item.help)));
}

function standing(analysis) {
  if (analysis.exit_code > 1) return ["error", "did not finish"];
  if (analysis.exit_code === 1) return ["error", "fails"];
  return analysis.items.some(isFinding) ? ["warning", "look at it"] : ["info", "ok"];
}

function conclusionView(analysis, title) {
  const [severity, word] = standing(analysis);
  const text = analysis.conclusion.replace(`${analysis.name}: `, "");
  return [html(`h2.${severity}`, title, " ", html("span.pill", word)), html("p.conclusion", prose(text))];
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

function analysisView(analysis, view) {
  const matching = analysis.items.filter(matcher(view.q));
  const rule = view.item ? "" : view.rule ?? (matching.some(isFinding) ? "findings" : "everything");
  const tests = new Map([["", (item) => item.id === view.item], ["findings", isFinding], ["everything", () => true]]);
  const shown = matching.filter(tests.get(rule) ?? ((item) => item.rule === rule));
  const list = analysis.items.length > 0 && html("section",
    ruleChooser(matching, rule), shown.length ? paged(shown, 25, itemView) : html("p.quiet", "Nothing matches."));
  const figures = [analysis.figures.map(figureView), analysis.tables.map(tableView)].flat();
  const when = analysis.written && html("p.quiet", `Stored ${new Date(1000 * analysis.written).toLocaleString()}`);
  return [
    conclusionView(analysis, analysis.name), when, noticeViews(analysis),
    html("div.columns", list, figures.length > 0 && html("section", figures)),
  ];
}
