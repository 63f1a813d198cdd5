//! `errflow check`.

use super::joined;
use super::results::{Common, read_baseline};
use crate::analysis::{self, ANALYSES, Entry, Invocation};
use crate::config::CONFIG_NAME;
use crate::failure::{Failure, Kind, Result};
use crate::report::{self, Baseline, Document, Presentation, Report, Stopped, text};
use crate::store::Draft;
use crate::subject::{HarnessSettings, Request, Subject, parse_seconds};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use std::{collections::BTreeMap, num::NonZeroUsize, path::PathBuf, time::Duration};

const NAME: &str = "check";

/// Run every analysis that errflow.toml has a table for, and write the joined report
#[derive(clap::Args)]
#[command(after_help = "An errflow-baseline.json beside errflow.toml is used without --baseline.
The exit status is the highest of the analyses'.")]
pub struct Arguments {
    /// Run these instead
    #[arg(value_name = "ANALYSIS", value_parser = analysis::names())]
    analyses: Vec<String>,
    /// The folder with errflow.toml
    #[arg(short = 'C', value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// Time limit for each run [default: 300]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, allow_hyphen_values = true)]
    timeout: Option<Duration>,
    /// How many compilers or runs at a time [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    harness: HarnessSettings,
    #[command(flatten)]
    common: Common,
}

#[derive(Serialize, JsonSchema)]
struct Body {
    summary: Summary,
    /// The document of each.
    #[schemars(extend("items" = {"$ref": "#"}))]
    analyses: Vec<serde_json::Value>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
struct Summary {
    exit_codes: BTreeMap<&'static str, u8>,
}

pub fn schema(generator: &mut SchemaGenerator) -> Schema {
    report::document_schema::<Body>(NAME, generator)
}

impl Arguments {
    fn plan(&self) -> Result<(Subject, Vec<Entry>, Baseline)> {
        if self.folder.is_dir() && self.folder.join(CONFIG_NAME).symlink_metadata().is_err() {
            return Err(Failure::usage(format!("there is no {CONFIG_NAME} in {}", self.folder.display()))
                .help("`errflow init` writes one"));
        }
        let subject = Subject::load(&Request::of_folder(&self.folder), false)?;
        let is_chosen = |Entry { name, .. }: &Entry| match &self.analyses[..] {
            [] => subject.config.has_table(name),
            named => named.iter().any(|wanted| wanted == name),
        };
        let chosen: Vec<_> = ANALYSES.into_iter().filter(is_chosen).collect();
        if chosen.is_empty() {
            return Err(Failure::usage(format!("{CONFIG_NAME} configures no analysis"))
                .help("add a table such as [float] or [mutate]; it may be empty"));
        }
        drop(Draft::begin(&self.common.out, chosen[0].name)?);
        let beside = Some(self.folder.join(Baseline::FILE_NAME)).filter(|file| file.exists());
        Ok((subject, chosen, read_baseline(self.common.baseline.clone().or(beside).as_deref())?))
    }

    /// One that fails does not stop the others.
    fn analyse(&self, analysis: Entry) -> Result<Box<dyn Presentation>> {
        let mut subject = Request::of_folder(&self.folder);
        (subject.jobs, subject.timeout) = (self.jobs, self.timeout);
        let (harness, Common { out, seed, .. }) = (&self.harness, &self.common);
        let invocation = Invocation {
            subject: &subject,
            harness,
            comparing: &Default::default(),
            division: &Default::default(),
            out,
            seed: *seed,
        };
        match (analysis.carry_out)(&invocation) {
            Ok(analysed) => Ok(analysed.results),
            Err(failure) if failure.kind == Kind::Interrupted => Err(failure),
            Err(failure) => Ok(Box::new(Stopped { analysis: analysis.name, failure })),
        }
    }
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    let common = &arguments.common;
    crate::logging::start(arguments.harness.verbose);
    let (subject, chosen, baseline) = common.or_excuse(NAME, arguments.plan())?;
    let mut done: Vec<(Box<dyn Presentation>, Report)> = Vec::new();
    for analysis in chosen {
        let results = common.or_excuse(NAME, arguments.analyse(analysis))?;
        let report = results.report(&baseline);
        match common.json {
            true => report.failures.iter().for_each(|failure| report::complain(failure)),
            false => report::print(&format!(
                "== {}\n{}\n",
                analysis.name,
                text::render(&*results, &report, common.all)
            ))?,
        }
        done.push((results, report));
    }
    let fresh: Vec<_> = done.iter().map(|(results, _)| &**results).collect();
    let page = joined::publish(&common.out, &subject.root, &fresh, &baseline);
    let exit_codes: BTreeMap<_, _> =
        done.iter().map(|(results, report)| (results.analysis(), report.exit_code)).collect();
    let exit_code = exit_codes.values().copied().max().unwrap_or(0);
    if common.json {
        let analyses =
            done.iter().map(|(results, report)| report::document(&**results, report, &baseline)).collect();
        report::print_json(&Document::new(NAME, Body { summary: Summary { exit_codes }, analyses }))?;
    } else {
        let line = |(_, report): &(_, Report)| {
            let state = ["ok", "FAILS"].get(usize::from(report.exit_code)).unwrap_or(&"ERROR");
            format!("{state:7}{}\n", text::conclusion(report).lines().next().unwrap_or_default())
        };
        let page = page.map(|page| report::printable(&format!("report: {}\n", page.display())));
        report::print(
            &["== check\n".into()].into_iter().chain(done.iter().map(line)).chain(page).collect::<String>(),
        )?;
    }
    Ok(exit_code)
}
