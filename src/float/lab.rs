//! Runs the builds of one analysis, and reads what they record.

pub use super::builds::Variant;

use super::builds::{Build, Builds};
use super::choices::{Arithmetic, Tricks};
use super::findings::checks::Labels;
use super::findings::events::Events;
use super::findings::records::{self, Records};
use super::findings::sources::Sources;
use super::function::{Launch, Sampler};
use crate::failure::{Failure, Result};
use crate::run::{Limits, pool};
use crate::subject::{self, Dataset, Harness, Outcome, Program};
use std::io::Read;
use std::time::Duration;
use std::{collections::HashMap, fs::File, ops::Range, path::Path};

/// Only so much of each output is searched for labels and for numbers.
const MOST_BYTES: u64 = 16 << 20;

/// A job is what to run on: a data set, or a block of a function's samples.
pub struct Job<'a> {
    pub id: String,
    pub dataset: &'a Dataset,
    pub samples: Range<usize>,
}

/// These are variables for the runtime, each with its value.
pub type Variables = Vec<(&'static str, String)>;

/// A request asks for one run.
pub struct Request<'j> {
    pub job: &'j Job<'j>,
    pub limits: Limits,
    /// They come on top of the lab's own.
    pub variables: Variables,
    /// Whether to keep all the files that it writes, and not just the declared ones.
    pub keeps_written: bool,
}

impl<'j> Request<'j> {
    pub fn new(job: &'j Job<'j>, limits: Limits) -> Self {
        Self { job, limits, variables: Vec::new(), keeps_written: false }
    }
}

/// A run is how the program ended, and what its runtime recorded.
pub struct Run {
    pub outcome: Outcome,
    /// `None` if no instrumented program started.
    pub records: Option<Records>,
    pub events: Events,
    /// A function's results, encoded.
    pub samples: String,
}

/// The lab holds the builds of one analysis.
pub struct Lab<'a> {
    pub harness: &'a Harness<'a>,
    /// With `--function`, it stands in for the data sets.
    pub sampler: Option<Sampler<'a>>,
    pub sources: Sources,
    /// Every run gets these.
    pub variables: Variables,
    pub builds: Builds<'a>,
    /// How long each job's first run has taken, by the job's id.
    first_times: HashMap<String, Duration>,
    /// The most ranks that a run has had. They wait for each other by spinning, and crawl unless each has a core.
    ranks: usize,
}

/// Gives the start of a file that a run left. One that cannot be read has no numbers.
pub fn start_of(file: &Path) -> Vec<u8> {
    let mut bytes = Vec::new();
    let _ = File::open(file).and_then(|file| file.take(MOST_BYTES).read_to_end(&mut bytes));
    bytes
}

pub fn labels_of(outcome: &Outcome) -> Labels {
    let mut labels = Labels::default();
    outcome.files().values().for_each(|file| labels.add(&start_of(file)));
    labels
}

impl<'a> Lab<'a> {
    pub fn new(harness: &'a Harness, sampler: Option<Sampler<'a>>, trick_mode: Tricks) -> Self {
        let (sources, variables, first_times) = Default::default();
        Self {
            harness,
            sampler,
            sources,
            variables,
            builds: Builds::new(harness, trick_mode),
            first_times,
            ranks: 1,
        }
    }

    pub fn build(&mut self, variant: Variant) -> Result<Build<'a>> {
        self.builds.get(variant, self.sampler.as_mut())
    }

    /// Does some work, and meanwhile makes a build for later, if there is a core to spare.
    pub fn while_building<T>(&mut self, variant: Option<Variant>, work: impl FnOnce(&mut Self) -> T) -> T {
        let has_room = self.harness.subject.jobs > self.ranks && !self.harness.shares_folders();
        let is_due =
            |&variant: &Variant| has_room && self.sampler.is_none() && self.builds.find(variant).is_none();
        let Some(variant) = variant.filter(is_due) else { return work(self) };
        let builder = self.builds.builder.clone();
        let (build, result) = pool::both(2, || builder.build(variant, "", None), || work(self));
        self.builds.add(variant, build);
        result
    }

    /// Makes the runs side by side. `label` is for the progress bar.
    pub fn run(&mut self, variant: Variant, label: &str, requests: &[Request]) -> Result<Vec<Run>> {
        let build = self.build(variant)?;
        let runs = self.run_build(&build, variant, label, requests)?;
        if !runs.iter().any(|run| build.has_failed_to_be(variant, run.records.as_ref())) {
            return Ok(runs);
        }
        self.builds.stop_remaking();
        self.run(variant, label, requests)
    }

    fn run_build(
        &mut self,
        build: &Build,
        variant: Variant,
        label: &str,
        requests: &[Request],
    ) -> Result<Vec<Run>> {
        let (relinked, build) = (build.relinked.as_deref(), &*build.program);
        let (sampler, shared, bits) =
            (&self.sampler, &self.variables, variant.arithmetic().and_then(Arithmetic::bits));
        let at_once = (self.harness.subject.jobs / self.ranks).max(1);
        let outcomes = pool::map(label, at_once, requests, |request| {
            let &Request { job, limits, keeps_written, .. } = request;
            let variables = [&shared[..], &request.variables].concat();
            if let Some(sampler) = sampler {
                return sampler.run(
                    &Launch { build, dataset: job.dataset, limits, variables: &variables, bits },
                    job.samples.clone(),
                );
            }
            let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
            let job =
                subject::Job { variables, keeps_written, relinked, ..subject::Job::new(job.dataset, limits) };
            Ok((String::new(), build.run(&job)?))
        })?;
        for (request, (_, outcome)) in requests.iter().zip(&outcomes) {
            self.first_times.entry(request.job.id.clone()).or_insert(outcome.elapsed);
        }
        outcomes.into_iter().map(|(samples, outcome)| self.read(build, outcome, samples)).collect()
    }

    pub fn first_time(&self, job: &Job) -> Duration {
        self.first_times.get(&job.id).copied().unwrap_or_default()
    }

    fn read(&mut self, build: &Program, outcome: Outcome, samples: String) -> Result<Run> {
        let mut records = records::read_latest(&outcome.results).map_err(|_| {
            Failure::subject("the program damaged errflow's records while it ran").help(
                "look for a write through a stray pointer, with -fsanitize=address in a build of your own",
            )
        })?;
        self.ranks = records.iter().fold(self.ranks, |most, records| most.max(records.ranks as usize));
        self.sampler.iter().zip(&mut records).for_each(|(sampler, records)| sampler.adopt(records));
        let (name, lines) =
            (|file: &Path| build.relative(file), |file: &Path| build.source_lines(file).to_vec());
        let mut events =
            records.as_ref().map(|records| self.sources.interpret(records, name, lines)).unwrap_or_default();
        if !events.slight.is_empty() || !events.zeros.is_empty() {
            self.sources.tell_checks(&mut events, &labels_of(&outcome));
        }
        Ok(Run { outcome, records, events, samples })
    }
}
