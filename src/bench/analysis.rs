//! Drives `bench`: builds, times, inspects and stores.

use super::NAME;
use super::pitfalls::{self, Findings};
use super::report::presentation::Results;
use super::results::{self, Entry, Summary};
use super::settings::{Options, Settings};
use super::timing::checker::Checker;
use super::timing::variant;
use super::timing::{self, Stopwatch};
use crate::analysis::Context;
use crate::failure::Result;
use crate::report::Presentation;
use crate::store::{self, Draft};
use std::path::Path;

pub fn analyse(
    options: &Options,
    &Context { subject, harness, judge, scope, seed }: &Context,
) -> Result<Box<dyn Presentation>> {
    let settings = &Settings::read(options, &subject.config, seed)?;
    let draft = Draft::begin(&scope.folder, NAME)?;
    let checker = |dataset| Checker::new(subject, dataset, settings.reference.as_deref(), judge);
    let checkers = subject.datasets.iter().map(checker).collect::<Result<_>>()?;
    let variants = variant::build_all(harness, settings).map_err(|failure| draft.keep_log(failure))?;
    let series = Stopwatch::new(harness, &variants, checkers, &draft).measure(settings)?;
    let memory_floor = timing::memory_floor(harness)?;
    let groups: Vec<_> = series.chunks(variants.len()).collect();
    let Findings { warnings, mut notices, .. } = pitfalls::inspect(harness, &groups, settings)?;
    notices.extend(variants.iter().flat_map(|variant| variant.notice.clone()));

    let summary = Summary { seed: settings.seed, warmup: settings.warmup, memory_floor, notices };
    let results = results::measurements(&groups).into_iter().map(|result| Entry::Result(result.into()));
    let entries: Vec<_> =
        results.chain(warnings.into_iter().map(|warning| Entry::Warning(warning.into()))).collect();
    draft.commit(&summary, &entries)?;
    Ok(Results::gather(summary, entries))
}

/// The run stored in a folder of results, if there is one.
pub fn latest(folder: &Path) -> Result<Option<Box<dyn Presentation>>> {
    Ok(store::load(folder, NAME)?.map(|(header, entries)| Results::gather(header.summary, entries)))
}
