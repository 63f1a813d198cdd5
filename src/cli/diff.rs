//! `errflow diff`.

use super::results::{Common, read_baseline};
use crate::config::ConfigFile;
use crate::failure::Result;
use crate::judge::{self, Comparison, Judge, Options, Verdict};
use crate::report::{Baseline, Document, Presentation, Report, Table, document_schema};
use crate::subject::parse_seconds;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use std::path::{Path, PathBuf};
use std::time::Duration;

const NAME: &str = "diff";
/// How many of a folder's files are listed without `--all`.
const LISTED: usize = 30;

/// Compare two files or folders by content
#[derive(clap::Args)]
#[command(
    after_help = "Examples:
  errflow diff expected.txt actual.txt --rel 1e-9 --ignore '^Elapsed: .*'
  errflow diff expected.tif actual.png --picture changes.png
  errflow diff expected.pcm actual.pcm --raw s16le,2 --l1 1e-4
  errflow diff expected/ actual/      (with [judge] in errflow.toml, if there is one)

Exit status: 0 identical or equivalent, 1 different, 2 bad usage or an unreadable file",
    // Scripts may give these to every command, but this one stores nothing and chooses nothing.
    mut_arg("out", |flag| flag.hide(true)),
    mut_arg("baseline", |flag| flag.hide(true)),
    mut_arg("seed", |flag| flag.hide(true)),
    mut_arg("all", |flag| flag.help("List every file of a folder that is not identical"))
)]
pub struct Arguments {
    /// What is right; - is standard input
    reference: PathBuf,
    /// What is to be checked
    candidate: PathBuf,
    #[command(flatten)]
    options: Options,
    /// Time limit for each run of --compare [default: 300]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, allow_hyphen_values = true)]
    timeout: Option<Duration>,
    #[command(flatten)]
    common: Common,
    /// Draw where two images differ, as a PNG file
    #[arg(long, value_name = "FILE")]
    picture: Option<PathBuf>,
}

#[derive(Serialize, JsonSchema)]
struct Body {
    summary: Summary,
    #[serde(flatten)]
    comparison: Comparison,
    #[serde(skip)]
    lists_all: bool,
}

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
struct Summary {
    verdict: Verdict,
    description: String,
}

pub fn schema(generator: &mut SchemaGenerator) -> Schema {
    document_schema::<Body>(NAME, generator)
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    let common = &arguments.common;
    let baseline = common.or_excuse(NAME, read_baseline(common.baseline.as_deref()))?;
    let comparison = common.or_excuse(NAME, compare(arguments))?;
    let summary = Summary { verdict: comparison.verdict, description: comparison.sentence() };
    common.show(&Body { summary, comparison, lists_all: common.all }, &baseline)
}

fn compare(arguments: &Arguments) -> Result<Comparison> {
    let [reference, candidate] = [&arguments.reference, &arguments.candidate]
        .map(|path| if path == Path::new("-") { Path::new("/dev/stdin") } else { path });
    let judge = Judge::new(&arguments.options, &ConfigFile::read(Path::new("."))?)?;
    let judge = judge.refusing_damage().with_timeout(arguments.timeout);
    if let Some(picture) = &arguments.picture {
        judge::draw_difference(reference, candidate, picture)?;
    }
    judge.compare(reference, reference, candidate)
}

impl Presentation for Body {
    fn analysis(&self) -> &'static str {
        NAME
    }

    fn report(&self, _: &Baseline) -> Report {
        let Summary { verdict, description } = &self.summary;
        Report {
            tables: files(&self.comparison, self.lists_all).into_iter().collect(),
            conclusion: format!("{verdict}: {description}"),
            exit_code: (*verdict == Verdict::Different).into(),
            ..Report::default()
        }
    }

    fn document(&self) -> serde_json::Value {
        serde_json::json!(Document::new(NAME, self))
    }
}

/// Those that differ come first.
fn files(folders: &Comparison, all: bool) -> Option<Table> {
    let mut entries: Vec<_> = folders.files.iter().collect();
    entries.sort_by_key(|entry| std::cmp::Reverse(entry.comparison.verdict));
    let title = match entries.len() {
        0 => return None,
        count if all || count <= LISTED => "Files that are not identical".into(),
        count => format!("{LISTED} of the {count} files that are not identical (--all lists each)"),
    };
    let rows = entries.iter().take(if all { usize::MAX } else { LISTED }).map(|entry| {
        vec![entry.file.clone(), entry.comparison.verdict.to_string(), entry.comparison.sentence()]
    });
    Some(Table { title, rows: rows.collect() })
}
