//! Settles what the shadow cannot: where it is blind, has lost its accuracy, or may have missed a tiny value.

use super::accusation::{accuse, effect};
use super::change::{Source, Spot};
use super::disturbance::{Disturbance, Movement};
use super::inquiry::{Digits, Inquiry, Ruling};
use super::unseen;
use crate::failure::Result;
use crate::float::abi::ValueRecord;
use crate::float::choices::Arithmetic;
use crate::float::findings::events::Events;
use crate::float::findings::finding::{Cause, Finding, Key, Kind, Role, Type, Verdict};
use crate::float::lab::{Lab, Run};
use crate::report::{Real, count};

fn most<'m>(movements: impl Iterator<Item = &'m Movement>) -> Option<&'m Movement> {
    movements.max_by(|a, b| a.relative_error().total_cmp(&b.relative_error()))
}

impl Inquiry<'_> {
    /// Rules on a wrong output by whether disturbed runs move it. `truth` is its worst value by a steered run.
    pub(super) fn ask_disturbed(
        &mut self,
        lab: &mut Lab,
        events: &Events,
        key: &Key,
        truth: Option<ValueRecord>,
    ) -> Result<Option<Ruling>> {
        let (source, disturbed) = (Source::of(key), self.disturbed(lab, events)?);
        let ty = disturbed.trials.plain.series.get(&source).map(|series| series.first.ty);
        let is_its_spot = |disturbed: &Disturbance, spot: &Spot| match ty {
            Some(_) => spot.source == source,
            // Without shadows, the numbers in a buffer are seen only in the file that it goes to.
            None => disturbed.trials.plain.files.contains_key(&spot.source) && spot.number.is_some(),
        };
        let unstable: Vec<_> = disturbed.unstable(lab)?.iter().copied().collect();
        let is_unstable = unstable.iter().any(|spot| is_its_spot(disturbed, spot));
        let numbers = disturbed.movements.values().filter(|movement| {
            is_its_spot(disturbed, &movement.worst.spot) && movement.worst.shift().is_some()
        });
        let worst = most(numbers);
        if !is_unstable && (ty.is_some() || worst.is_some()) {
            let digits =
                ty.unwrap_or(Type::Double).correct_digits(worst.map_or(0.0, Movement::relative_error));
            self.digits.insert(key.clone(), Digits::Are(digits));
            return Ok(Some(Ruling::Dismissed));
        }
        let Some(worst) = worst.filter(|_| ty.is_some()) else { return Ok(None) };
        let effect = effect(disturbed, worst);
        // An error that the disturbed runs come nowhere near is the steered run's own.
        Ok(Some(match truth.filter(|truth| truth.error.abs() <= 100.0 * worst.error) {
            Some(truth) => self.correct(key, &truth, Some(effect)),
            None => Ruling::Moves(effect),
        }))
    }

    fn is_blind(&self, events: &Events) -> bool {
        self.method.always_disturbs
            || !events.blind_spots.is_empty()
            || events.findings.iter().any(|finding| finding.kind == Kind::Shadow)
    }

    /// Whether disturbed runs are to judge the outputs as well.
    pub fn has_doubts(&self, events: &Events) -> bool {
        self.has_ended
            && (self.is_blind(events)
                || events.findings.iter().any(|finding| finding.verdict == Verdict::Unreliable)
                || !events.zeros.is_empty()
                || events.has_total_cancellation
                || events.has_underflow)
    }

    /// Makes disturbed runs if the shadow is blind or in doubt, and adds what they find.
    pub fn settle_doubts(&mut self, lab: &mut Lab, run: &mut Run) -> Result<()> {
        if !self.has_ended {
            return Ok(());
        }
        if run.events.has_shadows {
            let unseen = unseen::blind_spots(run);
            run.events.blind_spots.extend(unseen);
        }
        let is_lost = |finding: &&Finding| {
            finding.verdict == Verdict::Wrong && finding.doubt.is_some() && finding.effect.is_none()
        };
        for key in Vec::from_iter(run.events.findings.iter().filter(is_lost).map(Finding::key)) {
            let ruling = self.ask_disturbed(lab, &run.events, &key, None)?;
            self.rulings.extend(ruling.map(|ruling| (key, ruling)));
        }
        if run.events.has_shadows && !run.events.blind_spots.is_empty() {
            self.dismiss_stale(lab, &run.events)?;
        }
        let (is_blind, mut ruined) = (self.is_blind(&run.events), Vec::new());
        if self.has_doubts(&run.events) {
            self.count_digits(lab, &mut run.events, is_blind)?;
            let method = self.method;
            let disturbed = self.disturbed(lab, &run.events)?;
            ruined = accuse(lab, disturbed, method, &mut run.events, is_blind)?;
        }
        // MPFR's own range has no end.
        run.events.has_overflow &= self.method.arithmetic == Arithmetic::Fast;
        if !ruined.is_empty() || run.events.has_overflow {
            self.widen(lab, run, &ruined)?;
        }
        if run.events.has_underflow && self.method.seeks_causes {
            self.blame_underflows(lab, &mut run.events)?;
        }
        Ok(())
    }

    /// Foreign code that writes a number's very bits over it leaves the old error in the shadow. Disturbed runs then
    /// move the output by far less than that.
    fn dismiss_stale(&mut self, lab: &mut Lab, events: &Events) -> Result<()> {
        let is_open = |finding: &&Finding| finding.kind == Kind::Output && finding.verdict == Verdict::Wrong;
        for finding in events.findings.iter().filter(is_open) {
            let (key, disturbed) = (finding.key(), self.disturbed(lab, events)?);
            let moved = most(disturbed.of_source(Source::of(&key))).map_or(0.0, Movement::relative_error);
            if disturbed.trials.plain.series.contains_key(&Source::of(&key))
                && moved < finding.max_relative_error.0.min(1.0) / 1000.0
                && let Some(Ruling::Dismissed) = self.ask_disturbed(lab, events, &key, None)?
            {
                self.rulings.insert(key, Ruling::Dismissed);
            }
        }
        Ok(())
    }

    /// An error below the range has no provenance, so a trace blames the operation that takes the zero.
    fn blame_underflows(&mut self, lab: &mut Lab, events: &mut Events) -> Result<()> {
        let disturbed = self.disturbed(lab, events)?;
        let takes_zero = |cause: &Cause| {
            cause.role == Role::Born
                && (cause.operands[0] == Real(0.0)
                    || cause.place.operation == "multiply" && cause.operands[1] == Real(0.0))
        };
        for finding in events
            .findings
            .iter_mut()
            .filter(|finding| !finding.is_note() && finding.causes.iter().all(takes_zero))
        {
            let Some(spot) =
                most(disturbed.of_source(Source::of(&finding.key()))).map(|moved| moved.worst.spot)
            else {
                continue;
            };
            if let Some(place) = disturbed.cause(lab, spot, &[])? {
                finding.causes = vec![Cause::without_operands(place, Role::Underflowed)];
            }
        }
        Ok(())
    }

    fn count_digits(&mut self, lab: &mut Lab, events: &mut Events, is_blind: bool) -> Result<()> {
        let (runs, disturbed) = (self.method.runs, self.disturbed(lab, events)?);
        let is_unreliable = |key: &Key| {
            events.findings.iter().any(|note| note.verdict == Verdict::Unreliable && note.key() == *key)
        };
        let mut limits = Vec::new();
        for (&source, series) in &disturbed.trials.plain.series {
            let error = |movement: &Movement| {
                movement
                    .worst
                    .shift()
                    .map(|shift| shift.relative(movement.error).min(movement.error / shift.last_place))
            };
            let digits = series
                .first
                .ty
                .correct_digits(disturbed.of_source(source).filter_map(error).fold(0.0, f64::max));
            limits.extend(
                Some(series.first.key())
                    .filter(|key| is_blind || is_unreliable(key))
                    .map(|key| (key, digits)),
            );
        }
        let spares_underflow = events.has_underflow && !disturbed.with_underflow;
        let (numbers, void) =
            (if is_blind { unseen::numbers(lab, disturbed) } else { Vec::new() }, disturbed.void);
        self.numbers = numbers;
        limits.into_iter().for_each(|(key, digits)| self.limit_digits(key, digits));
        if spares_underflow {
            self.notices.push(
                "the program does not end if what underflows is disturbed, so underflow was not judged"
                    .into(),
            );
        }
        if void > 0 {
            self.notices.push(format!(
                "{void} of {} crashed or did not end, and are left out",
                count(runs.into(), "disturbed run")
            ));
        }
        Ok(())
    }
}
