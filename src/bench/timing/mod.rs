//! The timed runs: one at a time, in rounds that each run every variant on every data set.

pub mod checker;
pub mod gate;
pub mod schedule;
pub mod size;
pub mod variant;

use super::settings::{LAYOUTS, Settings};
use crate::failure::{Failure, Result};
use crate::run::{Task, Usage, progress::Progress, sandbox::Access};
use crate::statistics::median;
use crate::store::Draft;
use crate::subject::{Dataset, Harness, Job};
use checker::Checker;
use schedule::Layout;
use std::time::{Duration, Instant};
use variant::Variant;

const PADDING_VARIABLE: &str = "ERRFLOW_PADDING";

/// The time and the resources that one timed run took, with its memory layout.
#[derive(Clone, Copy, Default)]
pub struct Run {
    pub elapsed: Duration,
    pub usage: Usage,
    pub layout: Layout,
}

impl Run {
    pub fn cpu(&self) -> Duration {
        self.usage.cpu()
    }
}

/// Writes a time in the unit that suits it.
pub fn time(seconds: f64) -> String {
    match seconds {
        0.0 => "0".into(),
        ..1e-4 => format!("{:.1} µs", seconds * 1e6),
        ..0.01 => format!("{:.2} ms", seconds * 1e3),
        ..1.0 => format!("{:.1} ms", seconds * 1e3),
        _ => format!("{seconds:.3} s"),
    }
}

/// The median of one of the runs' times, in seconds.
pub fn median_of(runs: &[Run], time: impl Fn(&Run) -> Duration) -> f64 {
    median(runs.iter().map(|run| time(run).as_secs_f64()))
}

/// The peak memory that a program which does nothing seems to have, since it starts as a copy of the supervisor.
pub fn memory_floor(harness: &Harness) -> Result<u64> {
    let (log, sandbox) = (harness.new_folder()?.join("log"), &harness.sandbox);
    let task = Task::new(vec!["/bin/true".into()], "/".as_ref(), [&log; 2], harness.subject.limits);
    Ok(sandbox.lease(Access::Read(sandbox.base()))?.run(&task)?.usage.peak_memory)
}

/// The first run of a series that went wrong.
pub struct Mistake {
    /// Such as "run 3".
    pub run: String,
    pub what: String,
    /// The program crashed or the like, and was not run again.
    pub is_fatal: bool,
}

/// The runs of one variant on one data set.
pub struct Series<'a> {
    pub variant: &'a Variant<'a>,
    pub dataset: &'a Dataset,
    pub runs: Vec<Run>,
    pub mistake: Option<Mistake>,
    /// Whether its first run left nothing to check. Only a data set's first series is asked.
    pub is_silent: bool,
    /// The data set's place among the subject's.
    group: usize,
}

impl Series<'_> {
    /// Compares it with the series before it, if that is the same variant of the baseline of `--against`.
    pub fn change_from(&self, before: &Self, percent: Option<f64>) -> Option<gate::Change> {
        let are_right = before.mistake.is_none() && self.mistake.is_none();
        (before.variant.origin.is_some() && are_right)
            .then(|| gate::compare(&before.runs, &self.runs, percent))?
    }
}

#[derive(Clone, Copy)]
enum Round {
    WarmUp(usize),
    Timed(usize, Layout),
}

/// Draws the order of a round. The two series of a pair stay together, so that they meet the same load.
fn shuffle(order: &mut [usize], has_pairs: bool, random: &mut fastrand::Rng) {
    if has_pairs {
        let pairs = order.as_chunks_mut::<2>().0;
        random.shuffle(pairs);
        pairs.iter_mut().for_each(|pair| random.shuffle(pair));
    } else {
        random.shuffle(order);
    }
}

/// Runs and times every series, and has each output checked.
pub struct Stopwatch<'a> {
    harness: &'a Harness<'a>,
    draft: &'a Draft,
    checkers: Vec<Checker<'a>>,
    /// By data set, and within each by variant.
    series: Vec<Series<'a>>,
    has_gate: bool,
}

impl<'a> Stopwatch<'a> {
    /// There is a checker for each data set. A variant of the baseline of `--against` comes before the subject's.
    pub fn new(
        harness: &'a Harness,
        variants: &'a [Variant],
        checkers: Vec<Checker<'a>>,
        draft: &'a Draft,
    ) -> Self {
        let series = (0..checkers.len()).flat_map(|group| {
            variants.iter().map(move |variant| Series {
                variant,
                dataset: &variant.programs[0].harness.subject.datasets[group],
                runs: Vec::new(),
                mistake: None,
                is_silent: false,
                group,
            })
        });
        Self { harness, draft, series: series.collect(), checkers, has_gate: variants[0].origin.is_some() }
    }

    pub fn measure(mut self, settings: &Settings) -> Result<Vec<Series<'a>>> {
        let timed =
            (1..).zip(schedule::layouts(settings.seed)).map(|(number, layout)| Round::Timed(number, layout));
        let mut rounds = (1..=settings.warmup).map(Round::WarmUp).chain(timed);
        let typical = self.first_round(rounds.next().expect("the rounds are endless"))?;
        let remaining = settings.warmup + settings.runs.unwrap_or(schedule::rounds(typical)) - 1;
        let mut random = fastrand::Rng::with_seed(settings.seed);
        let mut order: Vec<_> = (0..self.series.len()).collect();
        let mut play = |stopwatch: &mut Self, progress: &Progress, count: usize| {
            rounds.by_ref().take(count).try_for_each(|round| {
                shuffle(&mut order, settings.against.is_some(), &mut random);
                order
                    .iter()
                    .try_for_each(|&index| stopwatch.run(index, round, false).map(|()| progress.advance()))
            })
        };
        let progress = Progress::start("timing", remaining * self.series.len());
        play(&mut self, &progress, remaining)?;
        drop(progress);
        let further = if settings.runs.is_none() {
            schedule::most_rounds(typical) - schedule::rounds(typical)
        } else {
            0
        };
        for _ in 0..further / LAYOUTS {
            if self.is_settled(settings.fail_slower) {
                break;
            }
            play(&mut self, &Progress::start("timing further, since the verdict is close", 1), LAYOUTS)?;
        }
        Ok(self.series)
    }

    fn is_settled(&self, percent: Option<f64>) -> bool {
        let mut changes = self.series.windows(2).filter_map(|pair| pair[1].change_from(&pair[0], percent));
        changes.all(|change| change.settled)
    }

    /// It goes in order, so that the baseline sets the reference. Returns the mean time of a run.
    fn first_round(&mut self, round: Round) -> Result<Duration> {
        let (progress, started) = (Progress::start("first runs", self.series.len()), Instant::now());
        for index in 0..self.series.len() {
            let is_baseline = index == 0 || self.series[index - 1].group != self.series[index].group;
            self.run(index, round, is_baseline)?;
            progress.advance();
        }
        Ok(started.elapsed() / self.series.len() as u32)
    }

    fn run(&mut self, index: usize, round: Round, sets_reference: bool) -> Result<()> {
        let Series { variant, dataset, runs, mistake, is_silent, group } = &mut self.series[index];
        if mistake.as_ref().is_some_and(|mistake| mistake.is_fatal) {
            return Ok(());
        }
        let (name, mut layout) = match round {
            Round::WarmUp(number) => (format!("warm-up run {number}"), Layout::default()),
            Round::Timed(number, layout) => (format!("run {number}"), layout),
        };
        layout.link_order %= variant.programs.len();
        let variables = vec![(PADDING_VARIABLE.into(), "x".repeat(layout.padding).into())];
        // Watching shows that the built program is what runs, and would distort a timed run.
        let is_watched = sets_reference && matches!(round, Round::WarmUp(_));
        let (program, job) =
            (&variant.programs[layout.link_order], Job::new(dataset, self.harness.subject.limits));
        let fail = |failure: String| match variant.origin {
            Some(_) => Failure::subject(format!("{}: {failure}", variant.name())),
            None => Failure::subject(failure),
        };
        if sets_reference && !is_watched && program.harness.subject.runs_in_shell() {
            let watched = program.run(&Job { is_watched: true, ..Job::new(dataset, job.limits) })?;
            watched.failure.map_or(Ok(()), |failure| Err(fail(failure)))?;
        }
        let outcome =
            program.run(&Job { variables, is_watched, counts_instructions: self.has_gate, ..job })?;
        let name = if layout.link_order == 0 { name } else { name + ", with its objects in another order" };
        match outcome.failure.clone() {
            Some(failure) if sets_reference => return Err(fail(failure)),
            Some(what) => *mistake = Some(Mistake { run: name, what, is_fatal: true }),
            None => {
                let objection = self.checkers[*group].objection(&outcome)?;
                if let (Some(what), None) = (objection, &mistake) {
                    *mistake = Some(Mistake { run: name, what, is_fatal: false });
                }
                if let Round::Timed(..) = round {
                    runs.push(Run { elapsed: outcome.elapsed, usage: outcome.usage, layout });
                }
            }
        }
        if sets_reference {
            *is_silent = self.checkers[*group].finds_nothing(&outcome)?;
            return self.draft.keep_outputs(&dataset.name, &outcome.outputs);
        }
        outcome.discard();
        Ok(())
    }
}
