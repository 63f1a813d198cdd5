//! Experiments on a cell and its reference, and what they find.

use crate::failure::Result;
use crate::judge::Judge;
use crate::matrix::catalogue::{Remedies, Remedy, Side};
use crate::matrix::experiments::lab::{Experiment, Lab};
use crate::matrix::experiments::trial::Trial;
use crate::matrix::{cell::Cause, plan::Position, platform::Platform};
use Role::{Cell, Reference};
use std::sync::Arc;

/// Which of a pair's two sides is meant. It indexes the pair's arrays.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Reference,
    Cell,
}

impl Role {
    pub fn other(self) -> Self {
        if self == Cell { Reference } else { Cell }
    }
}

impl<T> std::ops::Index<Role> for [T; 2] {
    type Output = T;

    fn index(&self, role: Role) -> &T {
        &self[role as usize]
    }
}

/// A remedy, and an experiment whose output changes without it. The search for a line starts here.
pub struct Lead {
    pub remedy: Remedy,
    pub experiment: Experiment,
}

/// A cause, and where to look for its place.
pub struct Finding {
    pub cause: Cause,
    pub lead: Option<Lead>,
}

impl From<Cause> for Finding {
    fn from(cause: Cause) -> Self {
        Self { cause, lead: None }
    }
}

/// A cell and its reference, which experiments try to bring into agreement.
pub struct Pair<'a> {
    pub lab: &'a Lab<'a>,
    /// Without a judge, only the same bytes agree.
    pub judge: Option<&'a Judge>,
    pub positions: [Position; 2],
    pub platforms: [Arc<Platform>; 2],
    /// Whether each side's own run went wrong.
    has_failed: [bool; 2],
}

pub fn with(remedies: &Remedies, remedy: Remedy) -> Remedies {
    remedies.iter().copied().chain([remedy]).collect()
}

pub fn without(remedies: &Remedies, remedy: Remedy) -> Remedies {
    remedies.iter().copied().filter(|&other| other != remedy).collect()
}

impl<'a> Pair<'a> {
    pub fn new(lab: &'a Lab<'a>, judge: Option<&'a Judge>, positions: [&Position; 2]) -> Result<Self> {
        let platforms = [lab.platform(&positions[Reference].setup)?, lab.platform(&positions[Cell].setup)?];
        Ok(Self { lab, judge, positions: positions.map(Position::clone), platforms, has_failed: [false; 2] })
    }

    /// The same, knowing how each side's own run ended.
    pub fn tried(self) -> Result<Self> {
        let has_failed = |side| self.trial(side, &Remedies::new()).map(|trial| !trial.is_good());
        Ok(Self { has_failed: [has_failed(Reference)?, has_failed(Cell)?], ..self })
    }

    fn needs(&self, side: Role, remedy: Remedy) -> bool {
        let view = |side: Role| Side {
            platform: &self.platforms[side],
            variable: self.positions[side].variable.as_ref(),
            has_failed: self.has_failed[side],
        };
        (remedy.entry().is_needed)(view(side), view(side.other()))
    }

    /// The remedies among `remedies` that either side needs.
    pub fn needed(&self, remedies: impl IntoIterator<Item = Remedy>) -> Remedies {
        let is_needed = |&remedy: &Remedy| self.needs(Reference, remedy) || self.needs(Cell, remedy);
        remedies.into_iter().filter(is_needed).collect()
    }

    /// The experiment that gives one side those of `remedies` that it needs.
    pub fn treat(&self, side: Role, remedies: &Remedies) -> Experiment {
        let needed = remedies.iter().copied().filter(|&remedy| self.needs(side, remedy));
        Experiment::new(&self.positions[side], needed.collect())
    }

    /// As [`Self::treat`], but the cell also replays the reference's libm results.
    pub fn experiment(&self, side: Role, remedies: &Remedies) -> Result<Experiment> {
        let mut experiment = self.treat(side, remedies);
        if side == Cell && experiment.remedies.contains(&Remedy::OneLibm) {
            experiment.replay = self.trial(Reference, remedies)?.record.clone();
        }
        Ok(experiment)
    }

    fn lead(&self, side: Role, remedy: Remedy, others: &Remedies) -> Result<Lead> {
        Ok(Lead { remedy, experiment: self.experiment(side, &with(others, remedy))? })
    }

    /// Where to look for the line of a remedy that changes `side`: with its locator, if that changes anything.
    pub fn best_lead(&self, side: Role, remedy: Remedy, others: &Remedies) -> Result<Lead> {
        let rest = without(others, remedy);
        if let Some(locator) = remedy.entry().locator
            && let Some(&side) = self.changed_by(locator, &rest)?.first()
        {
            return self.lead(side, locator, &rest);
        }
        self.lead(side, remedy, others)
    }

    pub fn trial(&self, side: Role, remedies: &Remedies) -> Result<Arc<Trial>> {
        self.lab.trial(&self.experiment(side, remedies)?)
    }

    pub fn agree(&self, remedies: &Remedies) -> Result<bool> {
        let reference = self.trial(Reference, remedies)?;
        Ok(reference.is_good() && self.trial(Cell, remedies)?.is_like(&reference, self.judge)?)
    }

    /// The sides whose output changes when `remedy` joins `others`.
    pub fn changed_by(&self, remedy: Remedy, others: &Remedies) -> Result<Vec<Role>> {
        let mut sides = Vec::new();
        for side in [Cell, Reference].into_iter().filter(|&side| self.needs(side, remedy)) {
            let (before, after) =
                (self.trial(side, &without(others, remedy))?, self.trial(side, &with(others, remedy))?);
            if before.was_built() && after.is_good() && !after.is_like(&before, self.judge)? {
                sides.push(side);
            }
        }
        Ok(sides)
    }
}
