//! The command line, and the `[mutate]` table that it overrides.

use super::generation::operators::Operator;
use crate::config::ConfigFile;
use crate::failure::Result;
use crate::toolchain::given_or;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// The way in which mutants get into the program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "MutateEngine")]
pub enum Engine {
    /// One build holds every mutant
    #[default]
    Schemata,
    /// Each mutant is compiled and linked by itself
    Rebuild,
}

/// The part of a run's behaviour that can kill a mutant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "MutateCriterion")]
pub enum Criterion {
    /// The exit status, stdout and each --output
    #[default]
    Output,
    /// The exit status alone, for test suites, whose tests then run one by one
    Exit,
}

/// The number of mutants to sample, which is `usize::MAX` for all.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "crate::config::Words")]
#[schemars(with = "crate::config::Words", inline)]
pub struct Amount(pub usize);

impl std::str::FromStr for Amount {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let number =
            if text == "all" { Some(usize::MAX) } else { text.parse().ok().filter(|&number| number > 0) };
        number.map(Self).ok_or("expected a positive number, or `all`")
    }
}

impl TryFrom<crate::config::Words> for Amount {
    type Error = &'static str;

    fn try_from(words: crate::config::Words) -> std::result::Result<Self, Self::Error> {
        words.0.join(" ").parse()
    }
}

fn percentage(text: &str) -> std::result::Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number.filter(|number| (0.0..=100.0).contains(number)).ok_or("expected a percentage from 0 to 100")
}

/// The settings of `mutate`.
#[derive(Clone, Default, clap::Args, Deserialize, JsonSchema)]
#[group(id = "mutants_to_make")]
#[command(next_help_heading = "Mutants")]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "MutateOptions")]
pub struct Options {
    /// How many to sample, or `all` [default: 1000]
    #[arg(long, value_name = "N|all")]
    pub mutants: Option<Amount>,
    /// Only in files that match
    #[arg(long, value_name = "GLOB")]
    pub files: Vec<String>,
    /// Not in files that match
    #[arg(long, value_name = "GLOB")]
    pub exclude: Vec<String>,
    /// Also in tests, vendored code, examples, assertions, logging and all else that is left out by default
    #[arg(long)]
    pub everything: bool,
    /// Only in functions of this name
    #[arg(long = "function", value_name = "NAME", value_delimiter = ',')]
    pub functions: Vec<String>,
    /// Only on lines that have changed since the work left this git revision
    #[arg(long, value_name = "REVISION")]
    pub diff: Option<String>,
    /// Only in code that the data sets run
    #[arg(long)]
    pub covered: bool,
    /// Every mutant of these operators, with commas between [default: the most telling mutants of each]
    #[arg(long, value_name = "LIST", value_delimiter = ',', ignore_case = true)]
    pub operators: Vec<Operator>,
    /// Mutate as Langdon and Clark did: statements from anywhere, and edits that change nothing
    #[arg(long)]
    pub paper: bool,
    /// Your own mutants, as JSON or CSV
    #[arg(long, value_name = "FILE", conflicts_with_all = ["mutants", "operators", "paper", "covered", "diff"])]
    pub edits: Option<PathBuf>,
    /// Print a mutant of the last campaign as a patch
    #[arg(long, value_name = "ID")]
    #[serde(skip)]
    pub show: Option<String>,
    /// Print the patch that adds an assertion which kills a mutant of the last campaign
    #[arg(long, value_name = "ID", conflicts_with = "show")]
    #[serde(skip)]
    pub suggestion: Option<String>,
    /// Run a mutant of the last campaign again, show what its killer prints, and keep that campaign's results
    #[arg(long, value_name = "ID", conflicts_with_all = ["edits", "resume", "shard", "merge", "slurm"])]
    #[serde(skip)]
    pub replay: Option<String>,
    /// [default: schemata]
    #[arg(long, help_heading = "Running")]
    pub engine: Option<Engine>,
    /// What tells a mutant from the original [default: output]
    #[arg(long, help_heading = "Running")]
    pub judge: Option<Criterion>,
    /// Do not trace masked mutants to where they vanish
    #[arg(long, help_heading = "Running")]
    #[serde(skip)]
    pub no_explain: bool,
    /// Real folders to which builds and runs may write, as with --writable
    #[arg(skip)]
    pub writable: Vec<PathBuf>,
    /// Exit with 1 if the score is lower
    #[arg(long, value_name = "PERCENT", value_parser = percentage, help_heading = "Results")]
    pub fail_under: Option<f64>,
}

impl Options {
    pub fn over(&self, config: &ConfigFile) -> Result<Self> {
        let (written, given) = (config.table::<Self>("mutate")?, self.clone());
        Ok(Self {
            mutants: given.mutants.or(written.mutants),
            files: given_or(&given.files, written.files),
            exclude: given_or(&given.exclude, written.exclude),
            everything: given.everything || written.everything,
            functions: given_or(&given.functions, written.functions),
            diff: given.diff.or(written.diff),
            covered: given.covered || written.covered,
            operators: given_or(&given.operators, written.operators),
            paper: given.paper || written.paper,
            edits: given.edits.or(written.edits),
            engine: given.engine.or(written.engine),
            judge: given.judge.or(written.judge),
            fail_under: given.fail_under.or(written.fail_under),
            ..given
        })
    }
}
