//! The joined report as one page that needs nothing else. This file is pure.
//!
//! Users' text reaches the page only as JSON, and the scripts only ever make text nodes of it.

use super::baseline::fingerprints;
use super::figure::Figure;
use super::printing::{escape_json, steers};
use super::snapshot::quotes;
use super::{Annotation, Diagnostic, Report, Severity, Snapshot, Table, wide_column};
use serde::Serialize;
use std::collections::{BTreeMap, HashMap};

pub const FILE_NAME: &str = "errflow-report.html";

const SCRIPTS: [&str; 9] = [
    include_str!("elements.js"),
    include_str!("results.js"),
    include_str!("address.js"),
    include_str!("plots.js"),
    include_str!("figures.js"),
    include_str!("findings.js"),
    include_str!("source.js"),
    include_str!("overview.js"),
    include_str!("frame.js"),
];

/// All that the page shows of one analysis.
pub struct Layer {
    pub analysis: &'static str,
    /// Seconds since 1970.
    pub written: Option<u64>,
    pub report: Report,
    pub marks: Vec<Diagnostic>,
    pub figures: Vec<Figure>,
    pub snapshot: Snapshot,
}

/// An index into the page's strings, since a hundred thousand mutants say much the same.
type Text = usize;

/// File, line, column, title, label, and whether it is the subject. `results.js` reads these.
type Step = (Option<usize>, u32, u32, Text, Text, u8);

/// Id, severity, rule, whether it is known, help, remarks, its chain, and the diff of its fix.
type Item = (String, Severity, Text, u8, Text, Vec<Text>, Vec<Step>, Text);

#[derive(PartialEq, Serialize)]
struct File<'a> {
    name: &'a str,
    lines: Option<&'a [String]>,
    /// Without the whole file.
    quoted: BTreeMap<u32, &'a str>,
}

#[derive(Serialize)]
struct Analysis<'a> {
    name: &'a str,
    written: Option<u64>,
    conclusion: &'a str,
    exit_code: u8,
    warnings: &'a [String],
    failures: &'a [String],
    tables: Vec<&'a Table>,
    figures: &'a [Figure],
    items: Vec<Item>,
}

#[derive(Default, Serialize)]
struct Page<'a> {
    title: &'a str,
    strings: Vec<&'a str>,
    #[serde(skip)]
    numbers: HashMap<&'a str, Text>,
    files: Vec<File<'a>>,
    analyses: Vec<Analysis<'a>>,
}

impl<'a> Page<'a> {
    fn text(&mut self, text: &'a str) -> Text {
        *self.numbers.entry(text).or_insert_with(|| {
            self.strings.push(text);
            self.strings.len() - 1
        })
    }

    /// Analyses share a file unless it changed between them.
    fn file(&mut self, file: File<'a>) -> usize {
        let is_same = |known: &File| (known.name, known.lines) == (file.name, file.lines);
        match self.files.iter().position(is_same) {
            Some(index) => {
                self.files[index].quoted.extend(file.quoted);
                index
            }
            None => {
                self.files.push(file);
                self.files.len() - 1
            }
        }
    }

    fn item(&mut self, diagnostic: &'a Diagnostic, id: String, files: &HashMap<&str, usize>) -> Item {
        let step = |place: &'a Annotation| {
            let column = match &place.source {
                Some(line) if place.column > 0 => wide_column(line, place.column),
                _ => 0,
            };
            let is_subject = std::ptr::eq(place, &diagnostic.subject).into();
            let (title, label) = (self.text(&place.title), self.text(&place.label));
            (files.get(&*place.file).copied(), place.line, column, title, label, is_subject)
        };
        let chain = diagnostic.chain().into_iter().map(step).collect();
        let remarks = diagnostic.remarks.iter().map(|remark| self.text(remark)).collect();
        let (rule, help) = (self.text(&diagnostic.rule), self.text(diagnostic.help.as_deref().unwrap_or("")));
        let diff = self.text(diagnostic.fix.as_ref().map_or("", |fix| &fix.diff));
        (id, diagnostic.severity, rule, diagnostic.is_known.into(), help, remarks, chain, diff)
    }

    fn add(&mut self, Layer { analysis, written, report, marks, figures, snapshot }: &'a Layer) {
        let all = report.diagnostics.iter().chain(marks);
        let file = |(name, quoted)| {
            let lines = snapshot.lines(name);
            let quoted = if lines.is_some() { BTreeMap::new() } else { quoted };
            (name, self.file(File { name, lines, quoted }))
        };
        let files = quotes(all.clone()).into_iter().map(file).collect();
        let mut names =
            fingerprints(analysis, all.clone().filter(|diagnostic| diagnostic.id.is_none())).into_iter();
        let item = |diagnostic: &'a Diagnostic| {
            self.item(diagnostic, diagnostic.id.clone().or_else(|| names.next()).unwrap_or_default(), &files)
        };
        let items = all.map(item).collect();
        let is_drawn =
            |table: &Table| figures.iter().any(|figure| figure.title == table.title.trim_end_matches(':'));
        self.analyses.push(Analysis {
            name: analysis,
            written: *written,
            conclusion: &report.conclusion,
            exit_code: report.exit_code,
            warnings: &report.warnings,
            failures: &report.failures,
            tables: report.tables.iter().filter(|table| !is_drawn(table)).collect(),
            figures,
            items,
        });
    }
}

/// `title` names the subject.
pub fn render(title: &str, layers: &[Layer]) -> String {
    let mut page = Page { title, ..Page::default() };
    layers.iter().for_each(|layer| page.add(layer));
    let json = serde_json::to_string(&page).expect("its maps have numbers for keys");
    let (before, after) = include_str!("page.html").split_once("/*results*/").expect("the page has the slot");
    [
        before.replace("/*style*/", include_str!("style.css")),
        escape_json(&json, |c| c == '<' || steers(c)),
        after.replace("/*scripts*/", &SCRIPTS.join("\n")),
    ]
    .concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_from_the_user_cannot_close_the_script() {
        let ends = |title| render(title, &[]).matches("</script>").count();
        assert_eq!(ends("</script><b>"), ends("plain"));
    }

    #[test]
    fn analyses_share_a_file_unless_it_changed() {
        let (old, new) = (["int x;".to_owned()], ["long x;".to_owned()]);
        let mut page = Page::default();
        let numbers = [&old, &old, &new]
            .map(|lines| page.file(File { name: "a.c", lines: Some(lines), quoted: BTreeMap::new() }));
        assert_eq!(numbers, [0, 0, 1]);
    }
}
