//! Takes chosen mutants to their results: surveys them, and runs the tests that each can fail.

use super::building::builder::{Goal, Objects};
use super::building::built::Built;
use super::building::placement::{Trial, TrialId};
use super::mutant::{Depth, Mutant};
use super::options::{self, Options};
use super::outcome::Outcome;
use super::reuse::{Memory, Verdicts};
use super::survey::Surveyor;
use super::survey::probes::{self, Probe};
use super::survey::reach::Survey;
use super::survey::schedule::{Schedule, table_probe};
use super::testing::engine::{CompileErrors, Engine, Finding, Switchboard, Trials};
use super::testing::strictness;
use super::testing::suite::TestId;
use super::testing::tester::{Kill, Verdict};
use crate::campaign::Campaign;
use crate::failure::{Failure, Result, or_notice};
use crate::run::{lock, pool};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

/// The part of a campaign that this process carries out.
pub struct Run<'a> {
    pub engine: &'a Engine<'a>,
    pub campaign: &'a Campaign<'a, Mutant>,
    pub options: &'a Options,
    /// A hash of the settings that the results depend on.
    pub key: String,
    /// The settings that one test's verdict depends on. There are none if no verdict may be reused.
    pub judging: Option<String>,
    pub survey: Survey,
    /// One for each trial, once the survey is taken.
    pub schedules: Vec<Schedule>,
    pub memory: Option<Memory<'a>>,
    pub notices: Vec<String>,
}

/// How the mutants that needed tests came by their results.
#[derive(Default)]
pub struct Effort {
    /// This many were compiled by themselves.
    pub rebuilt: usize,
    /// For this many, earlier campaigns had every verdict.
    pub reused: usize,
}

/// How far the known verdicts decide a mutant.
enum Standing {
    Decided(Finding),
    Awaits(TestId),
}

impl<'a> Run<'a> {
    fn rebuilds_all(&self) -> bool {
        self.options.engine == Some(options::Engine::Rebuild)
    }

    /// Surveys all of this run's mutants, and keeps a result for those that are `open`.
    pub fn decide(&mut self, surveyor: &mut Surveyor, open: &[TrialId]) -> Result<Effort> {
        let engine = self.engine;
        if engine.trials.is_empty() {
            return Ok(Effort::default());
        }
        let (compiling, mut errors) = self.check_switches()?;
        errors.retain(|_, _| !self.rebuilds_all());
        errors.extend(strictness::rejected(
            engine,
            &open.iter().copied().filter(|id| !errors.contains_key(id)).collect(),
        )?);
        self.take_survey(surveyor, &compiling)?;
        let mut verdicts = BTreeMap::new();
        for &id in open {
            match self.foregone(id, &compiling, &errors) {
                Some(finding) => self.campaign.keep(&self.record(id, finding))?,
                None => _ = verdicts.insert(id, Mutex::new(self.recall(id))),
            }
        }
        // What has no switch must at least be compiled.
        let awaits = |id: &TrialId| {
            self.schedules[id.0].tests.is_empty()
                || matches!(self.standing(*id, &lock(&verdicts[id])), Standing::Awaits(_))
        };
        let to_run: Trials = verdicts.keys().copied().filter(awaits).collect();
        let can_switch = |id: &TrialId| {
            compiling.contains(id) && !self.rebuilds_all() && !self.schedules[id.0].needs_build
        };
        let board = self.build(to_run.iter().copied().filter(can_switch).collect())?;

        let mut pending = Vec::from_iter(verdicts.keys().copied());
        let mut killers = BTreeMap::new();
        while !pending.is_empty() {
            let findings = pool::map("running the mutants", engine.builder.jobs(), &pending, |&id| {
                let finding = self.test(&board, id, &mut lock(&verdicts[&id]))?;
                self.campaign.keep(&self.record(id, finding.clone())).map(|()| finding)
            })?;
            killers.extend(pending.into_iter().zip(findings));
            // A test may turn out to be flaky after it has killed.
            let is_void = |finding: &Finding| matches!(finding, Finding::Killed(Some(test), kill) if !engine.tester.upholds(*test, kill));
            pending = killers.iter().filter(|(_, finding)| is_void(finding)).map(|(&id, _)| id).collect();
        }
        to_run.iter().for_each(|id| self.remember(*id, &mut lock(&verdicts[id])));
        Ok(Effort { rebuilt: to_run.len() - board.switched.len(), reused: verdicts.len() - to_run.len() })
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

    fn take_survey(&mut self, surveyor: &mut Surveyor, compiling: &Trials) -> Result<()> {
        let (engine, mut wanted) = (self.engine, BTreeSet::new());
        for (id, trial @ Trial { edit, placement, .. }) in TrialId::all(&engine.trials) {
            let anchors = placement.anchor.into_iter().chain(placement.anchor.and(placement.slot));
            wanted.extend(
                anchors
                    .map(|anchor| Probe::Anchor(edit.file, anchor))
                    .chain(table_probe(engine.outline(id), trial)),
            );
            if compiling.contains(&id) && probes::test_for(engine.outline(id), edit).is_some() {
                wanted.insert(Probe::Infection(id));
            }
        }
        wanted.retain(|probe| !engine.builder.sources[probe.file(&engine.trials)].is_in_module);
        let survey = surveyor.take(wanted, &engine.trials);
        let loss = "execution and depth were not measured, so every survivor counts as masked";
        let unknown = || Survey {
            build: engine.builder.runs_its_programs().then(Default::default),
            ..Survey::default()
        };
        self.survey = or_notice(survey, &mut self.notices, loss)?.unwrap_or_else(unknown);
        let schedule = |(id, trial)| {
            self.survey.schedule(
                &engine.tester.suite,
                engine.outline(id),
                id,
                trial,
                compiling.contains(&id),
                self.rebuilds_all(),
            )
        };
        self.schedules = TrialId::all(&engine.trials).map(schedule).collect();
        if let Some(judging) = &self.judging {
            let memory = Memory::open(engine.builder, &engine.tester.suite, &self.survey, judging);
            self.memory = or_notice(memory, &mut self.notices, "earlier results were not reused")?.flatten();
        }
        Ok(())
    }

    /// Gives the finding of a mutant that need not run.
    fn foregone(&self, id: TrialId, compiling: &Trials, errors: &CompileErrors) -> Option<Finding> {
        let is_harmless =
            self.engine.trials[id].placement.is_identical || self.schedules[id.0].tests.is_empty();
        match errors.get(&id) {
            Some(error) => Some(Finding::CompileError(error.clone())),
            None => (is_harmless && compiling.contains(&id) && !self.rebuilds_all())
                .then(|| Finding::Survived(Vec::new())),
        }
    }

    /// A mutant that changes the build changes code that no earlier verdict knows of.
    pub fn memory_for(&self, id: TrialId) -> Option<&Memory<'a>> {
        self.memory.as_ref().filter(|_| !self.schedules[id.0].needs_build)
    }

    fn recall(&self, id: TrialId) -> Verdicts {
        let recall = |memory: &Memory| memory.verdicts(&self.engine.trials[id], &self.schedules[id.0].tests);
        self.memory_for(id).map(recall).unwrap_or_default()
    }

    fn remember(&self, id: TrialId, verdicts: &mut Verdicts) {
        let tester = self.engine.tester;
        verdicts.retain(|&test, verdict| match verdict {
            Verdict::Killed(kill) => tester.upholds(test, kill),
            Verdict::Passed(_) => !tester.is_flaky(&tester.suite.tests[test].name),
        });
        if let Some(memory) = self.memory_for(id).filter(|_| !verdicts.is_empty()) {
            memory.keep_verdicts(&self.engine.trials[id], verdicts);
        }
    }

    /// Goes through a mutant's tests in their order, until one fails or has yet to run.
    fn standing(&self, id: TrialId, verdicts: &Verdicts) -> Standing {
        let (tester, mut costs) = (self.engine.tester, BTreeSet::new());
        for &test in self.schedules[id.0]
            .tests
            .iter()
            .filter(|&&test| !tester.is_flaky(&tester.suite.tests[test].name))
        {
            match verdicts.get(&test) {
                None => return Standing::Awaits(test),
                Some(Verdict::Killed(kill)) if tester.upholds(test, kill) => {
                    return Standing::Decided(Finding::Killed(Some(test), kill.clone()));
                }
                Some(Verdict::Killed(_)) => {}
                Some(Verdict::Passed(resources)) => costs.extend(resources.iter().cloned()),
            }
        }
        Standing::Decided(Finding::Survived(costs.into_iter().rev().collect()))
    }

    /// Runs a mutant by its switch if it has one, and else builds it by itself first.
    fn test(&self, board: &Switchboard, id: TrialId, verdicts: &mut Verdicts) -> Result<Finding> {
        let (engine, schedule) = (self.engine, &self.schedules[id.0]);
        let mut standing = self.standing(id, verdicts);
        let built;
        let target = match standing {
            Standing::Decided(finding) if !schedule.tests.is_empty() => return Ok(finding),
            _ if board.switched.contains(&id) => board.built.with(Some(id)),
            _ => {
                built = match engine.build_alone(id, schedule.needs_build, !schedule.tests.is_empty())? {
                    Ok(built) => built,
                    Err(finding) => return Ok(finding),
                };
                built.with(None)
            }
        };
        loop {
            match standing {
                Standing::Decided(finding) => return Ok(finding),
                Standing::Awaits(test) => {
                    verdicts.insert(test, engine.tester.verdict(target, engine.builder.base, test)?)
                }
            };
            standing = self.standing(id, verdicts);
        }
    }

    /// Builds the program with switches for these mutants, or with none if they change what it does.
    fn build(&mut self, mut switched: Trials) -> Result<Switchboard<'a>> {
        let (engine, units) = (self.engine, self.engine.units_of(&switched));
        let tests = Vec::from_iter(BTreeSet::from_iter(
            switched.iter().flat_map(|id| &self.schedules[id.0].tests).copied(),
        ));
        let attempt = engine.switch("building the mutants", &units, Goal::Switched, &mut switched);
        let attempt = attempt.and_then(|(compiled, _)| {
            let built = engine.builder.link(&compiled.objects, &[])?;
            pool::map("testing with every mutant off", engine.builder.jobs(), &tests, |&test| {
                let run = || {
                    Ok(if let Verdict::Killed(kill) = engine.tester.run(built.with(None), test)? {
                        Some(kill)
                    } else {
                        None
                    })
                };
                let failure =
                    |kill: Kill| Err(Failure::subject(format!("with every mutant off, {}", kill.detail)));
                engine.tester.insist(test, run)?.map_or(Ok(()), failure)
            })?;
            Ok(Switchboard { built, switched })
        });
        let loss = "each mutant was built by itself, since one build cannot hold them";
        let empty = || {
            engine
                .builder
                .link(&Objects::new(), &[])
                .map(|built: Built| Switchboard { built, switched: Trials::new() })
        };
        or_notice(attempt, &mut self.notices, loss)?.map_or_else(empty, Ok)
    }

    /// Joins a mutant's finding with what the survey counted for it.
    fn record(&self, id: TrialId, finding: Finding) -> Mutant {
        let Trial { name, edit, operator, placement } = &self.engine.trials[id];
        let has_run =
            matches!(finding, Finding::Survived(_) | Finding::Killed(..)) && !placement.is_identical;
        let reached = || self.survey.counts.get(&Probe::Anchor(edit.file, placement.anchor?));
        let counts = self.survey.tested(id).or_else(reached).filter(|_| has_run);
        let tallies = || counts.into_iter().flatten();
        let executions = tallies().fold(0, |sum, (_, tally)| tally.executions.saturating_add(sum));
        let infections = tallies().fold(0, |sum, (_, tally)| tally.infections.saturating_add(sum));
        // Depth 0 stands for an unknown depth.
        let by_depth =
            || tallies().map(|(&depth, tally)| (depth, tally.infections)).filter(|&(depth, _)| depth > 0);
        let depths = || by_depth().map(|(depth, _)| depth);
        let (mut dataset, mut detail, mut costs, mut killed_by, mut output) = Default::default();
        let outcome = match finding {
            Finding::CompileError(error) => {
                detail = Some(error);
                Outcome::CompileError
            }
            Finding::Killed(test, kill) => {
                (dataset, detail, killed_by, output) =
                    (test.map(|_| kill.dataset), Some(kill.detail), kill.names, kill.output);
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
        let reached_by = self.schedules[id.0].reached_by.iter().filter(|_| outcome.survives());
        let outline = self.engine.outline(id);
        let line = outline.line_of(edit.range.start);
        Mutant {
            id: name.clone(),
            file: outline.name.clone(),
            line: line as u32,
            column: (edit.range.start - outline.lines[line - 1] + 1) as u32,
            function: outline.function_at(edit.range.start).map(String::from),
            function_line: outline.function_line(edit.range.start),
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
            killed_by,
            reached_by: reached_by.map(|&test| self.engine.tester.suite.tests[test].name.clone()).collect(),
            suggestion: None,
            output,
            dataset,
            detail,
            costs,
            campaign: self.key.clone(),
        }
    }
}
