// The first screen: what matters, what to do next, and where the analyses meet.

const QUESTIONS = {
  float: "Does rounding error reach the output?",
  approx: "Which variables and paths tolerate error?",
  matrix: "Does the output depend on the platform?",
  bench: "How long does it take?",
  mutate: "Which faults go unnoticed?",
  fix: "Which patch cures the findings?",
};

function summaryView(analysis, matches) {
  const findings = analysis.items.filter((item) => isFinding(item) || item.isKnown).filter(matches);
  const entry = (item) => html("li",
    item.isKnown && [html("span.pill.note", "known"), " "],
    html("a.stop", { href: address({ tab: analysis.name, item: item.id }) }, prose(item.subject.title)),
    item.subject.file && [" ", placeLink(item.subject, item)]);
  const advice = findings.find((item) => item.help && !item.isKnown)?.help;
  const brief = { ...analysis, conclusion: analysis.conclusion.split("\n")[0] };
  const rest = { tab: analysis.name, q: readAddress().q };
  return html("section.card.summary",
    html("p.quiet", QUESTIONS[analysis.name]),
    conclusionView(brief, html("a", { href: address(rest) }, analysis.name)),
    analysis.failures.slice(0, 1).map((text) => html("p.notice.error", prose(text))),
    html("ul", findings.slice(0, 3).map(entry),
      findings.length > 3 && html("li", html("a", { href: address(rest) }, `and ${count(findings.length - 3, "other")}`))),
    advice && html("p.help", html("b", "Next: "), prose(advice)),
    analysis.warnings.length > 0 && html("p.quiet", `${count(analysis.warnings.length, "warning")} about these results`));
}

// Lines that the most analyses have findings on.
function meetingsView(matches) {
  const lines = results.files.flatMap((file) => [...file.marks].map(([line, items]) => {
    const findings = items.filter(isFinding).filter(matches);
    return { file, line, findings, analyses: [...new Set(findings.map((item) => item.analysis))] };
  }));
  const shared = lines.filter((spot) => spot.analyses.length > 1);
  shared.sort((a, b) => b.analyses.length - a.analyses.length || b.findings.length - a.findings.length);
  const row = (spot) => html("tr",
    html("td", placeLink(spot)),
    html("td", spot.analyses.map((analysis) =>
      [html(`b.pill.${worst(spot.findings.filter((item) => item.analysis === analysis))}`, analysis.name), " "])),
    html("td", html("code", (lineText(spot.file, spot.line) ?? "").trim().slice(0, 120))));
  return shared.length > 0 && html("section.card", html("h3", "Lines where analyses meet"),
    html("div.scroll", html("table", shared.slice(0, 8).map(row))));
}

// Each file from its first line to its last, with a track for each analysis.
function mapView(matches) {
  const SLOTS = 150;
  const track = (file, analysis) => {
    const length = file.lines?.length ?? [...file.marks.keys()].reduce((a, b) => Math.max(a, b), 1);
    const slots = new Map();
    for (const [line, items] of file.marks) {
      const rank = SEVERITIES.indexOf(worst(items.filter((item) => item.analysis === analysis && matches(item))));
      const slot = Math.floor((Math.min(SLOTS, length) * (line - 1)) / length);
      if (rank >= 0 && rank < (slots.get(slot)?.rank ?? Infinity)) slots.set(slot, { line, rank });
    }
    const share = 100 / Math.min(SLOTS, length);
    const tick = ([slot, { line, rank }]) => html(`a.${SEVERITIES[rank]}`, {
      href: address({ ...fileAddress(file), line }), title: `line ${line}`, tabindex: -1,
      style: `left: ${slot * share}%; width: ${share}%`,
    });
    return slots.size > 0 && [html("small", analysis.name), html("div.track", [...slots].map(tick))];
  };
  const weight = (file) => [...file.marks.values()].filter((items) => items.some(isFinding)).length;
  const files = results.files.filter((file) => file.marks.size).map((file) => [weight(file), file]).sort((a, b) => b[0] - a[0]);
  const row = ([, file]) => html("div.map", { tabindex: -1 },
    placeLink({ file }), html("div.tracks", results.analyses.map((analysis) => track(file, analysis))));
  return files.length > 0 && html("section.card", html("h3", "Map of the program"), paged(files, 12, row),
    legend([["error", "error"], ["warning", "warning"], ["note", "note"], ["fine", "info"]]));
}

function overviewView(view) {
  const matches = matcher(view.q);
  const urgency = (analysis) => SEVERITIES.indexOf(standing(analysis)[0]);
  const ordered = [...results.analyses].sort((a, b) => urgency(a) - urgency(b));
  const absent = Object.keys(QUESTIONS).filter((name) => results.analyses.every((analysis) => analysis.name !== name));
  return [
    html("div.summaries", ordered.map((analysis) => summaryView(analysis, matches))),
    meetingsView(matches),
    mapView(matches),
    absent.length > 0 && html("section.card", html("h3", "Not asked yet"),
      html("table", absent.map((name) => html("tr", html("td", html("code", `errflow ${name}`)), html("td", QUESTIONS[name]))))),
  ];
}
