//! Says why two cells differ. A cause is confirmed only by a remedy under which they agree.

use super::controls;
use super::cure::Outcome;
use super::pair::Role::{self, Cell, Reference};
use super::pair::{Finding, Lead, Pair, without};
use crate::failure::{Result, tolerate};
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

    /// `hints` are sets of remedies that explained other cells.
    pub fn explain(&self, hints: &[Remedies]) -> Result<Diagnosis> {
        let (mut findings, held) = self.steady()?;
        let Some(held) = held else { return Ok(Diagnosis { findings, cure: None }) };
        if self.agree(&held)? {
            return Ok(Diagnosis { findings, cure: None });
        }
        let cure = match self.find_cure(&held, hints)? {
            Outcome::Cured(set) => {
                findings.extend(self.all_cured(&set, &held)?);
                Some(set)
            }
            Outcome::Uncured(changing) => {
                findings
                    .extend(self.by_stand_in(&held)?.map_or_else(|| self.suspicions(&changing, &held), Ok)?);
                None
            }
        };
        Ok(Diagnosis { findings, cure })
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
                    Finding { cause: Cause::cured(remedy, evidence), lead }
                };
                let findings = set.iter().map(finding).collect();
                return Ok((findings, self.repeats(side.other(), &set)?.then_some(set)));
            }
        }
        let evidence = format!("{observed}, even with clocks pinned: look at threads, addresses and devices");
        // The two runs are proof enough of this one cause.
        let cause = Cause { confirmed: true, ..Cause::suspected(Kind::Nondeterminism, evidence) };
        Ok((vec![cause.into()], None))
    }

    /// Some rewrites work only with gcc, or without optimisation. A cell that gives the same wrong output as
    /// its target's `gcc -O0` has the causes of that.
    fn by_stand_in(&self, held: &Remedies) -> Result<Option<Vec<Finding>>> {
        let (cell, position) = (self.trial(Cell, held)?, &self.positions[Cell]);
        let plainest = position.anchor(&position.setup.target);
        // Two crashes look alike, whatever their causes.
        if self.positions.contains(&plainest) || !matches!(cell.ending, Some(Ending::Exited(0..128))) {
            return Ok(None);
        }
        let other = || Pair::new(self.lab, self.judge, [&self.positions[Reference], &plainest])?.tried();
        let Ok(other) = tolerate(other())? else { return Ok(None) };
        if !other.trial(Cell, held)?.is_like(&cell, self.judge)? {
            return Ok(None);
        }
        let Outcome::Cured(set) = other.find_cure(held, &[])? else { return Ok(None) };
        let mut findings = other.all_cured(&set, held)?;
        for Finding { cause, .. } in &mut findings {
            cause.evidence += &format!("; this was shown on {plainest}, which gives the same output");
        }
        Ok(Some(findings))
    }

    fn all_cured(&self, cure: &Remedies, held: &Remedies) -> Result<Vec<Finding>> {
        cure.iter().map(|&remedy| self.cured(remedy, &(cure | held))).collect()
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
        let lead = sides.first().map(|&side| self.best_lead(side, remedy, set)).transpose()?;
        Ok(Finding { cause: Cause::cured(remedy, evidence), lead })
    }

    /// Nothing makes the sides agree. What changes one of them is suspect, and so is what pairs of targets point to.
    fn suspicions(&self, changing: &Remedies, held: &Remedies) -> Result<Vec<Finding>> {
        let base = &(changing - &Stage::Source.remedies()) | held;
        let mut findings = Vec::new();
        for &remedy in changing {
            let sides = self.changed_by(remedy, &base)?;
            let side = match remedy {
                // Both sides had the same order, then.
                Remedy::LeftToRight if sides.len() != 1 => None,
                // It breaks enough sound programs that a change says little.
                Remedy::IntForLong => None,
                Remedy::ZeroFill => self.reads_stale_memory(&base)?,
                _ => sides.first().copied(),
            };
            let is_new = findings.iter().all(|known: &Finding| known.cause.kind != remedy.kind());
            if let Some(side) = side.filter(|_| is_new) {
                let whose = if side == Cell { "cell's" } else { "reference's" };
                let evidence = format!(
                    "with {} the {whose} output changes, but they still differ",
                    remedy.entry().action
                );
                let cause = Cause { fix: remedy.fix().into(), ..Cause::suspected(remedy.kind(), evidence) };
                findings.push(Finding { cause, lead: Some(self.best_lead(side, remedy, &base)?) });
            }
        }
        let of_targets = controls::compare(self, &(changing | held))?;
        if of_targets.is_empty() {
            let lead = Some(Lead { remedy: Remedy::AddressSanitizer, experiment: self.treat(Cell, held) });
            findings.push(Finding { cause: Cause::unknown(self.what_remains(&base)?), lead });
        }
        for cause in of_targets {
            match findings.iter_mut().find(|known| known.cause.kind == cause.kind) {
                Some(known) => known.cause.evidence += &format!("; {}", cause.evidence),
                None => findings.push(cause.into()),
            }
        }
        Ok(findings)
    }

    fn what_remains(&self, remedies: &Remedies) -> Result<String> {
        let (reference, cell) = (self.trial(Reference, remedies)?, self.trial(Cell, remedies)?);
        let has_exited = matches!(cell.ending, Some(Ending::Exited(_)));
        if has_exited && cell.ending != reference.ending && cell.digest == reference.digest && cell.size > 0 {
            let hint = "it can be anything if `main` is `void` or, before C99, ends without `return`";
            return Ok(format!("only the exit status differs; {hint}"));
        }
        let mut evidence = "the cell and the reference differ under every remedy".to_owned();
        let calls = self.platforms[Cell].calls_into_other_library(&self.platforms[Reference]);
        if !calls.is_empty() {
            evidence +=
                &format!("; the C libraries differ, and no experiment covers `{}`", calls.join("`, `"));
        }
        Ok(evidence)
    }
}
