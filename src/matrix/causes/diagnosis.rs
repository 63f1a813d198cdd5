//! Finds why two cells differ: by the smallest set of remedies under which they agree.

use super::controls;
use super::pair::Role::{self, Cell, Reference};
use super::pair::{Finding, Lead, Pair, with, without};
use crate::failure::Result;
use crate::matrix::catalogue::{Kind, Remedies, Remedy, Stage};
use crate::matrix::cell::Cause;
use crate::matrix::experiments::lab::Experiment;
use crate::run::Ending;
use std::time::Duration;

/// A program is repeated at least once, and then until either of these limits is reached.
const REPEAT_TIME: Duration = Duration::from_millis(300);
const MOST_REPEATS: u32 = 6;

/// Why the two cells of a pair differ.
pub struct Diagnosis {
    pub findings: Vec<Finding>,
    /// The remedies that made the cells agree, which are worth trying first on other cells.
    pub cure: Option<Remedies>,
}

impl Pair<'_> {
    fn repeats(&self, side: Role, remedies: &Remedies) -> Result<bool> {
        let experiment = self.experiment(side, remedies)?;
        let first = self.lab.trial(&experiment)?;
        if first.has_timed_out() {
            return Ok(true);
        }
        let has_threads = self.lab.base(&self.positions[side].setup)?.program.has_threads();
        let rounds = (1..=if has_threads { MOST_REPEATS } else { 1 })
            .take_while(|round| first.elapsed * (round - 1) <= REPEAT_TIME);
        for round in rounds {
            if !self.lab.trial(&Experiment { round, ..experiment.clone() })?.is_like(&first, self.judge)? {
                return Ok(false);
            }
        }
        Ok(first.was_built())
    }

    /// Zeroing also moves things on the stack, so it takes a pattern to show that their content matters.
    fn reads_stale_memory(&self, others: &Remedies) -> Result<Option<Role>> {
        let others = without(others, Remedy::ZeroFill);
        for side in [Reference, Cell] {
            let filled = self.trial(side, &with(&others, Remedy::PatternFill))?;
            if filled.was_built()
                && !filled.is_like(&*self.trial(side, &with(&others, Remedy::ZeroFill))?, self.judge)?
            {
                return Ok(Some(side));
            }
        }
        Ok(None)
    }

    /// `hints` are sets of remedies that explained other cells.
    pub fn explain(&self, hints: &[Remedies]) -> Result<Diagnosis> {
        let (mut findings, held) = self.steady()?;
        let Some(held) = held else { return Ok(Diagnosis { findings, cure: None }) };
        if self.agree(&held)? {
            return Ok(Diagnosis { findings, cure: None });
        }
        let mut candidates: Remedies =
            self.needed(Stage::Build.remedies()).difference(&held).copied().collect();
        let mut cure = self.find_cure(&held, &candidates, hints)?;
        if let Ok(set) = &cure
            && set.contains(&Remedy::ZeroFill)
            && self.reads_stale_memory(&(set | &held))?.is_none()
        {
            candidates.remove(&Remedy::ZeroFill);
            cure = self.find_cure(&held, &candidates, &[])?;
        }
        match &cure {
            Ok(set) => {
                for &remedy in set {
                    findings.push(self.cured(remedy, &(set | &held))?);
                }
            }
            Err(partial) => findings.extend(self.uncured(partial, &held)?),
        }
        Ok(Diagnosis { findings, cure: cure.ok() })
    }

    /// What varies from run to run, and the remedies under which neither side does, if there are any.
    fn steady(&self) -> Result<(Vec<Finding>, Option<Remedies>)> {
        let none = Remedies::new();
        let mut varying = Vec::new();
        for side in [Reference, Cell] {
            if !self.repeats(side, &none)? {
                varying.push(side);
            }
        }
        let Some(&side) = varying.first() else { return Ok((Vec::new(), Some(none))) };
        let observed = format!("two runs of {} differ", self.positions[side]);
        for set in [&[Remedy::ZeroFill][..], &[Remedy::Pinned], &[Remedy::ZeroFill, Remedy::Pinned]] {
            let set: Remedies = set.iter().copied().collect();
            let is_shown =
                || Ok(!set.contains(&Remedy::ZeroFill) || self.reads_stale_memory(&set)?.is_some());
            if self.trial(side, &set)?.is_good() && self.repeats(side, &set)? && (is_shown() as Result<bool>)?
            {
                let experiment = self.experiment(side, &set)?;
                let finding = |&remedy: &Remedy| {
                    let evidence = format!("{observed}, but agree with {}", remedy.entry().action);
                    let lead = Some(Lead { remedy, experiment: experiment.clone() });
                    Finding { cause: Cause::confirmed(remedy.kind(), evidence), lead }
                };
                let findings = set.iter().map(finding).collect();
                return Ok((findings, self.repeats(side.other(), &set)?.then_some(set)));
            }
        }
        let evidence = format!("{observed}, even with clocks pinned: look at threads, addresses and devices");
        Ok((vec![Cause::confirmed(Kind::Nondeterminism, evidence).into()], None))
    }

    /// The smallest set that makes the sides agree or, as the error, those that change either side.
    fn find_cure(
        &self,
        held: &Remedies,
        candidates: &Remedies,
        hints: &[Remedies],
    ) -> Result<std::result::Result<Remedies, Remedies>> {
        let of_source = self.needed(Stage::Source.remedies());
        for hint in hints.iter().filter(|hint| hint.is_subset(&(candidates | &of_source))) {
            if self.agree(&(hint | held))? {
                return self.shrink(held, hint).map(Ok);
            }
        }
        let mut all = candidates | held;
        if !self.trial(Cell, &all)?.was_built() || !self.trial(Reference, &all)?.was_built() {
            // An older compiler knows only some of the flags.
            for &remedy in candidates {
                if !self.trial(Cell, &with(held, remedy))?.was_built()
                    || !self.trial(Reference, &with(held, remedy))?.was_built()
                {
                    all.remove(&remedy);
                }
            }
        }
        if self.agree(&all)? {
            return self.shrink(held, &(&all - held)).map(Ok);
        }
        let effective = self.effective(held, &all)?;
        let singles = of_source.iter().map(|&remedy| Remedies::from([remedy]));
        let widths = &of_source & &Remedies::from([Remedy::NarrowLong, Remedy::NarrowPointers]);
        for rewrites in singles.chain([widths, without(&of_source, Remedy::SwapBytes), of_source.clone()]) {
            if self.agree(&(&(&effective | &rewrites) | held))? {
                return self.shrink(held, &(&effective | &rewrites)).map(Ok);
            }
        }
        Ok(Err(effective))
    }

    /// The remedies in `all` that either side's output depends on.
    fn effective(&self, held: &Remedies, all: &Remedies) -> Result<Remedies> {
        // Remedies that only make a run too slow are no causes.
        for side in [Reference, Cell] {
            if self.trial(side, all)?.has_timed_out() && !self.trial(side, held)?.has_timed_out() {
                return Ok(Remedies::new());
            }
        }
        let is_enough = |set: &Remedies| {
            let is_same = |side| self.trial(side, set)?.is_like(&*self.trial(side, all)?, self.judge);
            Ok(is_same(Cell)? && is_same(Reference)?)
        };
        if is_enough(held)? { Ok(Remedies::new()) } else { smallest(held, &(all - held), is_enough) }
    }

    fn shrink(&self, held: &Remedies, set: &Remedies) -> Result<Remedies> {
        smallest(held, set, |set| self.agree(set))
    }

    fn cured(&self, remedy: Remedy, set: &Remedies) -> Result<Finding> {
        let entry = remedy.entry();
        let mut sides = self.changed_by(remedy, set)?;
        let mut evidence = match sides[..] {
            [Cell] => format!("with {} the cell gives the reference's output", entry.action),
            [Reference] => format!("with {} the reference gives the cell's output", entry.action),
            _ => format!("with {} the cell and the reference agree", entry.action),
        };
        let others: Vec<_> = without(set, remedy).iter().map(|other| other.entry().action).collect();
        if !others.is_empty() {
            evidence += &format!(", given also {}", others.join(" and "));
        }
        if remedy == Remedy::ZeroFill {
            evidence += "; with a pattern in place of zeros the output changes";
            sides.extend(self.reads_stale_memory(set)?);
        }
        let lead = sides.first().map(|&side| self.lead(side, remedy, set)).transpose()?;
        Ok(Finding { cause: Cause::confirmed(remedy.kind(), evidence), lead })
    }

    /// Nothing makes the sides agree. What changes one of them still is a cause, and control targets may show the rest.
    fn uncured(&self, effective: &Remedies, held: &Remedies) -> Result<Vec<Finding>> {
        let (all, mut findings) = (effective | held, Vec::new());
        let platform = controls::compare(self, &all)?;
        for &remedy in effective.iter().chain(&[Remedy::LeftToRight]) {
            let (entry, sides) = (remedy.entry(), self.changed_by(remedy, &all)?);
            let side = match remedy {
                // Both sides had the same order, then.
                Remedy::LeftToRight if sides.len() != 1 => None,
                Remedy::ZeroFill => self.reads_stale_memory(&all)?,
                _ => sides.first().copied(),
            };
            if let Some(side) = side {
                let whose = if side == Cell { "cell's" } else { "reference's" };
                let evidence = format!(
                    "with {} the {whose} output changes, though other differences remain",
                    entry.action
                );
                let lead = Some(self.lead(side, remedy, &all)?);
                findings.push(Finding { cause: Cause::confirmed(remedy.kind(), evidence), lead });
            }
        }
        if platform.is_empty() {
            let lead = Some(Lead { remedy: Remedy::AddressSanitizer, experiment: self.treat(Cell, held) });
            findings.push(Finding { cause: Cause::unknown(self.what_remains(&all)?), lead });
        }
        Ok(platform.into_iter().chain(findings).collect())
    }

    fn what_remains(&self, remedies: &Remedies) -> Result<String> {
        let (reference, cell) = (self.trial(Reference, remedies)?, self.trial(Cell, remedies)?);
        let has_exited = matches!(cell.ending, Some(Ending::Exited(_)));
        if has_exited && cell.ending != reference.ending && cell.digest == reference.digest && cell.size > 0 {
            let hint = "it can be anything if `main` is `void` or, before C99, ends without `return`";
            return Ok(format!("only the exit status differs; {hint}"));
        }
        let mut evidence = "the cell and the reference differ under every remedy".to_owned();
        let untested = self.platforms[Cell].untested_differences(&self.platforms[Reference]).join(", and ");
        if !untested.is_empty() {
            evidence += &format!("; no experiment covers {untested}");
        }
        Ok(evidence)
    }
}

/// A part of `set` that is enough, together with `held`, and of which no part is. `set` is enough.
fn smallest(
    held: &Remedies,
    set: &Remedies,
    is_enough: impl Fn(&Remedies) -> Result<bool>,
) -> Result<Remedies> {
    // One cause is the rule, and is found soonest by itself.
    for &remedy in set.iter().filter(|_| set.len() > 1) {
        if is_enough(&with(held, remedy))? {
            return Ok([remedy].into());
        }
    }
    let mut kept = set.clone();
    for &remedy in set.iter().rev() {
        if kept.len() > 2 && is_enough(&without(&(&kept | held), remedy))? {
            kept.remove(&remedy);
        }
    }
    Ok(kept)
}
