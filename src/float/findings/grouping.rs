//! Turns what the runtime observed into findings, one for each site. This file is pure.

use super::finding::{Cause, Finding, Kind, Pair, Place, Role, Trick, Type, Verdict};
use super::records::{Records, unpadded};
use super::tricks;
use crate::float::abi::{self, Observation};
use crate::float::site;
use crate::report::Real;
use std::collections::{BTreeMap, BTreeSet};

/// A key identifies a finding. It leaves out the function, so that the instances of a template are one.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    place: Place,
    kind: Kind,
}

fn key(place: &Place, kind: Kind) -> Key {
    Key { place: Place { function: String::new(), source: None, ..place.clone() }, kind }
}

/// These are one run's findings and tricks, before they are merged by site.
#[derive(Default)]
pub struct Events {
    pub findings: Vec<Finding>,
    pub tricks: Vec<Trick>,
    pub places: BTreeMap<u64, Place>,
    /// Every site that the run gave a verdict on, also if that was "nothing wrong".
    judged: BTreeSet<Key>,
}

impl Events {
    /// `name` gives a file's name in the report.
    pub fn new(records: &Records, mut name: impl FnMut(&str) -> String) -> Self {
        let places: BTreeMap<u64, Place> =
            records.sites.iter().map(|(&id, site)| (id, Place::new(site, name(&site.file)))).collect();
        let mut events = Self::default();
        for observation in &records.observations {
            let Some(site) = records.sites.get(&observation.site) else { continue };
            let kind = match site.kind {
                site::Kind::Arithmetic if observation.verdict == abi::Verdict::Unreliable as u32 => {
                    Kind::Shadow
                }
                site::Kind::Arithmetic => Kind::Nan,
                site::Kind::Output => Kind::Output,
                site::Kind::Branch => Kind::Branch,
                site::Kind::Conversion => Kind::Conversion,
                site::Kind::Call => continue,
                site::Kind::Trick => {
                    events.tricks.extend(tricks::recognised(observation, &places));
                    continue;
                }
            };
            events.judged.insert(key(&places[&observation.site], kind));
            events.findings.extend(interpret(observation, kind, &places));
        }
        Self { places, ..events }
    }

    /// Whether a traced run would say more.
    pub fn wants_trace(&self, is_suppressed: impl Fn(&Finding) -> bool) -> bool {
        self.findings.iter().any(|finding| finding.verdict <= Verdict::Unsure && !is_suppressed(finding))
    }

    /// A traced run knows better wherever it has a verdict. One that was cut short may not have
    /// reached the wrong execution, so it can explain a finding but not dismiss it.
    pub fn refine(&mut self, traced: Self, is_complete: bool) {
        let key_of = |finding: &Finding| key(&finding.place, finding.kind);
        let mut earlier = merge(std::mem::take(&mut self.findings));
        // It also checks every sum for tricks, and so may not have had some of the errors at all.
        let is_new = |trick: &Trick| self.tricks.iter().all(|known| known.place != trick.place);
        if is_complete && traced.tricks.iter().any(is_new) {
            earlier.clear();
        }
        self.tricks.extend(traced.tricks);
        let mut later = merge(traced.findings);
        for old in earlier {
            match later.iter_mut().find(|new| key_of(new) == key_of(&old)) {
                _ if is_complete && traced.judged.contains(&key_of(&old)) => {}
                Some(new) if new.verdict <= old.verdict => new.count = new.count.max(old.count),
                _ => self.findings.push(old),
            }
        }
        self.findings.extend(later);
    }
}

/// Leaves out the digits that the shadow's own rounding has made up.
fn trusted_digits(seen: &Observation) -> f64 {
    let precise = seen.precise[0];
    match (precise / seen.noise).abs().log10() {
        digits if digits < 0.0 && precise.abs() < seen.native[0].abs() * 1e-12 => 0.0,
        digits if digits < 0.0 => precise,
        digits if digits < 16.0 => format!("{precise:.*e}", digits as usize + 3).parse().unwrap_or(precise),
        _ => precise,
    }
}

fn interpret(seen: &Observation, kind: Kind, places: &BTreeMap<u64, Place>) -> Option<Finding> {
    let verdict = match abi::Verdict::from_code(seen.verdict)? {
        abi::Verdict::Wrong => Verdict::Wrong,
        abi::Verdict::NoiseAroundZero => Verdict::NoiseAroundZero,
        abi::Verdict::Convergence => Verdict::Convergence,
        abi::Verdict::Tie => Verdict::Tie,
        abi::Verdict::NotFromRounding => Verdict::NotFromRounding,
        abi::Verdict::Escaped => Verdict::Escaped,
        abi::Verdict::Unsure => Verdict::Unsure,
        abi::Verdict::Unreliable => Verdict::Unreliable,
        _ => return None,
    };
    let place = places.get(&seen.site)?.clone();
    let cause = |record: &abi::CauseRecord| {
        let role = *[Role::Born, Role::Amplified, Role::Accumulated].get(record.role as usize)?;
        let place = places.get(&record.site)?.clone();
        Some(Cause { place, role, bits: record.bits, operands: record.operands.map(Real) })
    };
    let mut causes: Vec<_> = seen.causes.iter().filter_map(cause).collect();
    let reaches = if verdict == Verdict::Escaped { causes.pop() } else { None };
    if kind == Kind::Nan {
        let operands = reaches.as_ref().map_or([Real(seen.native[1]), Real(0.0)], |sink| sink.operands);
        causes.insert(0, Cause { place: place.clone(), role: Role::Born, bits: 0, operands });
    }
    let has_other = matches!(kind, Kind::Branch | Kind::Conversion) && seen.native[0].is_finite()
        || kind == Kind::Nan && matches!(verdict, Verdict::Wrong | Verdict::Unsure);
    Some(Finding {
        called_from: places.get(&seen.caller).filter(|_| site::is_header(place.file.as_ref())).cloned(),
        kind,
        place,
        verdict,
        count: seen.count.max(1),
        max_relative_error: Real(seen.relative_error),
        ty: *[Type::Float, Type::Double, Type::LongDouble].get(seen.precision as usize)?,
        native: Real(seen.native[0]),
        precise: Real(trusted_digits(seen)),
        doubt: (kind == Kind::Output
            && verdict == Verdict::Wrong
            && seen.noise > seen.precise[0].abs() / 10.0)
            .then_some(Real(seen.noise)),
        other: has_other.then_some(Pair { native: Real(seen.native[1]), precise: Real(seen.precise[1]) }),
        gap: (has_other && kind != Kind::Nan).then_some(Real(seen.gap)),
        index: (kind == Kind::Output).then_some(seen.index),
        name: Some(String::from_utf8_lossy(unpadded(&seen.name)).into_owned())
            .filter(|name| !name.is_empty()),
        reaches: reaches.map(|sink| sink.place),
        dataset: None,
        causes,
        suppressed: None,
    })
}

/// One finding for each site, with its gravest verdict and that verdict's worst values. The worst come first.
pub fn merge(mut findings: Vec<Finding>) -> Vec<Finding> {
    let rank = |a: &Finding, b: &Finding| {
        a.verdict.cmp(&b.verdict).then(b.max_relative_error.0.total_cmp(&a.max_relative_error.0))
    };
    findings.sort_by(rank);
    let mut by_site: BTreeMap<Key, Finding> = BTreeMap::new();
    for finding in findings {
        match by_site.get_mut(&key(&finding.place, finding.kind)) {
            Some(worst) if worst.verdict == finding.verdict => {
                worst.count = worst.count.saturating_add(finding.count)
            }
            Some(worst) => worst.reaches = worst.reaches.take().or(finding.reaches),
            None => _ = by_site.insert(key(&finding.place, finding.kind), finding),
        }
    }
    let mut merged: Vec<_> = by_site.into_values().rev().collect();
    // A library may format a number twice: first only to learn its width.
    merged.dedup_by(|a, b| {
        let event = |finding: &Finding| {
            (finding.kind, finding.place.file.clone(), finding.native.0, finding.precise.0, finding.count)
        };
        a.kind == Kind::Output
            && a.called_from.is_some()
            && a.called_from == b.called_from
            && event(a) == event(b)
    });
    merged.reverse();
    // Beyond "no correct digits" a larger error says nothing more, so those stay in source order.
    let gravity = |finding: &Finding| -finding.max_relative_error.0.min(0.1);
    merged.sort_by(|a, b| {
        (a.is_note(), a.kind).cmp(&(b.is_note(), b.kind)).then(gravity(a).total_cmp(&gravity(b)))
    });
    merged
}

#[cfg(test)]
mod tests {
    use super::*;
    use abi::Verdict::{Dismissed, Tie, Wrong};

    /// Makes a run with one event for each line, verdict and relative error, each in another function.
    fn events(seen: &[(u32, abi::Verdict, f64)]) -> Events {
        let mut records = Records::default();
        for (&(line, verdict, relative_error), id) in seen.iter().zip(1..) {
            let function = format!("f<{id}>");
            records
                .sites
                .insert(id, site::Site { line, function, kind: site::Kind::Branch, ..Default::default() });
            let verdict = verdict as u32;
            records.observations.push(Observation {
                site: id,
                count: 1,
                verdict,
                relative_error,
                ..Default::default()
            });
        }
        Events::new(&records, str::to_owned)
    }

    #[test]
    fn a_site_keeps_its_gravest_verdict_with_the_worst_values() {
        let merged = merge(events(&[(3, Wrong, 0.01), (3, Tie, 9.0), (3, Wrong, 0.02)]).findings);
        let [finding] = &merged[..] else { panic!("{merged:?}") };
        assert_eq!((finding.verdict, finding.count, finding.max_relative_error.0), (Verdict::Wrong, 2, 0.02));
    }

    #[test]
    fn findings_without_correct_digits_come_first_in_source_order_and_notes_last() {
        let merged =
            merge(events(&[(1, Tie, 9.0), (2, Wrong, 1e-3), (4, Wrong, 5.0), (3, Wrong, 1.0)]).findings);
        assert_eq!(merged.iter().map(|finding| finding.place.line).collect::<Vec<_>>(), [3, 4, 2, 1]);
    }

    #[test]
    fn only_a_complete_traced_run_dismisses_a_finding() {
        for (is_complete, left) in [(true, 0), (false, 1)] {
            let mut fast = events(&[(3, Wrong, 1.0)]);
            fast.refine(events(&[(3, Dismissed, 0.0)]), is_complete);
            assert_eq!(fast.findings.len(), left);
        }
    }

    #[test]
    fn digits_below_the_noise_are_left_out() {
        let seen = Observation { precise: [1.23456789, 0.0], noise: 0.1, ..Default::default() };
        assert_eq!(trusted_digits(&seen), 1.2346);
    }
}
