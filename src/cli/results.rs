//! What every analysis takes, and what becomes of its results.

use super::joined;
use crate::analysis::{self, Analysed, Analysis, Invocation};
use crate::failure::Result;
use crate::report::{self, Baseline, Presentation, Report, Stopped, text};
use crate::subject::{HarnessSettings, Request};
use crate::{campaign::Division, judge, store};
use clap::Args;
use std::path::{Path, PathBuf};

/// The flags that say where an analysis's results go, and how they are shown.
#[derive(Args)]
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

pub fn read_baseline(file: Option<&Path>) -> Result<Baseline> {
    file.map_or(Ok(Baseline::default()), Baseline::read)
}

pub fn print_document(results: &dyn Presentation, report: &Report, baseline: &Baseline) -> Result<()> {
    report::print_json(&report::document(results, report, baseline))?;
    report.failures.iter().for_each(|failure| report::complain(failure));
    Ok(())
}

impl Common {
    /// With `--json`, a failure is a JSON document too.
    pub fn or_excuse<T>(&self, analysis: &'static str, result: Result<T>) -> Result<T> {
        if let (true, Err(failure)) = (self.json, &result) {
            report::print_json(&Stopped { analysis, failure: failure.clone() }.document())?;
        }
        result
    }

    /// Returns the exit status.
    pub fn show(&self, results: &dyn Presentation, baseline: &Baseline) -> Result<u8> {
        let report = results.report(baseline);
        match self.json {
            true => print_document(results, &report, baseline)?,
            false => report::print(&text::render(results, &report, self.all))?,
        }
        Ok(report.exit_code)
    }
}

/// The flags of an analysis's command: its options among those that all share.
#[derive(Args)]
pub struct Analysing<A: Args, Comparing: Args = judge::Options, Dividing: Args = Division> {
    #[command(flatten)]
    pub subject: Request,
    #[command(flatten)]
    pub options: A,
    #[command(flatten)]
    comparing: Comparing,
    #[command(flatten)]
    dividing: Dividing,
    #[command(flatten)]
    harness: HarnessSettings,
    #[command(flatten)]
    pub common: Common,
}

/// A group of flags that a command does not have. Their defaults then hold.
#[derive(Args)]
pub struct Absent {}

/// What a command has in the place of the flags `T`: those flags, or [`Absent`].
pub trait Group<T>: Args {
    fn given(&self) -> Option<&T> {
        None
    }
}

impl<T: Default> Group<T> for Absent {}

impl<T: Args> Group<T> for T {
    fn given(&self) -> Option<&T> {
        Some(self)
    }
}

impl<Own: Args, Comparing: Group<judge::Options>, Dividing: Group<Division>>
    Analysing<Own, Comparing, Dividing>
{
    /// Carries out the analysis, shows its report and writes the page.
    pub fn run(&self) -> Result<u8>
    where
        Own: Analysis,
    {
        self.run_with(&self.options, |results, baseline| self.common.show(results, baseline))
    }

    /// The same for an analysis that the command's own flags describe. `show` returns the exit status.
    pub fn run_with<A: Analysis>(
        &self,
        options: &A,
        show: impl FnOnce(&dyn Presentation, &Baseline) -> Result<u8>,
    ) -> Result<u8> {
        let Self { subject, harness, common, .. } = self;
        let (no_comparing, no_division) = Default::default();
        let comparing = self.comparing.given().unwrap_or(&no_comparing);
        let division = self.dividing.given().unwrap_or(&no_division);
        let invocation =
            Invocation { subject, harness, comparing, division, out: &common.out, seed: common.seed };
        crate::logging::start(harness.verbose);
        let baseline = common.or_excuse(A::NAME, read_baseline(common.baseline.as_deref()))?;
        let (root, analysed) = (&subject.folder, analysis::carry_out(options, &invocation));
        if analysed.is_err() && store::staleness(&common.out, A::NAME).is_ok_and(|reason| reason.is_some()) {
            joined::publish(&common.out, root, &[], &baseline);
        }
        let Analysed { results, folder } = common.or_excuse(A::NAME, analysed)?;
        if division.is_task() {
            return Ok(0);
        }
        let page = folder.and_then(|folder| joined::publish(&folder, root, &[&*results], &baseline));
        show(&*results, &baseline).inspect(|_| joined::point_to(page.as_deref()))
    }
}
