//! Looks for results that absorption, underflow or overflow has ruined, with a shadow that has room for them.
//!
//! A zero that moves in disturbed runs may be a term that was lost, or two roundings that happen to cancel.
//! An overflow moves nothing at all. A shadow with many more bits and no end to its range tells.

use super::inquiry::{Digits, Inquiry};
use crate::failure::Result;
use crate::float::choices::Arithmetic;
use crate::float::findings::events::Events;
use crate::float::findings::finding::{Finding, Kind, Verdict};
use crate::float::lab::{Lab, Request, Run, Variant};
use crate::run::Limits;
use std::collections::BTreeMap;
use std::time::Duration;

/// With so many bits, a term survives in a sum with any other `double` that is not near the end of the range.
const WIDE: Arithmetic = Arithmetic::Mpfr(1200);
/// A run with them may take this many times as long as the first, and the grace.
const PATIENCE: u32 = 30;
const GRACE: Duration = Duration::from_secs(15);

/// Gives the note of a movement that confirms a finding of the wide run. A decision shows in text or in a whole number.
fn witness<'r>(found: &Finding, ruined: &'r [Finding]) -> Option<&'r Finding> {
    ruined.iter().find(|note| {
        if found.kind == Kind::Output { note.key() == found.key() } else { note.index.is_none() }
    })
}

/// Gives those of a wide run's findings that are new, and that a moved spot or an overflow accounts for.
fn news(mut wide: Events, first: &Events, ruined: &[Finding]) -> Vec<Finding> {
    wide.mark_unconfirmed();
    let is_known = |found: &Finding| {
        let is_same = |known: &Finding| {
            if found.kind == Kind::Output {
                known.key() == found.key()
            } else {
                known.place.bare() == found.place.bare()
            }
        };
        first.findings.iter().any(|known| known.verdict != Verdict::Unreliable && is_same(known))
    };
    let is_explained = |found: &Finding| {
        witness(found, ruined).is_some()
            || first.has_overflow && found.kind == Kind::Output && !found.unconfirmed
    };
    wide.findings
        .into_iter()
        .filter(|found| !found.is_note() && !is_known(found) && is_explained(found))
        .collect()
}

impl Inquiry<'_> {
    /// If the wide run takes too long, what is `ruined` stays a note.
    pub(super) fn widen(&mut self, lab: &mut Lab, run: &mut Run, ruined: &[Finding]) -> Result<()> {
        let (events, job) = (&mut run.events, self.job);
        let limits = Limits { time: run.outcome.elapsed * PATIENCE + GRACE, ..lab.harness.subject.limits };
        let mut digits = BTreeMap::new();
        let mut run_wide = |variant, events: &Events| -> Result<_> {
            let wide =
                lab.run(variant, "running with more precision", &[Request::new(job, limits)])?.remove(0);
            wide.outcome.discard();
            let of_ruined = |key| Some((wide.events.outputs.get(&key)?.digits, key));
            digits.extend(
                ruined
                    .iter()
                    .map(Finding::key)
                    .filter_map(of_ruined)
                    .map(|(count, key)| (key, Digits::Are(count))),
            );
            let has_ended = wide.outcome.ending == run.outcome.ending;
            if let Some(sampler) = lab.sampler.as_ref().filter(|_| has_ended) {
                sampler.widen(&mut run.samples, &wide.samples, WIDE.bits())?;
            }
            Ok((has_ended, news(wide.events, events, ruined)))
        };
        let first = run_wide(Variant::Untraced(WIDE), events);
        let is_doubted = |known: &Finding| {
            known.verdict == Verdict::Unreliable && ruined.iter().any(|moved| moved.key() == known.key())
        };
        events.findings.retain(|known| !is_doubted(known));
        let has_ended = matches!(first, Ok((true, _)));
        if !has_ended {
            events.findings.extend(ruined.iter().cloned());
            let notice = "a number has overflowed, and the run that would follow it took too long; try `--engine mpfr`";
            self.notices.extend(events.has_overflow.then(|| notice.into()));
        }
        let mut found = first?.1;
        if has_ended
            && self.method.seeks_causes
            && !found.is_empty()
            && let (true, traced) = run_wide(Variant::Traced(WIDE), events)?
        {
            found = traced;
        }
        self.digits.extend(digits.into_iter().filter(|_| has_ended));
        for found in found {
            let moved = witness(&found, ruined);
            self.limit_digits(found.key(), found.ty.correct_digits(found.max_relative_error.0));
            self.rulings.remove(&found.key());
            let effect = moved.filter(|_| found.is_flip()).and_then(|moved| moved.effect.clone());
            events.findings.push(Finding { effect, unconfirmed: false, ..found });
        }
        Ok(())
    }
}
