//! Builds the program, records the data sets, explores the other paths, and gathers the results.

use super::NAME;
use super::options::{Options, Ranking, Settings};
use super::paths::{self, Visit};
use super::recording::driver;
use super::recording::lab::{Lab, Recording, Start};
use super::recording::table::Nature;
use super::report::expressions::{Description, describe};
use super::report::notices;
use super::report::presentation::Advice;
use super::results::{Path, Results, Share, Summary, Variable};
use super::tuning::Tuner;
use super::verdicts::injection::{Injector, Refutations};
use super::verdicts::study::{self, Judged, Study};
use super::verdicts::wording::{Entry, Wording, set_integers_apart, with_structs};
use super::verdicts::{budget, regions};
use crate::analysis::Context;
use crate::failure::{OrCannot, Result};
use crate::judge::Judge;
use crate::report::{Presentation, Real};
use crate::run::{pool, progress::Progress};
use crate::store::{self, Draft};
use std::collections::HashSet;
use std::{fs, time::Instant};

pub fn latest(folder: &std::path::Path) -> Result<Option<Box<dyn Presentation>>> {
    let outputs = store::outputs(folder, NAME);
    let stored = store::load(folder, NAME)?;
    Ok(stored
        .map(|(header, variables)| Box::new(Advice { results: header.summary, variables, outputs }) as _))
}

pub fn analyse(
    options: &Options,
    &Context { subject, harness, judge, scope, seed }: &Context,
) -> Result<Box<dyn Presentation>> {
    let given = options.settle(&subject.config, judge.relative_tolerance(), seed)?;
    let draft = Draft::begin(&scope.folder, NAME)?;
    let (shared, mut settings) = (harness.new_folder()?, given.clone());
    let program = driver::build(harness, &mut settings, Default::default(), false)
        .map_err(|failure| draft.keep_log(failure))?;
    let [plain, brief] =
        [vec![], vec!["brief".into()]].map(|arguments| subject.datasets[0].with_arguments(arguments));
    let lab = Lab::new(program, &settings, &shared);
    let starts = match settings.function {
        Some(_) => {
            let inputs = lab.record(Start::new(&brief, Vec::new()))?.inputs;
            vec![Start::new(&plain, driver::first_witness(&inputs, settings.seed))]
        }
        None => subject.datasets.iter().map(|dataset| Start::new(dataset, Vec::new())).collect(),
    };
    let advice = Analysis { lab: &lab, given: &given, judge, draft: &draft }.carry_out(&starts)?;
    draft.commit(&advice.results, &advice.variables)?;
    Ok(Box::new(advice))
}

/// The steps that follow the build, and what they share.
struct Analysis<'a, 'b> {
    lab: &'b Lab<'a>,
    /// The settings before the first build.
    given: &'b Settings,
    judge: &'b Judge,
    draft: &'b Draft,
}

/// One study for each path, the likeliest first, and the paths as they are reported and exported.
struct Ranked<'a, 'b> {
    studies: Vec<&'b Study<'a, 'b>>,
    paths: Vec<Path>,
}

impl<'a> Analysis<'a, '_> {
    fn carry_out(&self, starts: &[Start<'a>]) -> Result<Advice> {
        let (lab, settings, began) = (self.lab, self.lab.settings, Instant::now());
        let mut visits =
            pool::map("recording", lab.jobs(), starts, |start| lab.record(start.clone()).map(Visit::new))?;
        notices::check_names(settings, &visits)?;
        let progress = Progress::start("analysing", 1);
        let mut findings =
            visits.iter().map(|visit| study::examine(lab, visit, lab.jobs())).collect::<Result<Vec<_>>>()?;
        drop(progress);
        let failures: Vec<_> =
            visits.iter().flat_map(|visit| visit.recording.run.outcome.failure.clone()).collect();
        let gaps = paths::explore(lab, &mut visits, began.elapsed() / starts.len() as u32)?;
        findings.extend(pool::map("analysing paths", lab.jobs(), &visits[starts.len()..], |visit| {
            study::examine(lab, visit, 1)
        })?);
        let study = |(visit, findings)| Study { visit, used: study::variables(visit), findings };
        let studies: Vec<_> = visits.iter().zip(findings).map(study).collect();

        let Ranked { studies: ranked, mut paths } = self.rank(&studies, starts.len())?;
        let rank_of = |id| ranked.iter().position(|study| study.visit.route.id == id).unwrap_or(0);
        let ranks: Vec<_> = studies.iter().map(|study| rank_of(study.visit.route.id)).collect();
        let wording = Wording::new(&lab.program);
        for (path, study) in paths.iter_mut().zip(&ranked) {
            path.turns = regions::turns(&wording, study, &ranked);
        }
        let recordings: Vec<_> = visits[..starts.len()].iter().map(|visit| &visit.recording).collect();
        let repeat = || notices::repetition(lab, &recordings);
        let (repeated, regions) =
            pool::both(lab.jobs(), repeat, || regions::regions(lab, &wording, &studies, &ranks, &paths));
        let regions::Regions { functions, blocks } = regions?;
        let mut notices = notices::incompleteness(settings, &wording, &visits, &gaps);
        let complete = notices.is_empty() && failures.is_empty();
        notices.extend(repeated?);
        notices.extend(notices::others(settings, &visits[..starts.len()]));
        let warnings = lab.program.notices().iter().filter(|notice| notice.is_warning());
        notices.extend(warnings.map(ToString::to_string));

        let mut judged = study::join(&studies[..starts.len()]);
        judged.retain(|variable| variable.place.nature != Nature::Result);
        notices.extend(notices::headers(&judged));
        for Recording { start, run, .. } in &recordings {
            self.draft.keep_outputs(&format!("exact/{}", start.dataset.name), &run.outcome.outputs)?;
        }
        // The budget, injection and tuning compare runs with the data sets' outputs, so those must be good.
        let can_compare = failures.is_empty() && recordings.iter().any(|exact| !exact.outputs.is_empty());
        let tolerance = settings.tolerance.filter(|_| can_compare);
        let budget = tolerance.map(|tolerance| budget::share(lab, &recordings, &judged, tolerance));
        let (shares, error_with_bits) =
            budget.transpose()?.map(|budget| (budget.shares, budget.error)).unzip();
        let injector = settings.inject.filter(|_| can_compare).map(|level| Injector {
            lab,
            judge: self.judge,
            draft: self.draft,
            level,
            recordings: &recordings,
        });
        let injected = injector.map(|injector| injector.all(&judged, &ranked, &mut notices)).transpose()?;
        let (injection, refuted) = injected.map(|all| (all.injection, all.refuted)).unzip();
        let tuner = tolerance.filter(|_| settings.tunes).map(|tolerance| Tuner {
            lab,
            given: self.given,
            judge: self.judge,
            recordings: &recordings,
            tolerance,
            is_sloppy: Default::default(),
        });
        let tuning = tuner.map(|tuner| tuner.tune(self.draft, &mut notices)).transpose()?;

        let variables = variables(&wording, &judged, shares.unwrap_or_default(), refuted.unwrap_or_default());
        let approximable = variables.iter().filter(|variable| variable.is_approximable()).count();
        let summary = Summary {
            complete,
            paths: paths.len(),
            approximable,
            critical: variables.len() - approximable,
            operations: recordings.iter().map(|exact| exact.tape.nodes().len() as u64 - 1).sum(),
            runs: lab.runs(),
            datasets: starts.iter().map(|start| start.dataset.name.clone()).collect(),
            function: settings.function.clone(),
            max_gain: settings.max_gain,
            rank: settings.rank,
            regression: settings.regression,
            tolerance,
            error_with_bits: error_with_bits.map(Real),
            notices,
            failures,
        };
        let branches = regions::branches(lab, &wording, &studies, &ranks);
        let results = Results { summary, paths, functions, blocks, branches, injection, tuning };
        Ok(Advice { results, variables, outputs: store::outputs(self.draft.folder(), NAME) })
    }

    /// The first `dataset_count` studies are those of the data sets.
    fn rank<'c>(&self, studies: &'c [Study<'a, 'c>], dataset_count: usize) -> Result<Ranked<'a, 'c>> {
        let (settings, mut seen) = (self.lab.settings, HashSet::new());
        let takers = |study: &Study| -> Vec<String> {
            let visits = studies[..dataset_count].iter().map(|other| other.visit);
            let same = visits.filter(|visit| visit.route.id == study.visit.route.id);
            same.map(|visit| visit.recording.start.dataset.name.clone()).collect()
        };
        let mut ranked: Vec<_> = studies.iter().filter(|study| seen.insert(study.visit.route.id)).collect();
        ranked.sort_by_cached_key(|study| {
            let Visit { route, recording } = study.visit;
            let share = if settings.rank == Ranking::Data { takers(study).len() } else { 0 };
            // The same chances in another order may round differently, so only six decimals count.
            let likelihood = (route.probability.ln() * 1e6) as i64;
            std::cmp::Reverse((share, recording.problem().is_none(), route.depth, likelihood))
        });
        let folder = self.lab.harness.new_folder()?;
        let finish = |(rank, Description { mut path, text, smt }): (usize, Description)| {
            for (extension, contents) in [("txt", text), ("smt2", smt)] {
                fs::write(folder.join(format!("path-{}.{extension}", rank + 1)), contents)
                    .or_cannot("write to", &folder)?;
            }
            let datasets = takers(ranked[rank]);
            if settings.rank == Ranking::Data {
                path.probability = datasets.len() as f64 / dataset_count as f64;
            }
            if rank > 0 && datasets.is_empty() {
                path.inputs.iter_mut().for_each(|input| input.curves.clear());
            }
            Ok(Path { most_likely: rank == 0, datasets, ..path })
        };
        let descriptions = pool::map("", self.lab.jobs(), &ranked, |study| Ok(describe(study, settings)))?;
        let paths = descriptions.into_iter().enumerate().map(finish).collect::<Result<_>>()?;
        self.draft.keep_outputs("paths", &folder).map(|()| Ranked { studies: ranked, paths })
    }
}

fn variables(
    wording: &Wording,
    judged: &[Judged],
    shares: Vec<Share>,
    mut refuted: Refutations,
) -> Vec<Variable> {
    let mut shares = shares.into_iter();
    let entries = judged.iter().map(|judged| {
        let (share, refuted) = (shares.next().unwrap_or_default(), refuted.remove(&judged.place.key));
        let shown = Variable { share, refuted, ..wording.variable(judged) };
        Entry { place: judged.place, assessment: &judged.assessment, shown }
    });
    with_structs(&set_integers_apart(entries.collect()), |field, name| {
        let mut whole =
            Variable { name: name.into(), holds: "struct".into(), share: Share::default(), ..field.clone() };
        whole.advice.reason = format!("its worst field is `{}`: {}", field.name, field.advice.reason);
        whole
    })
}
