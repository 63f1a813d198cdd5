//! Builds the subject in each way that `float` needs, once, and runs those builds.

use super::NAME;
use super::choices::{Arithmetic, Tricks};
use super::findings::checks::Labels;
use super::findings::events::Events;
use super::findings::records::{self, Records};
use super::findings::sources::Sources;
use super::function::{Launch, Sampler};
use super::instrument::Shadowing;
use crate::failure::{Failure, Result};
use crate::run::{Limits, pool};
use crate::subject::{self, Dataset, Extras, Harness, Outcome, Program};
use crate::toolchain::spec::Languages;
use crate::toolchain::{BuildSpec, Notice, Toolset};
use std::io::Read;
use std::time::{Duration, Instant};
use std::{collections::HashMap, fs::File, ops::Range, path::Path, rc::Rc};

/// Only so much of each output is searched for labels and for numbers.
const MOST_BYTES: u64 = 16 << 20;

/// A variant is one way to build the subject.
#[derive(Clone, Copy, PartialEq)]
pub enum Variant {
    Untraced(Arithmetic),
    Traced(Arithmetic),
    /// As the user ships it: with its own fast-math flags, and nothing added.
    Shipping,
}

impl Variant {
    fn arithmetic(self) -> Option<Arithmetic> {
        match self {
            Self::Untraced(arithmetic) | Self::Traced(arithmetic) => Some(arithmetic),
            Self::Shipping => None,
        }
    }
}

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
    pub first_build_time: Duration,
    trick_mode: Tricks,
    /// Whether a file of the subject reads exception flags, which the shadows in all others must then hide.
    hides_flags: bool,
    builds: Vec<(Variant, Result<Rc<Program<'a>>>)>,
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
        let (sources, variables, builds, first_times, first_build_time) = Default::default();
        Self {
            harness,
            sampler,
            sources,
            variables,
            trick_mode,
            hides_flags: false,
            builds,
            first_times,
            first_build_time,
            ranks: 1,
        }
    }

    pub fn program(&mut self, variant: Variant) -> Result<Rc<Program<'a>>> {
        if let Some((_, known)) = self.builds.iter().find(|(known, _)| *known == variant) {
            return known.clone();
        }
        let began = Instant::now();
        let mut built = self.build(variant).map(Rc::new);
        if self.builds.is_empty() {
            self.first_build_time = began.elapsed();
        }
        let shares_flags = |program: &Rc<Program>| {
            program.units().len() > 1 && program.notices().contains(&Notice::ReadsExceptionFlags)
        };
        if built.as_ref().is_ok_and(shares_flags) && !std::mem::replace(&mut self.hides_flags, true) {
            built = self.build(variant).map(Rc::new);
        }
        self.builds.push((variant, built.clone()));
        built
    }

    /// Does some work, and meanwhile makes a build for later, if there is a core to spare.
    pub fn while_building<T>(&mut self, variant: Variant, work: impl FnOnce(&mut Self) -> T) -> T {
        let (harness, is_built) = (self.harness, self.builds.iter().any(|(known, _)| *known == variant));
        if is_built
            || self.sampler.is_some()
            || harness.subject.jobs <= self.ranks
            || harness.shares_folders()
        {
            return work(self);
        }
        let spec = self.spec(variant);
        let build = || harness.build_with(spec?, Extras { label: "", ..Extras::default() });
        let (built, result) = pool::both(2, build, || work(self));
        self.builds.push((variant, built.map(Rc::new)));
        result
    }

    fn spec(&self, variant: Variant) -> Result<BuildSpec> {
        let (jobs, is_traced) = (self.harness.subject.jobs, matches!(variant, Variant::Traced(_)));
        let spec = match variant.arithmetic() {
            Some(arithmetic) => {
                let shadowing = Shadowing::new(arithmetic, self.trick_mode, is_traced)?;
                BuildSpec::instrumented(NAME, shadowing.hiding_flags(self.hides_flags), jobs)?
            }
            None => BuildSpec { jobs, ..BuildSpec::new(Toolset::native_clang()?, Vec::new()) },
        };
        Ok(spec.with_languages(Languages::All))
    }

    fn build(&mut self, variant: Variant) -> Result<Program<'a>> {
        let spec = self.spec(variant)?;
        let label = match variant {
            _ if self.builds.is_empty() => "building",
            Variant::Untraced(arithmetic) if arithmetic.is_disturbed() => "building again for disturbed runs",
            Variant::Untraced(_) => "building again with more precision",
            Variant::Traced(_) => "building again to trace the causes",
            Variant::Shipping => "building again with fast-math",
        };
        let bits = variant.arithmetic().and_then(Arithmetic::bits);
        let mut write =
            self.sampler.as_mut().map(|sampler| move |program: &Program| sampler.driver(program, bits));
        let driver = write.as_mut().map(|write| write as _);
        self.harness.build_with(spec, Extras { label, driver, ..Extras::default() })
    }

    /// Makes the runs side by side. `label` is for the progress bar.
    pub fn run(&mut self, variant: Variant, label: &str, requests: &[Request]) -> Result<Vec<Run>> {
        let build = &*self.program(variant)?;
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
            let job = subject::Job { variables, keeps_written, ..subject::Job::new(job.dataset, limits) };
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
