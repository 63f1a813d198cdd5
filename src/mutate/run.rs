//! Takes chosen mutants to their results: surveys them, runs those that can matter, and explains the masked.

use super::building::forge::{Goal, Objects};
use super::generation::Candidate;
use super::mutant::{Depth, Mutant};
use super::options::{self, Options};
use super::outcome::Outcome;
use super::source::outline::Form;
use super::survey::probes;
use super::survey::{Counts, Probe, Survey, Surveyor};
use super::testing::engine::{Engine, Rebuilt, Trial};
use super::testing::tester::Finding;
use super::trace::{Explanation, Tracer};
use crate::campaign::Campaign;
use crate::failure::{Failure, Result, or_notice};
use crate::run::{lock, pool};
use crate::subject::Program;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

pub struct Run<'a, 'b> {
    pub engine: &'b Engine<'a>,
    pub options: &'b Options,
    pub campaign: &'b Campaign<'b, Mutant>,
    /// A hash of the settings that the results depend on.
    pub key: String,
    pub survey: Survey,
    pub notices: Vec<String>,
}

impl<'a> Run<'a, '_> {
    /// Surveys all of this run's mutants, and keeps a result for those that are `open`. Returns how many
    /// were compiled by themselves.
    pub fn decide(&mut self, surveyor: Surveyor, open: &[usize]) -> Result<usize> {
        let (engine, options) = (self.engine, self.options);
        let (trials, jobs) = (&engine.trials, engine.forge.workshop.subject.jobs);
        let everyone: Vec<_> = (0..trials.len()).collect();
        let is_open = |index: &usize| open.binary_search(index).is_ok();
        let has_switch =
            |&index: &usize| trials[index].placement.is_exact && trials[index].placement.slot.is_some();
        let mut switched: BTreeSet<_> = everyone.iter().copied().filter(has_switch).collect();
        let errors = Mutex::new(BTreeMap::new());
        // In a function of type `auto`, a copy can also fail for standing beside another `return`.
        let blame = |index: usize, message: &str| {
            let edit = &trials[index].candidate.edit;
            let is_certain = !engine.forge.sources[edit.file].deduces_type_at(&edit.range);
            lock(&errors).extend(is_certain.then(|| (index, message.to_owned())));
        };
        engine.switch(
            "checking the mutants",
            (&engine.units_of(&switched), Goal::Check),
            &mut switched,
            blame,
        )?;
        let errors = std::mem::take(&mut *lock(&errors));
        self.take_survey(surveyor, &switched)?;

        let is_fast = options.engine != Some(options::Engine::Rebuild);
        let harmless: BTreeSet<_> =
            switched.iter().copied().filter(|&index| is_fast && self.cannot_matter(index)).collect();
        switched.retain(|index| is_fast && is_open(index) && !harmless.contains(index));
        let is_decided = |index: &usize| harmless.contains(index) || is_fast && errors.contains_key(index);
        let must_run = everyone.iter().any(|index| is_open(index) && !is_decided(index));
        let built = must_run.then(|| self.build(&mut switched)).transpose()?;

        let decide = |&index: &usize| {
            let result = match &built {
                Some((program, _)) if switched.contains(&index) => {
                    Rebuilt::Ran(engine.tester.test(program, None, Some(index))?)
                }
                Some((program, objects)) if !is_decided(&index) => engine.rebuild(program, objects, index)?,
                _ if errors.contains_key(&index) => {
                    Rebuilt::Refused(Outcome::CompileError, errors.get(&index).cloned())
                }
                _ => Rebuilt::Ran(Ok(Vec::new())),
            };
            self.campaign.keep(&self.record(index, result))
        };
        pool::map("running the mutants", jobs, open, decide)?;
        Ok(open.iter().filter(|index| !is_decided(index) && !switched.contains(index)).count())
    }

    /// `compiling` are the mutants that are known to compile.
    fn take_survey(&mut self, mut surveyor: Surveyor, compiling: &BTreeSet<usize>) -> Result<()> {
        let (engine, mut wanted) = (self.engine, BTreeSet::new());
        for (index, Trial { candidate, placement, .. }) in engine.trials.iter().enumerate() {
            let edit = &candidate.edit;
            wanted.extend(
                [placement.slot.filter(|_| placement.anchor.is_some()), placement.anchor]
                    .into_iter()
                    .flatten()
                    .map(|anchor| Probe::Anchor(edit.file, anchor)),
            );
            wanted.extend(self.table_of(index));
            let is_testable = compiling.contains(&index)
                && probes::test_for(&engine.forge.sources[edit.file], edit).is_some();
            wanted.extend(is_testable.then_some(Probe::Infection(index)));
        }
        let edits: Vec<_> = engine.trials.iter().map(|trial| &trial.candidate.edit).collect();
        let survey = surveyor.take(wanted, &edits);
        self.survey = or_notice(
            survey,
            &mut self.notices,
            "execution and depth were not measured, so every survivor counts as masked",
        )?
        .unwrap_or_default();
        Ok(())
    }

    fn reached(&self, index: usize, anchor: Option<usize>) -> Option<&Counts> {
        self.survey.counts.get(&Probe::Anchor(self.engine.trials[index].candidate.edit.file, anchor?))
    }

    fn table_of(&self, index: usize) -> Option<Probe> {
        let Trial { candidate: Candidate { edit, .. }, placement, .. } = &self.engine.trials[index];
        match self.engine.forge.sources[edit.file].anchors[placement.slot?].form {
            Form::Element(table, _) => Some(Probe::Table(edit.file, table)),
            _ => None,
        }
    }

    /// What its own test saw, if that was ever evaluated.
    fn tested(&self, index: usize) -> Option<&Counts> {
        self.survey.counts.get(&Probe::Infection(index)).filter(|counts| !counts.is_empty())
    }

    /// Until its first infection a mutant does what the original does, so without one it need not run.
    fn cannot_matter(&self, index: usize) -> bool {
        let placement = self.engine.trials[index].placement;
        let uses = self.table_of(index).and_then(|table| self.survey.counts.get(&table));
        placement.is_identical
            || uses.is_some_and(Counts::is_empty)
            || self.reached(index, placement.slot).is_some_and(Counts::is_empty)
            || self
                .tested(index)
                .is_some_and(|counts| counts.values().all(|&(_, infections)| infections == 0))
    }

    /// If the switches change the program, they are all dropped.
    fn build(&mut self, switched: &mut BTreeSet<usize>) -> Result<(Program<'a>, Objects)> {
        let engine = self.engine;
        let mut attempt = || {
            let (objects, _) = engine.switch(
                "building the mutants",
                (&engine.units_of(switched), Goal::Switched),
                switched,
                |_, _| {},
            )?;
            let program = engine.forge.build(&objects, &[&engine.guard])?;
            match engine.tester.test(&program, None, None)? {
                Ok(_) => Ok((program, objects)),
                Err(kill) => Err(Failure::subject(format!("with every mutant off, {}", kill.detail))),
            }
        };
        match or_notice(
            attempt(),
            &mut self.notices,
            "each mutant was built by itself, since one build cannot hold them",
        )? {
            Some(built) => Ok(built),
            None => {
                switched.clear();
                Ok((engine.forge.build(&Objects::new(), &[&engine.guard])?, Objects::new()))
            }
        }
    }

    fn record(&self, index: usize, result: Rebuilt) -> Mutant {
        let Trial { id, candidate: Candidate { edit, operator, .. }, placement } = &self.engine.trials[index];
        let outline = &self.engine.forge.sources[edit.file];
        let is_built = !matches!(result, Rebuilt::Refused(..)) && !placement.is_identical;
        let counts = self.tested(index).or(self.reached(index, placement.anchor)).filter(|_| is_built);
        let depths = counts.into_iter().flatten().map(|(&depth, &counts)| (depth, counts));
        let (executions, infections) =
            depths.clone().fold((0, 0), |all, (_, own)| (all.0 + own.0, all.1 + own.1));
        let (mut dataset, mut costs) = (None, Vec::new());
        let (outcome, detail) = match result {
            Rebuilt::Refused(outcome, detail) => (outcome, detail),
            Rebuilt::Ran(Finding::Err(kill)) => {
                dataset = Some(kill.dataset);
                (kill.outcome, Some(kill.detail))
            }
            _ if placement.is_identical => (Outcome::IdenticalObject, None),
            _ if counts.is_some() && executions == 0 => (Outcome::NotExecuted, None),
            _ if counts.is_some() && infections == 0 => (Outcome::NotInfected, None),
            Rebuilt::Ran(Ok(more)) => {
                costs = more;
                (Outcome::Masked, None)
            }
        };
        let (line, known) =
            (outline.line_of(edit.range.start), depths.clone().filter(|(depth, _)| *depth > 0));
        Mutant {
            id: id.clone(),
            file: outline.name.clone(),
            line: line as u32,
            column: (edit.range.start - outline.lines[line - 1] + 1) as u32,
            function: outline.function_at(edit.range.start).map(String::from),
            operator: *operator,
            start: edit.range.start,
            end: edit.range.end,
            original: outline.words(&edit.range),
            replacement: edit.replacement.clone(),
            source: outline
                .line(line)
                .map(|line| outline.words(&line))
                .unwrap_or_default()
                .chars()
                .take(400)
                .collect(),
            outcome,
            executions,
            infections,
            depth: Depth {
                min: known.clone().map(|own| own.0).min(),
                max: known.clone().map(|own| own.0).max(),
            },
            infections_by_depth: known
                .filter(|(_, own)| own.1 > 0)
                .map(|(depth, own)| (depth, own.1))
                .collect(),
            masked_by: None,
            dataset,
            detail,
            costs,
            campaign: self.key.clone(),
        }
    }

    /// `mutants` are in the order of the trials.
    pub fn explain(&self, mutants: &mut [Mutant]) -> Result<()> {
        let is_masked =
            |&index: &usize| mutants[index].outcome == Outcome::Masked && mutants[index].masked_by.is_none();
        let masked: Vec<_> = (0..mutants.len()).filter(is_masked).collect();
        if masked.is_empty() {
            return Ok(());
        }
        let tracer = Tracer::new(self.engine, &masked)?;
        let explained = pool::map(
            "tracing masked mutants",
            self.engine.forge.workshop.subject.jobs,
            &masked,
            |&index| {
                let mut mutant = mutants[index].clone();
                match tracer.explain(index, self.tested(index).is_some())? {
                    Explanation::Masked(masking) => mutant.masked_by = Some(masking),
                    Explanation::NotInfected => {
                        (mutant.outcome, mutant.infections, mutant.infections_by_depth) =
                            (Outcome::NotInfected, 0, Vec::new())
                    }
                }
                self.campaign.keep(&mutant).map(|()| mutant)
            },
        )?;
        masked.into_iter().zip(explained).for_each(|(index, mutant)| mutants[index] = mutant);
        Ok(())
    }
}
