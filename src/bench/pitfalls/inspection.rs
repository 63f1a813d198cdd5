//! What the checks that need a diagnostic build start from, and what they hand back.

use super::warning::{Place, Warning};
use crate::bench::timing::{Series, variant::Variant};
use crate::failure::{Result, or_notice};
use crate::run::Limits;
use crate::subject::{Dataset, Harness};
use crate::toolchain::{BuildSpec, Compiler, targets::Target};
use std::time::Duration;

/// The pitfalls that some checks found, and what they could not look for.
#[derive(Default)]
pub struct Findings {
    pub warnings: Vec<Warning>,
    /// What limits the results.
    pub notices: Vec<String>,
    /// The lines that read or write most often.
    pub transfers: Vec<Place>,
}

impl Findings {
    /// Gives a check's result, or notes that `what` could not be looked for.
    pub fn attempt<T>(&mut self, what: &str, result: Result<T>) -> Result<Option<T>> {
        or_notice(result, &mut self.notices, &format!("not checked for {what}"))
    }
}

/// What a diagnostic build knows of the timed ones.
pub struct Baseline<'a> {
    pub harness: &'a Harness<'a>,
    /// The first variant's series, one for each data set.
    pub series: Vec<&'a Series<'a>>,
    /// Those of all the subject's variants that were timed.
    pub all: Vec<&'a Series<'a>>,
}

impl Baseline<'_> {
    /// An unoptimised build of the first variant, with `flags` added.
    pub fn order(&self, target: &Target, compiler: &Compiler, flags: &[&str]) -> Result<BuildSpec> {
        let toolset = self.harness.toolset(target, compiler)?;
        let added = ["-O0", "-fno-lto", "-w"].iter().chain(flags).map(|flag| flag.to_string());
        Ok(BuildSpec::new(toolset, self.series[0].variant.flags.iter().cloned().chain(added).collect()))
    }

    /// Each data set, with the time that a run on it takes.
    pub fn datasets(&self) -> impl Iterator<Item = (&Dataset, Duration)> {
        let time = |series: &Series| series.runs.iter().map(|run| run.elapsed.max(run.cpu())).min();
        self.series.iter().map(move |series| (series.dataset, time(series).unwrap_or_default()))
    }

    /// Those that were timed on every data set that the first was.
    pub fn variants(&self) -> impl Iterator<Item = &Variant<'_>> {
        let on_first = self.all.iter().filter(|series| std::ptr::eq(series.dataset, self.series[0].dataset));
        on_first
            .map(|series| series.variant)
            .filter(|variant| self.series_of(variant).count() == self.series.len())
    }

    pub fn series_of(&self, variant: &Variant) -> impl Iterator<Item = &Series<'_>> {
        let name = variant.name();
        self.all.iter().copied().filter(move |series| series.variant.name() == name)
    }

    /// The subject's limits, with at most about `time`.
    pub fn limits(&self, time: Duration) -> Limits {
        let usual = self.harness.subject.limits;
        Limits { time: Duration::from_secs(time.as_secs()).min(usual.time), ..usual }
    }

    pub fn has_threads(&self) -> bool {
        self.series[0].variant.programs[0].has_threads()
    }

    pub fn has_cxx(&self) -> bool {
        self.series[0].variant.programs[0].units().iter().any(|unit| unit.is_cxx)
    }
}

/// A function's name, from its demangled one.
pub fn without_parameters(function: &str) -> String {
    let function = function.replace("(anonymous namespace)::", "");
    let name = function.split('(').next().unwrap_or_default();
    match name.split_once("::$_").or(name.split_once("::{lambda")) {
        Some((outer, _)) => format!("{outer}::lambda"),
        None if name.ends_with("::operator") => format!("{name}()"),
        None => name.into(),
    }
}
