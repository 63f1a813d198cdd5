//! What every analysis takes, and what becomes of its results.

use super::joined;
use crate::failure::Result;
use crate::report::{self, Baseline, Presentation, Report, Stopped, text};
use crate::store::{self, Draft};
use crate::subject::Subject;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(next_help_heading = "Results")]
pub struct Common {
    /// Print one JSON document instead of text
    #[arg(long)]
    pub json: bool,
    /// Show every finding and note in full
    #[arg(long)]
    pub all: bool,
    /// Where to keep the results
    #[arg(long, value_name = "DIR", default_value = store::DEFAULT_FOLDER)]
    pub out: PathBuf,
    /// Seed for errflow's own random choices
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// Findings that this file has do not fail the run; `errflow baseline` writes it
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
}

pub struct Analysed {
    pub results: Box<dyn Presentation>,
    /// Where they are stored, if anywhere.
    pub folder: Option<PathBuf>,
    /// The subject's folder.
    pub root: PathBuf,
    /// A task of a job array has only to store them.
    pub is_task: bool,
}

impl Analysed {
    pub fn unstored(results: Box<dyn Presentation>) -> Self {
        Self { results, folder: None, root: PathBuf::new(), is_task: false }
    }
}

pub fn read_baseline(file: Option<&Path>) -> Result<Baseline> {
    file.map_or(Ok(Baseline::default()), Baseline::read)
}

pub fn print_document(results: &dyn Presentation, report: &Report, baseline: &Baseline) -> Result<()> {
    report::print_json(&report::document(results, report, baseline))?;
    report.failures.iter().for_each(|failure| report::complain(failure));
    Ok(())
}

impl Common {
    /// For an analysis that is no campaign.
    pub fn store(
        &self,
        analysis: &str,
        subject: &Subject,
        work: impl FnOnce(Draft) -> Result<Box<dyn Presentation>>,
    ) -> Result<Analysed> {
        let results = work(Draft::begin(&self.out, analysis)?)?;
        Ok(Analysed { results, folder: Some(self.out.clone()), root: subject.root.clone(), is_task: false })
    }

    /// With `--json`, a failure is a JSON document too.
    pub fn or_excuse<T>(&self, analysis: &'static str, result: Result<T>) -> Result<T> {
        if let (true, Err(failure)) = (self.json, &result) {
            report::print_json(&Stopped { analysis, failure: failure.clone() }.document())?;
        }
        result
    }

    /// Carries out an analysis, shows its report and writes the page.
    pub fn conclude(&self, analysis: &'static str, work: impl FnOnce() -> Result<Analysed>) -> Result<u8> {
        let baseline = self.or_excuse(analysis, read_baseline(self.baseline.as_deref()))?;
        let Analysed { results, folder, root, is_task } = self.or_excuse(analysis, work())?;
        if is_task {
            return Ok(0);
        }
        let page = folder.and_then(|folder| joined::publish(&folder, &root, &[&*results], &baseline));
        let report = results.report(&baseline);
        match self.json {
            true => print_document(&*results, &report, &baseline)?,
            false => report::print(&text::render(&report, self.all))?,
        }
        joined::point_to(page.as_deref());
        Ok(report.exit_code)
    }
}
