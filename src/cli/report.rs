//! `errflow report`.

use super::joined;
use super::results::{print_document, read_baseline};
use crate::analysis::{self, Entry};
use crate::campaign::find_shards;
use crate::failure::{Failure, OrCannot, Result};
use crate::report::{self, Presentation, Stale, html, markdown, sarif, text};
use crate::{mutate, store};
use std::path::{Path, PathBuf};

const HELP: &str = "run an analysis, or a program built with `errflow cc`, or name the folder given to --out";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    /// Every analysis, for code scanning
    Sarif,
    /// Every analysis, as one page
    Html,
    /// Every analysis, in short, for a pull request
    Markdown,
    Csv,
    /// The mutants, for Stryker's viewer and dashboard
    Stryker,
}

/// Which stored results a command is about.
#[derive(clap::Args)]
pub struct Stored {
    /// The folder of results [default: $ERRFLOW_OUT, or errflow-out]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    /// Only this analysis
    #[arg(long, value_name = "NAME", value_parser = Vec::from_iter(analysis::with_results().map(|entry| entry.name)))]
    analysis: Option<String>,
}

/// Show stored results again, or those of a program built with `errflow cc`
#[derive(clap::Args)]
#[command(
    after_help = "Text, JSON and CSV show the analysis that ran last, unless --analysis names another."
)]
pub struct Arguments {
    #[command(flatten)]
    stored: Stored,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Which list of the JSON document CSV shows, such as notes or samples
    #[arg(long, value_name = "NAME")]
    table: Option<String>,
    /// Show every finding and note in full
    #[arg(long)]
    all: bool,
    /// Findings that this file has count as known
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
}

impl Stored {
    fn wanted(&self) -> impl Iterator<Item = Entry> {
        analysis::with_results()
            .filter(|entry| self.analysis.as_ref().is_none_or(|asked| asked == entry.name))
    }

    /// A folder that holds nothing but one shard stands for that.
    pub fn folder(&self) -> Result<PathBuf> {
        let chosen =
            std::env::var_os(store::OUT_VARIABLE).filter(|folder| !folder.is_empty()).map(PathBuf::from);
        let folder = self.folder.clone().or(chosen).unwrap_or(store::DEFAULT_FOLDER.into());
        folder.read_dir().or_cannot("read results from", &folder).map_err(|failure| failure.help(HELP))?;
        store::check_format(&folder)?;
        if self.wanted().any(|entry| store::last_written(&folder, entry.name).is_some()) {
            return Ok(folder);
        }
        let find = |entry: Entry| find_shards(&store::shards_folder(&folder), entry.name).unwrap_or_default();
        match &self.wanted().flat_map(find).collect::<Vec<_>>()[..] {
            [] => Ok(folder),
            [shard] => Ok(shard.clone()),
            [shard, ..] => Err(Failure::usage(format!("{} has only shards", folder.display()))
                .help(format!("run their command with --merge, or name one, as in {}", shard.display()))),
        }
    }

    /// At least one, in the usual order. With `only_latest`, just the one that ran last.
    pub fn load(&self, folder: &Path, only_latest: bool) -> Result<Vec<Box<dyn Presentation>>> {
        let mut wanted: Vec<_> = self.wanted().collect();
        if only_latest {
            wanted.sort_by_cached_key(|entry| std::cmp::Reverse(store::last_written(folder, entry.name)));
        }
        let found = wanted.iter().filter_map(|entry| entry.latest(folder).transpose());
        let found: Vec<_> = found.take(if only_latest { 1 } else { usize::MAX }).collect::<Result<_>>()?;
        match found.is_empty() {
            true => Err(Failure::usage(format!("there are no results in {}", folder.display())).help(HELP)),
            false => Ok(found),
        }
    }
}

fn csv(results: &dyn Presentation, table: Option<&str>) -> Result<Vec<u8>> {
    let sheet = results.sheets().iter().find(|sheet| table.is_none_or(|name| name == sheet.list));
    let sheet = sheet.ok_or_else(|| {
        let names: Vec<_> = results.sheets().iter().map(|sheet| sheet.list).collect();
        Failure::usage(format!("`{}` has no table `{}`", results.analysis(), table.unwrap_or_default()))
            .help(format!("choose from {}", names.join(", ")))
    })?;
    Ok(sheet.render(&results.document()))
}

pub fn run(Arguments { stored, format, table, all, baseline }: &Arguments) -> Result<u8> {
    if table.is_some() && *format != Format::Csv {
        return Err(Failure::usage("--table is only for CSV").help("add --format csv"));
    }
    let (folder, baseline) = (stored.folder()?, read_baseline(baseline.as_deref())?);
    let exit_codes = match format {
        Format::Stryker => {
            let (document, exit_code) = mutate::stryker(&folder, &baseline)?;
            let staleness = store::staleness(&folder, mutate::NAME)?;
            staleness.iter().for_each(|reason| report::complain(&Stale::complaint(reason)));
            report::print_json(&document).map(|()| vec![staleness.map_or(exit_code, |_| Stale::EXIT_CODE)])?
        }
        Format::Html | Format::Sarif => {
            let layer = |results: Box<dyn Presentation>| {
                joined::layer(&*results, &folder, &joined::root(&folder, results.analysis()), &baseline)
            };
            let layers: Vec<_> = stored.load(&folder, false)?.into_iter().map(layer).collect();
            match format {
                Format::Html => report::print_exactly(html::render(&layers).as_bytes()),
                _ => report::print_json(&sarif::render(&layers, &baseline)),
            }?;
            layers.iter().map(|layer| layer.report.exit_code).collect()
        }
        Format::Markdown => {
            let mut exit_codes = Vec::new();
            for results in stored.load(&folder, false)? {
                let report = results.report(&baseline);
                report::print(&markdown::render(
                    results.analysis(),
                    &report,
                    results.brief(&report).as_ref(),
                ))?;
                exit_codes.push(report.exit_code);
            }
            exit_codes
        }
        Format::Text | Format::Json | Format::Csv => {
            let results = stored.load(&folder, true)?.remove(0);
            let report = results.report(&baseline);
            match format {
                Format::Json => print_document(&*results, &report, &baseline),
                Format::Csv => report::print_exactly(&csv(&*results, table.as_deref())?),
                _ => report::print(&text::render(&*results, &report, *all)),
            }?;
            vec![report.exit_code]
        }
    };
    Ok(exit_codes.into_iter().max().unwrap_or(0))
}
