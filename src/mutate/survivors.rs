//! Looks closer at the survivors: drops the equivalent, traces the masked, and says what would kill them.

use super::advice::Adviser;
use super::building::placement::TrialId;
use super::generation::operators::Operator;
use super::mutant::{Depth, Mutant};
use super::outcome::Outcome;
use super::reuse::Insight;
use super::run::Run;
use super::testing::equivalence;
use super::trace::{Explanation, Tracer};
use crate::failure::Result;
use crate::run::pool;
use std::collections::BTreeSet;

/// In each of these, `mutants` are in the order of the trials.
impl Run<'_> {
    /// The user's own edits stay, and so do those of the published study, which counts such as masked.
    pub fn drop_equivalent(&self, mutants: &mut [Mutant]) -> Result<()> {
        let is_open = |mutant: &Mutant| {
            mutant.outcome.survives() && mutant.operator != Operator::Edit && !self.options.paper
        };
        let survivors = (0..mutants.len())
            .filter(|&at| is_open(&mutants[at]))
            .map(|at| (TrialId(at), mutants[at].outcome));
        for id in equivalence::equivalent(self.engine, survivors)? {
            let mutant = &mut mutants[id.0];
            (mutant.outcome, mutant.detail) =
                (Outcome::IdenticalObject, Some("it optimises to the same code".into()));
            (mutant.executions, mutant.infections, mutant.depth) = (0, 0, Depth::default());
            (mutant.infections_by_depth, mutant.reached_by, mutant.costs) = Default::default();
            self.campaign.keep(mutant)?;
        }
        Ok(())
    }

    fn apply(&self, insight: Insight, mutant: &mut Mutant) -> Result<()> {
        if insight.masking.is_none() {
            (mutant.outcome, mutant.infections) = (Outcome::NotInfected, 0);
            mutant.infections_by_depth.clear();
        }
        (mutant.masked_by, mutant.suggestion) = (insight.masking, insight.suggestion);
        self.campaign.keep(mutant)
    }

    /// Traces the masked mutants that have no explanation yet. `test_files` hold the tests' own code.
    pub fn explain(&self, mutants: &mut [Mutant], test_files: &BTreeSet<String>) -> Result<()> {
        let (engine, mut masked) = (self.engine, Vec::new());
        let tests_of = |id: TrialId| &self.schedules[id.0].tests[..];
        for (id, mutant) in (0..).map(TrialId).zip(&mut *mutants) {
            if mutant.outcome == Outcome::Masked && mutant.masked_by.is_none() {
                match self.memory_for(id).and_then(|memory| memory.insight(&engine.trials[id], tests_of(id)))
                {
                    Some(insight) => self.apply(insight, mutant)?,
                    None => masked.push(id),
                }
            }
        }
        if masked.is_empty() {
            return Ok(());
        }
        let (tracer, jobs) = (Tracer::new(engine, &masked, test_files)?, engine.builder.jobs());
        let explanations = pool::map("tracing masked mutants", jobs, &masked, |&id| {
            // No switch shows what a mutant does to the build.
            let tests = if self.schedules[id.0].needs_build { &[] } else { tests_of(id) };
            Ok((id, tracer.explain(id, tests, self.survey.tested(id).is_some())?))
        })?;
        let adviser = Adviser::new(engine, &explanations);
        let insights = pool::map("confirming assertions", jobs, &explanations, |(id, explanation)| {
            let Explanation::Masked(masking, lead) = explanation else {
                return Ok(Insight { masking: None, suggestion: None, files: Vec::new() });
            };
            let test = lead.as_ref().map(|lead| lead.test).or(tests_of(*id).first().copied());
            let suggestion = test.map(|test| adviser.suggest(*id, test, lead.as_deref())).transpose()?;
            let caller = lead
                .iter()
                .flat_map(|lead| &lead.caller)
                .map(|caller| engine.builder.base.relative(&caller.file));
            let files = [masking.file.clone()].into_iter().chain(caller).collect();
            Ok(Insight { masking: Some(masking.clone()), suggestion, files })
        })?;
        for (id, insight) in masked.into_iter().zip(insights) {
            self.memory_for(id)
                .iter()
                .for_each(|memory| memory.keep_insight(&engine.trials[id], tests_of(id), &insight));
            self.apply(insight, &mut mutants[id.0])?;
        }
        Ok(())
    }
}
