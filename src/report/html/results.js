// Reads the results that the page carries, and finds them by line and by text.

const results = JSON.parse(document.getElementById("results").textContent);
const SEVERITIES = ["error", "warning", "note", "info"];

for (const file of results.files) file.marks = new Map();

function readStep([file, line, column, title, label, isSubject]) {
  const { files, strings } = results;
  return { file: files[file], line, column, title: strings[title], label: strings[label], isSubject };
}

function readItem(analysis, [id, severity, rule, isKnown, help, remarks, steps, diff, [name, from], edit]) {
  const { strings } = results;
  const chain = steps.map(readStep);
  const item = {
    analysis, id, chain,
    isKnown: isKnown === 1,
    severity: isKnown ? "note" : severity,
    rule: strings[rule],
    help: strings[help],
    diff: strings[diff],
    function: { name: strings[name], from },
    edit: edit?.map((text) => strings[text]),
    remarks: remarks.map((remark) => strings[remark]),
    subject: chain.find((step) => step.isSubject),
  };
  for (const { file, line } of chain.filter((step) => step.file && step.line)) {
    const here = file.marks.get(line);
    if (!here) file.marks.set(line, [item]);
    else if (here.at(-1) !== item) here.push(item);
  }
  return item;
}

for (const analysis of results.analyses) {
  analysis.items = analysis.items.map((item) => readItem(analysis, item));
  analysis.files = new Map(Object.entries(analysis.files).map(([name, index]) => [name, results.files[index]]));
}

const isFinding = (item) => item.severity === "error" || item.severity === "warning";
const worst = (items) => SEVERITIES.find((severity) => items.some((item) => item.severity === severity));
const lineText = (file, line) => (file.lines ? file.lines[line - 1] : file.quoted[line]);
const placeName = ({ file, line }) => file.name + (line ? `:${line}` : "");
const wordsOf = (query) => (query || "").toLowerCase().split(/\s+/).filter(Boolean);

// Each word must be somewhere in an item.
function matcher(query) {
  const words = wordsOf(query);
  const withStep = (text, { title, label, file, line }) =>
    `${text} ${title} ${label} ${file ? `${file.name}:${line} ${lineText(file, line) ?? ""}` : ""}`;
  const textOf = (item) => item.chain.reduce(withStep, `${item.rule} ${item.function.name} ${item.remarks}`).toLowerCase();
  return (item) => words.every((word) => (item.text ??= textOf(item)).includes(word));
}
