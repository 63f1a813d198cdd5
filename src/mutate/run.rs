//! Takes chosen mutants to their results: surveys them, runs those that can matter, and explains the masked.

use super::building::builder::{Goal, Objects};
use super::building::placement::{Trial, TrialId};
use super::mutant::{Depth, Mutant};
use super::outcome::Outcome;
use super::source::outline::Form;
use super::survey::probes::{self, Probe};
use super::survey::{Counts, Survey, Surveyor};
use super::testing::engine::{CompileErrors, Engine, Switchboard, Trials};
use super::testing::tester::Finding;
use super::trace::{Explanation, Tracer};
use crate::campaign::Campaign;
use crate::failure::{Failure, Result, or_notice};
use crate::run::pool;
use std::collections::{BTreeMap, BTreeSet};

/// The part of a campaign that this process carries out.
pub struct Run<'a, 'b> {
    pub engine: &'b Engine<'a>,
    pub campaign: &'b Campaign<'b, Mutant>,
    /// Whether the user asked that every mutant be compiled by itself.
    pub rebuilds_all: bool,
    /// A hash of the settings that the results depend on.
    pub key: String,
    pub survey: Survey,
    pub notices: Vec<String>,
}

impl<'a> Run<'a, '_> {
    /// Surveys all of this run's mutants, and keeps a result for those that are `open`. Returns how many
    /// were compiled by themselves.
    pub fn decide(&mut self, surveyor: Surveyor, open: &[TrialId]) -> Result<usize> {
        let (compiling, errors) = self.check_switches()?;
        self.take_survey(surveyor, &compiling)?;
        let foregone = |&id: &TrialId| Some((id, self.foregone(id, &compiling, &errors)?));
        let foregone: BTreeMap<_, _> = open.iter().filter_map(foregone).collect();
        let to_run: Trials = open.iter().copied().filter(|id| !foregone.contains_key(id)).collect();
        let to_switch = if self.rebuilds_all { Trials::new() } else { &to_run & &compiling };
        let board = (!to_run.is_empty()).then(|| self.build(to_switch)).transpose()?;
        pool::map("running the mutants", self.engine.builder.jobs(), open, |&id| {
            let finding = match &board {
                Some(board) if to_run.contains(&id) => self.engine.test(board, id)?,
                _ => foregone[&id].clone(),
            };
            self.campaign.keep(&self.record(id, finding))
        })?;
        Ok(to_run.len() - board.map_or(0, |board| board.switched.len()))
    }

    /// Finds the mutants whose switch compiles, and those that could not compile by themselves either.
    fn check_switches(&self) -> Result<(Trials, CompileErrors)> {
        let engine = self.engine;
        let switchable = TrialId::all(&engine.trials).filter(|(_, trial)| trial.placement.can_switch());
        let mut compiling = switchable.map(|(id, _)| id).collect();
        let units = engine.units_of(&compiling);
        let (_, mut errors) = engine.switch("checking the mutants", &units, Goal::Check, &mut compiling)?;
        // In a function of type `auto`, a copy can also fail for standing beside another `return`.
        errors.retain(|&id, _| !engine.outline(id).deduces_type_at(&engine.trials[id].edit.range));
        Ok((compiling, errors))
    }

    fn take_survey(&mut self, mut surveyor: Surveyor, compiling: &Trials) -> Result<()> {
        let mut wanted = BTreeSet::new();
        for (id, Trial { edit, placement, .. }) in TrialId::all(&self.engine.trials) {
            let anchors = placement.anchor.into_iter().chain(placement.anchor.and(placement.slot));
            wanted.extend(anchors.map(|anchor| Probe::Anchor(edit.file, anchor)).chain(self.table_probe(id)));
            if compiling.contains(&id) && probes::test_for(self.engine.outline(id), edit).is_some() {
                wanted.insert(Probe::Infection(id));
            }
        }
        let survey = surveyor.take(wanted, &self.engine.trials);
        let loss = "execution and depth were not measured, so every survivor counts as masked";
        self.survey = or_notice(survey, &mut self.notices, loss)?.unwrap_or_default();
        Ok(())
    }

    /// For a mutant in a table, gives the probe that shows whether the table is used.
    fn table_probe(&self, id: TrialId) -> Option<Probe> {
        let Trial { edit, placement, .. } = &self.engine.trials[id];
        let Form::Element(table, _) = self.engine.outline(id).anchors[placement.slot?].form else {
            return None;
        };
        Some(Probe::Table(edit.file, table))
    }

    /// Gives what the mutant's test of infection saw, if that was ever evaluated.
    fn tested(&self, id: TrialId) -> Option<&Counts> {
        self.survey.counts.get(&Probe::Infection(id)).filter(|counts| !counts.is_empty())
    }

    /// Gives the finding of a mutant that need not run. Until it first infects, it does what the original does.
    fn foregone(&self, id: TrialId, compiling: &Trials, errors: &CompileErrors) -> Option<Finding> {
        let Trial { edit, placement, .. } = &self.engine.trials[id];
        let slot_probe = placement.slot.map(|slot| Probe::Anchor(edit.file, slot));
        let is_harmless = placement.is_identical
            || slot_probe
                .into_iter()
                .chain(self.table_probe(id))
                .any(|probe| self.survey.never_reached(probe))
            || self.tested(id).is_some_and(|counts| counts.values().all(|tally| tally.infections == 0));
        match errors.get(&id) {
            _ if self.rebuilds_all => None,
            Some(error) => Some(Finding::CompileError(error.clone())),
            None => (is_harmless && compiling.contains(&id)).then(|| Finding::Survived(Vec::new())),
        }
    }

    /// Builds the program with switches for these mutants, or with none if they change what it does.
    fn build(&mut self, mut switched: Trials) -> Result<Switchboard<'a>> {
        let (engine, units) = (self.engine, self.engine.units_of(&switched));
        let attempt = engine.switch("building the mutants", &units, Goal::Switched, &mut switched);
        let attempt = attempt.and_then(|(compiled, _)| {
            let board = engine.link(compiled.objects, switched)?;
            match engine.tester.test(&board.program, None, None)? {
                Finding::Killed(kill) => {
                    Err(Failure::subject(format!("with every mutant off, {}", kill.detail)))
                }
                _ => Ok(board),
            }
        });
        let loss = "each mutant was built by itself, since one build cannot hold them";
        or_notice(attempt, &mut self.notices, loss)?
            .map_or_else(|| engine.link(Objects::new(), Trials::new()), Ok)
    }

    /// Joins a mutant's finding with what the survey counted for it.
    fn record(&self, id: TrialId, finding: Finding) -> Mutant {
        let Trial { name, edit, operator, placement } = &self.engine.trials[id];
        let has_run = matches!(finding, Finding::Survived(_) | Finding::Killed(_)) && !placement.is_identical;
        let reached = || self.survey.counts.get(&Probe::Anchor(edit.file, placement.anchor?));
        let counts = self.tested(id).or_else(reached).filter(|_| has_run);
        let tallies = || counts.into_iter().flatten();
        let executions = tallies().map(|(_, tally)| tally.executions).sum();
        let infections = tallies().map(|(_, tally)| tally.infections).sum();
        // Depth 0 stands for an unknown depth.
        let by_depth =
            || tallies().map(|(&depth, tally)| (depth, tally.infections)).filter(|&(depth, _)| depth > 0);
        let depths = || by_depth().map(|(depth, _)| depth);
        let (mut dataset, mut detail, mut costs) = (None, None, Vec::new());
        let outcome = match finding {
            Finding::CompileError(error) => {
                detail = Some(error);
                Outcome::CompileError
            }
            Finding::Killed(kill) => {
                (dataset, detail) = (Some(kill.dataset), Some(kill.detail));
                kill.outcome
            }
            Finding::Survived(_) if counts.is_some() && executions == 0 => Outcome::NotExecuted,
            Finding::Survived(_) if counts.is_some() && infections == 0 => Outcome::NotInfected,
            Finding::Survived(resources) if has_run => {
                costs = resources;
                Outcome::Masked
            }
            Finding::Survived(_) | Finding::IdenticalObject => Outcome::IdenticalObject,
        };
        let outline = self.engine.outline(id);
        let line = outline.line_of(edit.range.start);
        Mutant {
            id: name.clone(),
            file: outline.name.clone(),
            line: line as u32,
            column: (edit.range.start - outline.lines[line - 1] + 1) as u32,
            function: outline.function_at(edit.range.start).map(String::from),
            operator: *operator,
            start: edit.range.start,
            end: edit.range.end,
            original: outline.words(&edit.range),
            replacement: edit.replacement.clone(),
            source: outline.line_text(line).unwrap_or_default().chars().take(400).collect(),
            outcome,
            executions,
            infections,
            depth: Depth { min: depths().min(), max: depths().max() },
            infections_by_depth: by_depth().filter(|&(_, infections)| infections > 0).collect(),
            masked_by: None,
            dataset,
            detail,
            costs,
            campaign: self.key.clone(),
        }
    }

    /// Traces the masked mutants that have no explanation yet. `mutants` are in the order of the trials.
    pub fn explain(&self, mutants: &mut [Mutant]) -> Result<()> {
        let is_open = |mutant: &Mutant| mutant.outcome == Outcome::Masked && mutant.masked_by.is_none();
        let masked: Vec<_> = (0..mutants.len()).filter(|&at| is_open(&mutants[at])).map(TrialId).collect();
        if masked.is_empty() {
            return Ok(());
        }
        let tracer = Tracer::new(self.engine, &masked)?;
        let explained = pool::map("tracing masked mutants", self.engine.builder.jobs(), &masked, |&id| {
            let mut mutant = mutants[id.0].clone();
            match tracer.explain(id, self.tested(id).is_some())? {
                Explanation::Masked(masking) => mutant.masked_by = Some(masking),
                Explanation::NotInfected => {
                    (mutant.outcome, mutant.infections) = (Outcome::NotInfected, 0);
                    mutant.infections_by_depth.clear();
                }
            }
            self.campaign.keep(&mutant).map(|()| mutant)
        })?;
        masked.into_iter().zip(explained).for_each(|(id, mutant)| mutants[id.0] = mutant);
        Ok(())
    }
}
