//! Carries out the analysis: every cell first, and then the causes of those that differ.

use super::NAME;
use super::assessment::Assessor;
use super::catalogue::{Kind, Remedies, Remedy};
use super::causes::pair::{Finding, Lead, Pair};
use super::causes::{diagnosis::Diagnosis, location::Search};
use super::cell::{Cause, Cell, Judgement, Output, Place, Summary, Verdict};
use super::experiments::lab::{Experiment, Lab};
use super::experiments::trial::Trial;
use super::plan::{Options, Plan, Position, Rules};
use super::report::presentation::Results;
use crate::analysis::Context;
use crate::campaign::{Campaign, Done, Job, JobResult, Scope};
use crate::failure::{Result, tolerate};
use crate::report::Presentation;
use crate::run::{Memo, lock, pool};
use crate::store;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use xxhash_rust::xxh3::xxh3_64;

/// In a program of more files than this, each cause's place is sought in one cell only, and a cell
/// that is merely equivalent gets no experiments.
const FEW_UNITS: usize = 8;

/// Cells share a place if they share a remedy and, in a small program, a data set and an output's hash.
#[derive(PartialEq, Eq, Hash)]
struct PlaceKey {
    remedy: Remedy,
    dataset: Option<usize>,
    output: Option<u64>,
}

struct Analysis<'a> {
    assessor: Assessor<'a>,
    campaign: &'a Campaign<'a, Cell>,
    scope: &'a Scope,
    /// What has cured cells of each target, the latest first.
    cures: Mutex<Vec<(String, Remedies)>>,
    places: Memo<PlaceKey, Result<Option<Place>>>,
}

impl JobResult for Cell {
    fn job(&self) -> Option<String> {
        Some(self.id.clone())
    }

    /// What was unavailable may have been installed since.
    fn is_provisional(&self) -> bool {
        self.verdict() == Verdict::Unavailable
    }
}

pub fn analyse(
    options: &Options,
    &Context { subject, harness, judge, scope, .. }: &Context,
) -> Result<Box<dyn Presentation>> {
    let plan = Plan::new(subject, options)?;
    let campaign = Campaign::begin(scope, NAME, &harness.sandbox)?;
    let lab = Lab::new(harness, &plan)?;
    let (assessor, (cures, places)) = (Assessor::new(&lab, judge), Default::default());
    let analysis = Analysis { assessor, campaign: &campaign, scope, cures, places };
    let (cells, summary) = analysis.run().map_err(|failure| campaign.journal().keep_log(failure))?;
    drop(analysis);
    let outputs = cells.iter().filter_map(|cell| cell.outputs.as_deref());
    campaign.commit(&summary, &cells, outputs.chain(summary.given_outputs.values().map(String::as_str)))?;
    Ok(Box::new(Results { summary, cells }))
}

pub fn latest(folder: &Path) -> Result<Option<Box<dyn Presentation>>> {
    Ok(store::load(folder, NAME)?
        .map(|(header, cells)| Box::new(Results { summary: header.summary, cells }) as _))
}

impl<'a> Analysis<'a> {
    fn run(&self) -> Result<(Vec<Cell>, Summary)> {
        let Lab { plan, harness, counts, .. } = self.assessor.lab;
        let (jobs, had_earlier) = (harness.subject.jobs, self.campaign.has_earlier());
        // The cells of one build stay together.
        let batch =
            |position: &Position| plan.setups.iter().position(|setup| *setup == position.setup).unwrap_or(0);
        let blank =
            self.blank_cells().into_iter().filter(|(position, _)| self.campaign.owns(batch(position)));
        let blank: Vec<_> =
            blank.map(|work| Job { id: work.1.id.clone(), batch: batch(work.0), work }).collect();
        // One build and its runs show whether the subject reads a file that it did not read before.
        for job in blank.iter().filter(|job| had_earlier && self.scope.resumes && job.batch == blank[0].batch)
        {
            drop(tolerate(self.assessor.lab.trial(&Experiment::plain(job.work.0)))?);
        }
        let Done { results, resumed } = self.campaign.carry_out(&blank, "cells", |open| {
            pool::map("building and running", jobs, open, |(position, cell)| {
                self.assess(position, cell.clone())
            })
            .map(drop)
        })?;
        let cells: Vec<_> = blank.iter().map(|job| job.work.0).zip(results).collect();
        let open: Vec<_> = cells
            .iter()
            .filter(|(_, cell)| cell.unexplained && (cell.reference || plan.finds_causes))
            .collect();
        let explained = pool::map("finding causes", jobs, &open, |(position, cell)| {
            self.explain(position, cell.clone())
        })?;
        let mut explained: HashMap<_, _> =
            explained.into_iter().map(|cell| (cell.id.clone(), cell)).collect();
        let mut cells: Vec<_> =
            cells.into_iter().map(|(_, cell)| explained.remove(&cell.id).unwrap_or(cell)).collect();
        self.group(&mut cells)?;

        let is_named = |cell: &Cell| {
            plan.named_targets.contains(&cell.target)
                || cell.env.is_some()
                || cell.target == plan.rules.reference_target
                    && plan.named_compilers.iter().any(|compiler| compiler.to_string() == cell.compiler)
        };
        let summary = Summary {
            reference: self.reference_in_words(),
            datasets: harness.subject.datasets.iter().map(|dataset| dataset.name.clone()).collect(),
            notices: self.notices(&cells, had_earlier && resumed == 0),
            incomplete: cells.iter().any(|cell| cell.verdict() == Verdict::Unavailable && is_named(cell)),
            resumed,
            builds: counts.builds.load(Relaxed),
            runs: counts.runs.load(Relaxed),
            given_outputs: self.keep_given()?,
            shard: self.scope.shard,
        };
        Ok((cells, summary))
    }

    fn blank_cells(&self) -> Vec<(&'a Position, Cell)> {
        let Lab { plan, harness, .. } = self.assessor.lab;
        let subject = harness.subject;
        let given = plan.positions.first().filter(|_| plan.rules.given.is_some());
        let given =
            given.and_then(|position| self.assessor.absolute(position).ok()).map(|trial| trial.digest);
        let limits = subject.has_time_limit.then_some(subject.limits.time);
        let shared = format!(
            "{} {:?} {given:?} {:?} {limits:?}",
            subject.digest(),
            Rules { given: None, ..plan.rules.clone() },
            self.assessor.judge
        );
        let blank = |position: &'a Position| {
            let Position { setup, variable, dataset } = position;
            let (dataset, target) = (&subject.datasets[*dataset], plan.targets.named(&setup.target).ok());
            let hash = xxh3_64(format!("{shared} {position} {target:?} {dataset:?}").as_bytes());
            let cell = Cell {
                id: format!("{hash:016x}"),
                target: setup.target.clone(),
                compiler: setup.compiler.to_string(),
                flags: setup.flag_text(),
                env: variable.as_ref().map(ToString::to_string),
                dataset: dataset.name.clone(),
                reference: false,
                judgement: Judgement::new(Verdict::Unavailable, String::new()),
                absolute_verdict: None,
                help: None,
                causes: Vec::new(),
                unexplained: false,
                outputs: None,
                group: None,
            };
            (position, cell)
        };
        plan.positions.iter().map(blank).collect()
    }

    fn assess(&self, position: &Position, mut cell: Cell) -> Result<()> {
        if let Some(trial) = self.assessor.assess(position, &mut cell)? {
            if let Some(folder) = &trial.folder {
                let said = xxh3_64(format!("{:?}", trial.complaints).as_bytes());
                self.campaign
                    .journal()
                    .keep_outputs(cell.outputs.insert(format!("{:016x}", trial.digest ^ said)), folder)?;
            }
            cell.unexplained = cell.reference || trial.was_built() && wants_causes(&cell.judgement);
        }
        self.campaign.keep(&cell)
    }

    fn explain(&self, position: &Position, mut cell: Cell) -> Result<Cell> {
        if cell.reference {
            cell.judgement = self.assessor.repeat(position)?;
        }
        let is_wanted =
            wants_causes(&cell.judgement) && (cell.verdict().is_wrong() || self.is_small(position)?);
        cell.unexplained = is_wanted && !self.assessor.lab.plan.finds_causes;
        if is_wanted && !cell.unexplained {
            cell.causes = tolerate(self.causes(position, &cell))?.unwrap_or_else(|failure| {
                vec![Cause::unknown(failure.notice("the experiments could not be made"))]
            });
        }
        self.campaign.keep(&cell).map(|()| cell)
    }

    fn is_small(&self, position: &Position) -> Result<bool> {
        let built = self.assessor.anchor(position).unwrap_or(position.clone());
        Ok(self.assessor.lab.base(&built.setup)?.program.units().len() <= FEW_UNITS)
    }

    /// A cell that gives the reference's output, to experiment on.
    fn partner(&self, position: &Position, cell: &Cell) -> Result<Option<Position>> {
        if let Some(anchor) = self.assessor.anchor(position) {
            return Ok(Some(anchor));
        }
        // The search runs cells of other shards too, so that every shard finds the same.
        let mut equivalent = None;
        for other in self.assessor.lab.plan.positions.iter().filter(|other| other.dataset == position.dataset)
        {
            let mut assessed = cell.clone();
            self.assessor.assess(other, &mut assessed)?;
            match assessed.verdict() {
                Verdict::Identical => return Ok(Some(other.clone())),
                Verdict::Equivalent => _ = equivalent.get_or_insert(other),
                _ => {}
            }
        }
        if equivalent.is_some() {
            return Ok(equivalent.cloned());
        }
        let usual = position.anchor(&self.assessor.lab.plan.rules.reference_target);
        let trial = self.assessor.lab.trial(&Experiment::plain(&usual))?;
        let verdict = trial.judge(&*self.assessor.absolute(position)?, self.assessor.judge, false)?.verdict;
        Ok((!verdict.is_wrong()).then_some(usual))
    }

    fn causes(&self, position: &Position, cell: &Cell) -> Result<Vec<Cause>> {
        let Some(partner) = self.partner(position, cell)? else {
            let evidence = "no cell gives the reference output, so there is nothing to compare with";
            return Ok(vec![Cause::unknown(evidence)]);
        };
        // For an equivalent cell the question is why its bytes differ.
        let (lab, judge) = (self.assessor.lab, cell.verdict().is_wrong().then_some(self.assessor.judge));
        let mut hints = lock(&self.cures).clone();
        hints.sort_by_key(|(target, _)| *target != cell.target);
        let hints: Vec<_> = hints.into_iter().map(|(_, cure)| cure).take(3).collect();
        let Diagnosis { findings, cure } =
            Pair::new(lab, judge, [&partner, position])?.tried()?.explain(&hints)?;
        if let Some(cure) = cure.map(|cure| (cell.target.clone(), cure)) {
            let mut cures = lock(&self.cures);
            cures.retain(|known| *known != cure);
            cures.insert(0, cure);
        }
        let locate = |Finding { mut cause, lead }| {
            let Some(Lead { remedy, experiment }) = judge.and(lead) else { return Ok(cause) };
            let search = Search { lab, judge, remedy, experiment };
            if remedy == Remedy::AddressSanitizer {
                search.add_suspicion(&mut cause)?;
            } else {
                let is_small = self.is_small(position)?;
                let output = lab.trial(&Experiment::plain(position))?.digest;
                let output = (is_small && cause.kind != Kind::Nondeterminism).then_some(output);
                let key = PlaceKey { remedy, dataset: is_small.then_some(position.dataset), output };
                cause.place = self.places.get(key, || search.place())?;
            }
            Ok(cause)
        };
        let unseen = findings.is_empty().then(|| Ok(Cause::unknown("the difference did not show again")));
        findings.into_iter().map(locate).chain(unseen).collect()
    }

    /// Numbers the wrong cells of each data set, so that those which agree with each other share a number.
    fn group(&self, cells: &mut [Cell]) -> Result<()> {
        let subject = self.assessor.lab.harness.subject;
        let mut leaders: HashMap<String, Vec<Trial>> = HashMap::new();
        for cell in cells.iter_mut().filter(|cell| cell.verdict() == Verdict::Different) {
            let Some(name) = &cell.outputs else { continue };
            let trial = Trial::of_folder(&self.campaign.journal().outputs(name), subject)?;
            let known = leaders.entry(cell.dataset.clone()).or_default();
            let agrees = |leader: &Trial| trial.is_like(leader, Some(self.assessor.judge)).unwrap_or(false);
            let same = known.iter().position(|leader| leader.digest == trial.digest);
            let index = same.or_else(|| known.iter().position(agrees)).unwrap_or(known.len());
            known.extend((index == known.len()).then_some(trial));
            cell.group = Some(index + 1);
        }
        Ok(())
    }

    /// Keeps the user's reference beside the cells' outputs, for the report to show.
    fn keep_given(&self) -> Result<BTreeMap<String, String>> {
        let Lab { plan, harness, .. } = self.assessor.lab;
        let (subject, mut kept) = (harness.subject, BTreeMap::new());
        let Some(given) = &plan.rules.given else { return Ok(kept) };
        for (index, dataset) in subject.datasets.iter().enumerate() {
            let (folder, name) = (harness.new_folder()?, format!("given-{}", index + 1));
            subject.copy_given_results(given, dataset, &folder)?;
            self.campaign.journal().replace_outputs(&name, &folder)?;
            kept.insert(dataset.name.clone(), name);
        }
        Ok(kept)
    }

    fn reference_in_words(&self) -> String {
        let rules = &self.assessor.lab.plan.rules;
        match &rules.given {
            _ if rules.local => "each target's gcc -O0".into(),
            Some(path) => {
                crate::paths::relative(path, &self.assessor.lab.harness.subject.root).display().to_string()
            }
            None => format!("{} gcc -O0", rules.reference_target),
        }
    }

    fn notices(&self, cells: &[Cell], nothing_resumed: bool) -> Vec<String> {
        let is_silent = |cell: &Cell| {
            let folder = cell.outputs.as_ref().map(|name| self.campaign.journal().outputs(name));
            folder.and_then(|folder| folder.join("stdout").metadata().ok()).is_none_or(|file| file.len() == 0)
        };
        let has_no_result = self.assessor.lab.harness.subject.outputs.is_empty()
            && !cells.is_empty()
            && cells.iter().all(is_silent);
        let no_result = "the program printed nothing, so only exit statuses were compared; name the files that it writes with --output";
        let all_new = "the program or the settings have changed, so no cell of the last matrix was kept";
        let notices = [has_no_result.then_some(no_result), nothing_resumed.then_some(all_new)];
        notices.into_iter().flatten().map(String::from).collect()
    }
}

/// A difference that the user's tolerance or check allows needs no explanation.
fn wants_causes(judgement: &Judgement) -> bool {
    let is_encoding = |output: &Output| {
        !output.comparison.is_tolerated() && Verdict::from(output.comparison.verdict) == Verdict::Equivalent
    };
    judgement.verdict.is_wrong()
        || judgement.verdict == Verdict::Equivalent && judgement.comparisons.iter().all(is_encoding)
}
