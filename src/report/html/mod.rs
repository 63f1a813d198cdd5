//! The joined report as one page that needs nothing else. This file is pure.
//!
//! Users' text reaches the page only as JSON, and the scripts only ever make text nodes of it.

use super::baseline::fingerprints;
use super::figure::Figure;
use super::printing::{escape_json, steers};
use super::snapshot::quotes;
use super::{Annotation, Diagnostic, Layer, Severity, Table, wide_column};
use serde::Serialize;
use std::collections::{BTreeMap, HashMap};
use std::time::UNIX_EPOCH;

pub const FILE_NAME: &str = "errflow-report.html";

const SCRIPTS: [&str; 12] = [
    include_str!("elements.js"),
    include_str!("results.js"),
    include_str!("address.js"),
    include_str!("plots.js"),
    include_str!("tables.js"),
    include_str!("flame.js"),
    include_str!("figures.js"),
    include_str!("findings.js"),
    include_str!("source.js"),
    include_str!("overview.js"),
    include_str!("history.js"),
    include_str!("frame.js"),
];

/// An index into the page's strings, since a hundred thousand mutants say much the same.
type Text = usize;

/// File, line, column, title, label, and whether it is the subject. `results.js` reads these.
type Step = (Option<usize>, u32, u32, Text, Text, u8);

/// Id, severity, rule, whether it is known, help, remarks, its chain, the diff of its fix, its function's
/// name and line, and the two texts of its edit.
type Item = (String, Severity, Text, u8, Text, Vec<Text>, Vec<Step>, Text, (Text, u32), Option<[Text; 2]>);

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
    /// Seconds since 1970.
    started: Option<u64>,
    /// The flags that described the subject, as a shell reads them.
    flags: Option<String>,
    /// The position among the page's files of each that it saw.
    files: BTreeMap<&'a str, usize>,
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
    title: String,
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

    fn item(&mut self, diagnostic: &'a Diagnostic, id: String, files: &BTreeMap<&str, usize>) -> Item {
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
        let (name, line) = diagnostic.function.as_ref().map_or(("", None), |own| (&own.name, own.line));
        let function = (self.text(name), line.unwrap_or(0));
        let edit = diagnostic
            .edit
            .as_ref()
            .map(|edit| [&edit.original, &edit.replacement].map(|text| self.text(text)));
        (
            id,
            diagnostic.severity,
            rule,
            diagnostic.is_known.into(),
            help,
            remarks,
            chain,
            diff,
            function,
            edit,
        )
    }

    fn add(&mut self, Layer { analysis, started, flags, report, marks, figures, snapshot, .. }: &'a Layer) {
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
        let is_drawn = |table: &Table| figures.iter().any(|figure| table.title.starts_with(&figure.title));
        self.analyses.push(Analysis {
            name: analysis,
            started: started.and_then(|time| Some(time.duration_since(UNIX_EPOCH).ok()?.as_secs())),
            flags: flags.as_ref().and_then(|words| shlex::try_join(words.iter().map(String::as_str)).ok()),
            files,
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

pub fn render(layers: &[Layer]) -> String {
    let folder = layers.first().and_then(|layer| layer.root.file_name()).unwrap_or_default();
    let mut page = Page { title: folder.to_string_lossy().into(), ..Page::default() };
    layers.iter().for_each(|layer| page.add(layer));
    write(&page)
}

fn write(page: &Page) -> String {
    let json = serde_json::to_string(page).expect("its maps have numbers for keys");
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
        let ends = |title: &str| {
            write(&Page { title: title.into(), ..Page::default() }).matches("</script>").count()
        };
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
