//! Drives `bench`: builds, times, inspects and stores.

use super::NAME;
use super::against::Origin;
use super::pitfalls::{self, Findings};
use super::report::presentation::Results;
use super::results::{self, Against, Entry, Summary};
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
    let against = settings.against.as_deref();
    let checker = |dataset| Checker::new(subject, dataset, settings.reference.as_deref(), against, judge);
    let checkers = subject.datasets.iter().map(checker).collect::<Result<_>>()?;
    let origin = against.map(|name| Origin::find(harness, name)).transpose()?;
    let own = variant::build_all(harness, settings, None).map_err(|failure| draft.keep_log(failure))?;
    let mut notices = Vec::new();
    let version = origin.as_ref().map(|origin| origin.subject(&own[0], &mut notices)).transpose()?;
    let other_harness = version.as_ref().map(|version| harness.open_for(version)).transpose()?;
    let variants = match origin.as_ref().zip(other_harness.as_ref()) {
        Some((origin, other_harness)) => {
            let others = variant::build_all(other_harness, settings, against)
                .map_err(|failure| draft.keep_log(origin.explain(failure)))?;
            origin.check_build(&others[0])?;
            others.into_iter().zip(own).flat_map(<[_; 2]>::from).collect()
        }
        None => own,
    };
    let series = Stopwatch::new(harness, &variants, checkers, &draft).measure(settings)?;
    let memory_floor = timing::memory_floor(harness)?;
    let groups: Vec<_> = series.chunks(variants.len()).collect();
    let Findings { warnings, notices: unchecked, .. } = pitfalls::inspect(harness, &groups, settings)?;
    notices.extend(unchecked);
    notices.extend(variants.iter().flat_map(|variant| variant.notice.clone()));

    let fail_slower = settings.fail_slower;
    let against = origin.map(|Origin { name, commit, .. }| Against { name, commit, fail_slower });
    let summary = Summary { seed: settings.seed, warmup: settings.warmup, memory_floor, notices, against };
    let results =
        results::measurements(&groups, fail_slower).into_iter().map(|result| Entry::Result(result.into()));
    let entries: Vec<_> =
        results.chain(warnings.into_iter().map(|warning| Entry::Warning(warning.into()))).collect();
    draft.commit(&summary, &entries)?;
    Ok(Results::gather(summary, entries))
}

/// The run stored in a folder of results, if there is one.
pub fn latest(folder: &Path) -> Result<Option<Box<dyn Presentation>>> {
    Ok(store::load(folder, NAME)?.map(|(header, entries)| Results::gather(header.summary, entries)))
}
