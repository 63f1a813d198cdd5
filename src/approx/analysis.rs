//! Builds the program, records the data sets, explores the other paths, and gathers the results.

use super::NAME;
use super::instrument::Mode;
use super::options::{Options, Ranking, Settings};
use super::paths::{self, Visit};
use super::recording::lab::{LONG_TRIAL_TIME, Lab, Recording, Start};
use super::recording::table::Nature;
use super::recording::yardstick::Yardstick;
use super::recording::{driver, long};
use super::report::expressions::{Description, describe};
use super::report::notices;
use super::report::presentation::Advice;
use super::results::{Path, Results, Share, Summary, Variable};
use super::tuning::{Tuner, vouch};
use super::verdicts::injection::{Injector, Refutations};
use super::verdicts::study::{self, Judged, Study};
use super::verdicts::wording::{Entry, Wording, set_integers_apart, with_structs};
use super::verdicts::{budget::Sharer, pointers, regions};
use crate::analysis::Context;
use crate::failure::{OrCannot, Result};
use crate::judge::{Judge, Verdict};
use crate::report::{Presentation, Real};
use crate::run::{pool, progress::Progress};
use crate::store::{self, Draft};
use crate::subject::result_in;
use std::collections::HashSet;
use std::fs;
use std::time::{Duration, Instant};

/// The tolerance of `--tune` and `--search-bits`, where the user gives none.
const USUAL_TOLERANCE: f64 = 1e-6;
/// After tuning a long program, variables are tried until it has all taken as long as so many builds and runs.
const PATIENCE: u32 = 50;
const LEAST_TRIAL_TIME: Duration = Duration::from_secs(1);
const STDOUT: &str = "stdout";

pub fn latest(folder: &std::path::Path) -> Result<Option<Box<dyn Presentation>>> {
    let outputs = store::outputs(folder, NAME);
    let stored = store::load(folder, NAME)?;
    Ok(stored
        .map(|(header, variables)| Box::new(Advice { results: header.summary, variables, outputs }) as _))
}

pub fn analyse(options: &Options, context: &Context) -> Result<Box<dyn Presentation>> {
    let &Context { subject, harness, scope, .. } = context;
    let given = options.settle(&subject.config, context.seed)?;
    let (draft, judge) = (Draft::begin(&scope.folder, NAME)?, context.judge.with_relative(given.tolerance));
    let (shared, mut settings) = (harness.new_folder()?, given.clone());
    let program = driver::build(harness, &mut settings, Default::default(), Mode::Recording)
        .map_err(|failure| draft.keep_log(failure))?;
    let [plain, brief] =
        [vec![], vec!["brief".into()]].map(|arguments| subject.datasets[0].with_arguments(arguments));
    let mut lab = Lab::new(program, &settings, &judge, &shared);
    let starts = match settings.function {
        Some(_) => {
            let inputs = lab.record(Start::new(&brief, Vec::new()))?.inputs;
            vec![Start::new(&plain, driver::first_witness(&inputs, settings.seed))]
        }
        None => subject.datasets.iter().map(|dataset| Start::new(dataset, Vec::new())).collect(),
    };
    let began = Instant::now();
    let recordings = long::record_all(&mut lab, &given, &starts)?;
    let mut strict = Yardstick::new(subject, &judge, USUAL_TOLERANCE);
    strict.is_budget = true;
    choose_results(&mut lab, &mut strict, &recordings)?;
    let analysis =
        Analysis { context, lab: &lab, given: &given, judge: &judge, strict: &strict, draft: &draft };
    let advice = analysis.carry_out(recordings.into_iter().map(Visit::new).collect(), began)?;
    draft.commit(&advice.results, &advice.variables)?;
    Ok(Box::new(advice))
}

/// Leaves stdout out of the results where it varies by itself and there is more to go by. Without a budget,
/// marks alone name the results.
fn choose_results(lab: &mut Lab, strict: &mut Yardstick, recordings: &[Recording]) -> Result<()> {
    let is_marked = recordings.iter().any(|recording| recording.outputs.is_marked);
    let is_needed = !is_marked && lab.yardstick.needs_runs(recordings[0].reference());
    let is_asked = !is_marked || lab.yardstick.is_budget || lab.settings.tunes || lab.settings.searches_bits;
    let mut is_steady = true;
    for recording in recordings.iter().filter(|recording| is_asked && !is_needed && lab.can_try(recording)) {
        let again = lab.disturb(&recording.start, &Default::default())?;
        let [right, other] =
            [&recording.run, &again].map(|run| result_in(&run.outcome.outputs, STDOUT.as_ref()));
        is_steady &= strict.judge.compare(STDOUT.as_ref(), &right, &other)?.verdict != Verdict::Different;
    }
    strict.counts_stdout = is_steady || !is_marked;
    lab.yardstick.counts_stdout = is_steady && (!is_marked || lab.yardstick.is_budget);
    Ok(())
}

/// The steps that follow the recording, and what they share.
struct Analysis<'a, 'b> {
    context: &'b Context<'b>,
    lab: &'b Lab<'a>,
    /// The settings before the first build.
    given: &'b Settings,
    judge: &'b Judge,
    /// What bits and tuning must keep to.
    strict: &'b Yardstick<'a>,
    draft: &'b Draft,
}

/// One study for each path, the likeliest first, and the paths as they are reported and exported.
struct Ranked<'a, 'b> {
    studies: Vec<&'b Study<'a, 'b>>,
    paths: Vec<Path>,
}

impl<'a> Analysis<'a, '_> {
    /// `visits` are those of the data sets, whose recording `began` then.
    fn carry_out(&self, mut visits: Vec<Visit<'a>>, began: Instant) -> Result<Advice> {
        let (lab, settings, count) = (self.lab, self.lab.settings, visits.len());
        notices::check_names(settings, &visits)?;
        let progress = Progress::start("analysing", 1);
        let mut findings =
            visits.iter().map(|visit| study::examine(lab, visit, lab.jobs())).collect::<Result<Vec<_>>>()?;
        drop(progress);
        let failures: Vec<_> =
            visits.iter().flat_map(|visit| visit.recording.run.outcome.failure.clone()).collect();
        let gaps = paths::explore(lab, &mut visits, began.elapsed() / count as u32)?;
        findings.extend(pool::map("analysing paths", lab.jobs(), &visits[count..], |visit| {
            study::examine(lab, visit, 1)
        })?);
        let study = |(visit, findings)| Study { visit, used: study::variables(visit), findings };
        let studies: Vec<_> = visits.iter().zip(findings).map(study).collect();

        let Ranked { studies: ranked, mut paths } = self.rank(&studies, count)?;
        let rank_of = |id| ranked.iter().position(|study| study.visit.route.id == id).unwrap_or(0);
        let ranks: Vec<_> = studies.iter().map(|study| rank_of(study.visit.route.id)).collect();
        let wording = Wording::new(&lab.program);
        for (path, study) in paths.iter_mut().zip(&ranked) {
            path.turns = regions::turns(&wording, study, &ranked);
        }
        let recordings: Vec<_> = visits[..count].iter().map(|visit| &visit.recording).collect();
        let repeat = || notices::repetition(lab, &recordings);
        let (repeated, regions) =
            pool::both(lab.jobs(), repeat, || regions::regions(lab, &wording, &studies, &ranks, &paths));
        let regions::Regions { functions, blocks } = regions?;
        let mut notices = notices::incompleteness(settings, &wording, &visits, &gaps);
        let complete = notices.is_empty() && failures.is_empty();
        notices.extend(repeated?);
        notices.extend(notices::others(lab, &visits[..count]));
        let warnings = lab.program.notices().iter().filter(|notice| notice.is_warning());
        notices.extend(warnings.map(ToString::to_string));

        // KLEE's inputs have no values of their own, so every path is as good as the first.
        let is_symbolic = recordings.iter().any(|exact| exact.tape.header().has_symbols != 0);
        let counted = if is_symbolic { &studies[..] } else { &studies[..count] };
        let mut judged = study::join(counted);
        judged.retain(|variable| variable.place.nature != Nature::Result);
        notices.extend(notices::headers(&judged));
        for Recording { start, run, .. } in &recordings {
            self.draft.keep_outputs(&format!("exact/{}", start.dataset.name), &run.outcome.outputs)?;
        }
        // The budget, injection and tuning compare runs with the data sets' outputs, so those must be good.
        let can_compare = failures.is_empty() && recordings.iter().any(|exact| lab.can_try(exact));
        let wants_bits =
            (lab.yardstick.is_budget || settings.tunes) && !(settings.tunes && lab.is_summarising);
        let sharer = Sharer { lab, yardstick: self.strict, recordings: &recordings };
        let budget = (can_compare && (wants_bits || settings.searches_bits))
            .then(|| sharer.share(&judged))
            .transpose()?;
        let injector = settings.inject.filter(|_| can_compare).map(|level| Injector {
            lab,
            judge: self.judge,
            draft: self.draft,
            level,
            recordings: &recordings,
        });
        let injected = injector.map(|injector| injector.all(&judged, &ranked, &mut notices)).transpose()?;
        let (injection, refuted) = injected.map(|all| (all.injection, all.refuted)).unzip();
        let tuner = Tuner {
            context: self.context,
            lab,
            given: self.given,
            yardstick: self.strict,
            recordings: &recordings,
        };
        let tuned = (can_compare && settings.tunes)
            .then(|| tuner.tune(&judged, self.draft, &mut notices))
            .transpose()?
            .flatten();
        tuned.iter().for_each(|tuned| vouch(lab, &tuned.tuning, &mut judged));
        if lab.tunes_first() {
            let left = tuned.as_ref().map(|tuned| (tuned.cost * PATIENCE).saturating_sub(began.elapsed()));
            let time = left.map_or(LONG_TRIAL_TIME, |left| left.clamp(LEAST_TRIAL_TIME, LONG_TRIAL_TIME));
            study::try_the_rest(lab, counted, &mut judged, time)?;
        }
        let tuning = tuned.map(|tuned| tuned.tuning);
        notices.extend(notices::untried(&judged));

        let shares = budget.as_ref().map_or(&[][..], |budget| &budget.shares);
        let variables = variables(&wording, counted, &judged, shares, refuted.unwrap_or_default());
        let approximable = variables.iter().filter(|variable| variable.is_approximable()).count();
        let summary = Summary {
            complete,
            paths: paths.len(),
            approximable,
            critical: variables.len() - approximable,
            operations: recordings.iter().map(|exact| exact.tape.nodes().len() as u64 - 1).sum(),
            runs: lab.runs(),
            datasets: recordings.iter().map(|exact| exact.start.dataset.name.clone()).collect(),
            function: settings.function.clone(),
            max_gain: settings.max_gain,
            rank: settings.rank,
            regression: settings.regression,
            tolerance: budget.as_ref().map(|budget| budget.tolerance).or(settings.tolerance),
            error_with_bits: budget.map(|budget| Real(budget.error)),
            notices,
            failures,
        };
        let branches = regions::branches(lab, &wording, &studies, &ranks);
        let seen: Vec<_> = counted.iter().map(|study| &study.visit.recording).collect();
        let unanalysed = notices::unanalysed(&wording, &seen);
        let results = Results { summary, paths, functions, blocks, branches, unanalysed, injection, tuning };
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
    studies: &[Study],
    judged: &[Judged],
    shares: &[Share],
    mut refuted: Refutations,
) -> Vec<Variable> {
    let (mut shares, pointed) = (shares.iter().cloned(), pointers::data(studies, judged));
    let entries = judged.iter().map(|judged| {
        let (share, refuted) = (shares.next().unwrap_or_default(), refuted.remove(&judged.place.key));
        let data = pointed.get(&judged.place.key).and_then(|data| wording.data(data));
        let shown = Variable { share, refuted, data, ..wording.variable(judged) };
        Entry { place: judged.place, assessment: &judged.assessment, shown }
    });
    with_structs(&set_integers_apart(entries.collect()), |field, name| {
        let mut whole = Variable {
            name: name.into(),
            holds: "struct".into(),
            share: Share::default(),
            data: None,
            ..field.clone()
        };
        whole.advice.reason = format!("its worst field is `{}`: {}", field.name, field.advice.reason);
        whole
    })
}
