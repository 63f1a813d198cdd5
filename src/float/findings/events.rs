//! Turns what the runtime observed in one run into findings, outputs and blind spots. This file is pure.

use super::coverage::{BlindSpot, Output};
use super::finding::{Cause, Finding, Key, Kind, Pair, Place, Role, Trick, Verdict};
use super::grouping::merge;
use super::records::{Records, unpadded};
use super::tricks;
use crate::float::abi::{self, Observation, Precision};
use crate::float::site::{self, Form, Site};
use crate::report::Real;
use std::collections::{BTreeMap, BTreeSet};

/// This maps each site's id to its place.
pub type Places = BTreeMap<u64, Place>;

/// These are one run's findings and tricks, before they are merged, and what the run has covered.
#[derive(Default)]
pub struct Events {
    pub findings: Vec<Finding>,
    pub tricks: Vec<Trick>,
    pub places: Places,
    pub outputs: BTreeMap<Key, Output>,
    /// How many comparisons and conversions it has reached.
    pub decisions: u64,
    pub blind_spots: Vec<BlindSpot>,
    /// The names of the tests that have run, if the program is a suite.
    pub tests: BTreeSet<String>,
    /// Outputs that are wrong, but as small as a residual. [`super::checks`] says which are findings.
    pub slight: Vec<Candidate>,
    /// Outputs that are exactly zero, and have no error that the shadow knows of.
    pub zeros: Vec<Candidate>,
    /// Whole numbers that are off by less than their type's last place. They count only if they have an effect.
    pub slight_flips: Vec<Finding>,
    /// Whether the leading terms of a formula have cancelled in the shadow too.
    pub has_total_cancellation: bool,
    pub has_underflow: bool,
    pub has_overflow: bool,
    /// How many divisions and functions gave a NaN or an infinity.
    pub not_finite: u64,
    /// A disturbed build has none.
    pub has_shadows: bool,
    /// Every site that the run gave a verdict on, also if that was "nothing wrong".
    judged: BTreeSet<Key>,
}

/// A candidate is an output that may be a finding, with what the code shows of how it is computed.
pub struct Candidate {
    pub finding: Finding,
    pub form: Form,
}

/// Only a traced run knows the callers of decisions, so runs are compared without them.
pub fn across_builds(finding: &Finding) -> Key {
    let key = finding.key();
    Key { called_from: key.called_from.filter(|_| key.kind == Kind::Output), ..key }
}

impl Events {
    /// `name` gives a file's name in the report.
    pub fn new(records: &Records, mut name: impl FnMut(&str) -> String) -> Self {
        let places: Places =
            records.sites.iter().map(|(&id, site)| (id, Place::new(site, name(&site.file)))).collect();
        let has_shadows = records.sites.values().all(|site| !site.is_disturbed);
        let tests = records.sites.values().filter(|site| site.kind == site::Kind::Test);
        let tests = tests.map(|site| site.operation.clone()).collect();
        let mut events = Self { has_shadows, tests, ..Self::default() };
        for observation in &records.observations {
            events.has_overflow |= observation.verdict == abi::Verdict::Overflow as u32;
            events.has_underflow |= observation.verdict == abi::Verdict::Underflow as u32;
            if observation.verdict == abi::Verdict::NotFinite as u32 {
                events.not_finite = events.not_finite.saturating_add(observation.count);
            }
            records.sites.get(&observation.site).and_then(|site| events.add(observation, site, &places));
        }
        Self { places, ..events }
    }

    fn add(&mut self, seen: &Observation, site: &Site, places: &Places) -> Option<()> {
        let verdict = abi::Verdict::from_code(seen.verdict)?;
        let kind = match site.kind {
            site::Kind::Arithmetic if verdict == abi::Verdict::Blind => {
                let spot = BlindSpot {
                    reason: format!("a call to {}", site.operation),
                    ..BlindSpot::at(places.get(&seen.site)?)
                };
                self.blind_spots.push(spot);
                return None;
            }
            site::Kind::Arithmetic if verdict == abi::Verdict::Unreliable => Kind::Shadow,
            site::Kind::Arithmetic => Kind::Nan,
            site::Kind::Output => Kind::Output,
            site::Kind::Branch => Kind::Branch,
            site::Kind::Conversion => Kind::Conversion,
            site::Kind::Call | site::Kind::Test => return None,
            site::Kind::Trick => {
                return tricks::recognised(seen, places).map(|trick| self.tricks.push(trick));
            }
            site::Kind::Blind => {
                return places.get(&seen.site).map(|place| self.blind_spots.push(BlindSpot::at(place)));
            }
        };
        let (bare, form) = (identify(seen, site, kind, places)?, site.form(seen.index));
        match (verdict, kind) {
            (abi::Verdict::Checked, Kind::Output) => {
                let output = Output::of(&bare);
                self.outputs.entry(bare.key()).and_modify(|known| known.absorb(&output)).or_insert(output);
            }
            (abi::Verdict::Checked, _) => self.decisions += 1,
            (abi::Verdict::Zero, Kind::Output) if form == Form::Exact => {}
            (abi::Verdict::Zero, Kind::Output) => self.zeros.push(Candidate { finding: bare, form }),
            // Elsewhere, a tiny value that prints as zero is most likely meant to be one.
            (abi::Verdict::Hidden, _) if form != Form::Cancellation => {}
            (abi::Verdict::Zero, _) => self.has_total_cancellation = true,
            _ => {
                self.judged.insert(across_builds(&bare));
                let finding = interpret(seen, bare, places)?;
                match (verdict, kind) {
                    (abi::Verdict::Slight, Kind::Output) => self.slight.push(Candidate { finding, form }),
                    (abi::Verdict::Slight, _) => self.slight_flips.push(finding),
                    _ => self.findings.push(finding),
                }
            }
        }
        Some(())
    }

    /// Whether an output is mere noise, in which a trace may find the shadow unreliable.
    pub fn has_noise(&self) -> bool {
        self.findings.iter().any(|finding| finding.verdict == Verdict::NoiseAroundZero)
    }

    pub fn has_flips(&self) -> bool {
        self.findings.iter().any(Finding::is_flip) || !self.slight_flips.is_empty()
    }

    /// Marks what only an experiment can confirm.
    pub fn mark_unconfirmed(&mut self) {
        let has_flips = self.has_flips();
        let open = self.findings.iter_mut().filter(|finding| !finding.is_note());
        for finding in open.chain(&mut self.slight_flips) {
            finding.follows_flip = finding.kind == Kind::Output && has_flips;
            finding.unconfirmed =
                finding.is_flip() || finding.kind == Kind::Output && (has_flips || finding.doubt.is_some());
        }
    }

    /// A traced run knows better wherever it has a verdict. One that was cut short may not have
    /// reached the wrong execution, so it can explain a finding but not dismiss it.
    pub fn refine(&mut self, traced: Self, is_complete: bool) {
        let mut earlier = merge(std::mem::take(&mut self.findings));
        // It also checks every sum for tricks, and so may not have had some of the errors at all.
        let is_new = |trick: &Trick| self.tricks.iter().all(|known| known.place != trick.place);
        if is_complete && traced.tricks.iter().any(is_new) {
            earlier.clear();
        }
        if is_complete {
            self.outputs = traced.outputs;
        }
        self.tricks.extend(traced.tricks);
        let has_effect = |flip: &Finding| earlier.iter().any(|old| across_builds(old) == across_builds(flip));
        let mut later = merge(
            traced.findings.into_iter().chain(traced.slight_flips.into_iter().filter(has_effect)).collect(),
        );
        for old in earlier {
            match later.iter_mut().find(|new| across_builds(new) == across_builds(&old)) {
                _ if is_complete && traced.judged.contains(&across_builds(&old)) => {}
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

/// Makes a finding with all that tells an observation from others.
pub fn identify(seen: &Observation, site: &Site, kind: Kind, places: &Places) -> Option<Finding> {
    let (mut place, ty) = (places.get(&seen.site)?.clone(), Precision::from_code(seen.precision)?.into());
    if let Some(caller) =
        places.get(&seen.caller).filter(|_| kind == Kind::Output && site.file.starts_with(site::RUST_LIBRARY))
    {
        place = Place { operation: place.operation, ..caller.clone() };
    }
    Some(Finding {
        called_from: places.get(&seen.caller).filter(|_| site::is_header(place.file.as_ref())).cloned(),
        test: places.get(&seen.test).map(|test| test.operation.clone()),
        rank: seen.rank.checked_sub(1),
        count: seen.count.max(1),
        max_relative_error: Real(seen.relative_error),
        native: Real(seen.native[0]),
        index: (kind == Kind::Output).then_some(seen.index),
        is_argument: site.forms.is_some(),
        name: Some(String::from_utf8_lossy(unpadded(&seen.name)).into_owned())
            .filter(|name| !name.is_empty()),
        ..Finding::new(kind, place, Verdict::Wrong, ty)
    })
}

fn interpret(seen: &Observation, bare: Finding, places: &Places) -> Option<Finding> {
    let (kind, place) = (bare.kind, &bare.place);
    let verdict = match abi::Verdict::from_code(seen.verdict)? {
        abi::Verdict::Wrong | abi::Verdict::Slight => Verdict::Wrong,
        abi::Verdict::NoiseAroundZero => Verdict::NoiseAroundZero,
        abi::Verdict::Convergence => Verdict::Convergence,
        abi::Verdict::Tie => Verdict::Tie,
        abi::Verdict::Hidden => Verdict::Hidden,
        abi::Verdict::NotFromRounding => Verdict::NotFromRounding,
        abi::Verdict::Escaped => Verdict::Escaped,
        abi::Verdict::Unsure => Verdict::Unsure,
        abi::Verdict::Unreliable => Verdict::Unreliable,
        _ => return None,
    };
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
        verdict,
        precise: Real(trusted_digits(seen)),
        doubt: (kind == Kind::Output
            && verdict == Verdict::Wrong
            && seen.noise > seen.precise[0].abs() / 10.0)
            .then_some(Real(seen.noise)),
        other: has_other.then_some(Pair { native: Real(seen.native[1]), precise: Real(seen.precise[1]) }),
        gap: (has_other && kind != Kind::Nan).then_some(Real(seen.gap)),
        reaches: reaches.map(|sink| sink.place),
        causes,
        ..bare
    })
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
