//! Sets up a campaign: the unmutated build and its runs, the source, and the choice of mutants.

use super::NAME;
use super::building::builder::MutantBuilder;
use super::building::placement::{self, Trial, TrialId};
use super::building::runtime;
use super::generation::edits;
use super::generation::operators::Operator;
use super::generation::{Candidate, Generator, Urn};
use super::mutant::{Mutant, Summary};
use super::options::{self, Options};
use super::report::patch;
use super::results::{PROFILE, Results, STACKS};
use super::run::Run;
use super::source::outline::Outline;
use super::source::selection::Selection;
use super::source::sources;
use super::survey::{Survey, Surveyor, probes::Probe};
use super::testing::engine::Engine;
use super::testing::evidence;
use super::testing::tester::Tester;
use crate::analysis::Context;
use crate::campaign::{Campaign, Done, Job, JobResult, Scope};
use crate::failure::{Failure, OrCannot, Result, or_notice, tolerate};
use crate::report::Presentation;
use crate::run::progress::Progress;
use crate::subject::Program;
use crate::toolchain::{BuildSpec, Toolset};
use clap::ValueEnum;
use std::path::Path;
use xxhash_rust::xxh3::xxh3_64;

const USUAL_COUNT: usize = 1000;

impl JobResult for Mutant {
    fn job(&self) -> Option<String> {
        Some(format!("{} {}", self.campaign, self.id))
    }
}

pub fn analyse(options: &Options, context: &Context) -> Result<Box<dyn Presentation>> {
    let &Context { subject, harness, scope, .. } = context;
    let options = &options.over(&subject.config)?;
    let written = match (&options.replay, &options.edits) {
        (Some(id), _) => Some(vec![patch::stored(&scope.folder, id)?.into()]),
        (_, Some(file)) => Some(edits::read(
            &Some(subject.root.join(file)).filter(|file| file.exists()).unwrap_or(file.clone()),
        )?),
        _ => None,
    };
    let shared = harness.new_folder()?;
    // A replay must not replace the campaign that it is from.
    let aside = Scope::whole(&shared);
    let scope = if options.replay.is_some() { &aside } else { scope };
    let campaign = Campaign::begin(scope, NAME, &harness.sandbox)?;
    let plan = Plan { context, options, written, shared: &shared, campaign: &campaign, scope };
    let results = plan.carry_out().map_err(|failure| campaign.journal().keep_log(failure))?;
    campaign.commit(&results.summary, &results.mutants, [PROFILE])?;
    Ok(Box::new(results))
}

/// What the user asked of a campaign, and where it keeps its work.
struct Plan<'a> {
    context: &'a Context<'a>,
    options: &'a Options,
    /// The user's mutants, which take the place of generated ones.
    written: Option<Vec<edits::Written>>,
    /// A folder that runs may write to.
    shared: &'a Path,
    campaign: &'a Campaign<'a, Mutant>,
    scope: &'a Scope,
}

/// The unmutated program, which has passed on every data set.
struct Original<'a> {
    spec: BuildSpec,
    program: Program<'a>,
    tester: Tester<'a>,
}

impl<'a> Plan<'a> {
    fn carry_out(&self) -> Result<Results> {
        let selection = Selection::new(self.options, self.context.harness)?;
        let original = self.build_original()?;
        let sources = self.read_sources(&original, &selection)?;
        let Original { spec, program, tester } = &original;
        tester.check_repetition(program)?;
        let builder = &MutantBuilder::new(spec, program, &sources)?;
        let mut surveyor = Surveyor::new(builder, tester, self.shared);
        let candidates = self.choose(&sources, &mut surveyor, &selection)?;
        let guard = builder.runtime(runtime::GUARD)?;
        let notices = evidence::check(program, &sources, &candidates)?;

        let (key, mut trials, mut jobs) = (self.key(), Vec::new(), Vec::new());
        for (batch, candidate) in candidates.into_iter().enumerate().filter(|(at, _)| self.campaign.owns(*at))
        {
            let trial = Trial::new(&sources[candidate.edit.file], candidate);
            jobs.push(Job { id: format!("{key} {}", trial.name), batch, work: TrialId(trials.len()) });
            trials.push(trial);
        }
        let (shared, originals) = (self.shared, Default::default());
        let engine = &Engine { builder, tester, trials, guard, shared, originals };
        let rebuilds_all = self.options.engine == Some(options::Engine::Rebuild);
        let run =
            Run { engine, campaign: self.campaign, rebuilds_all, key, survey: Survey::default(), notices };
        self.run(run, surveyor, &jobs)
    }

    fn build_original(&self) -> Result<Original<'a>> {
        let (&Context { subject, harness, judge, .. }, toolset) = (self.context, Toolset::native_clang()?);
        let attempt = |flags| {
            let _progress = Progress::start("building", 1);
            let spec = BuildSpec { jobs: subject.jobs, ..BuildSpec::new(toolset.clone(), flags) };
            let program = harness.build(spec.clone())?;
            let tester = Tester::new(&program, judge, self.options.judge.unwrap_or_default());
            tolerate(tester.map(|tester| Original { spec, program, tester }))
        };
        // Clang fuses a multiply-add that it can fold, and a switch or a probe keeps it from folding.
        // But a program's tests may need the flags that it came with.
        attempt(vec!["-ffp-contract=off".into()])?.or_else(|_| attempt(Vec::new())?)
    }

    fn read_sources(&self, original: &Original, selection: &Selection) -> Result<Vec<Outline>> {
        let &Context { subject, .. } = self.context;
        let named: Vec<_> = self.written.iter().flatten().map(|edit| edit.name(&subject.root)).collect();
        let is_wanted = |name: &str| match self.written {
            Some(_) => named.iter().any(|file| file.as_ref().is_none_or(|file| file == name)),
            None => selection.has_file(name),
        };
        let mut sources = sources::read(subject, &original.program, &is_wanted)?;
        sources::add_named(&mut sources, &original.program, named.iter().flatten())?;
        Ok(sources)
    }

    /// Hashes the settings that a mutant's result depends on.
    fn key(&self) -> String {
        let &Context { subject, judge, .. } = self.context;
        let (datasets, limits) = (&subject.datasets, subject.has_time_limit.then_some(subject.limits.time));
        let (criterion, engine) = (self.options.judge.unwrap_or_default(), self.options.engine);
        let settings =
            format!("{} {datasets:?} {limits:?} {judge:?} {criterion:?} {engine:?}", subject.digest());
        format!("{:016x}", xxh3_64(settings.as_bytes()))
    }

    /// Decides the mutants that have no result yet, explains the masked, and sums them all up.
    fn run(&self, mut run: Run, surveyor: Surveyor, jobs: &[Job<TrialId>]) -> Result<Results> {
        let (&Context { subject, harness, seed, .. }, options) = (self.context, self.options);
        let mut rebuilt = 0;
        let Done { results: mut mutants, resumed } = self.campaign.carry_out(jobs, "mutants", |open| {
            rebuilt = run.decide(surveyor, &Vec::from_iter(open.iter().map(|&&id| id)))?;
            Ok(())
        })?;
        if !options.no_explain {
            or_notice(run.explain(&mut mutants), &mut run.notices, "masked mutants are not explained")?;
        }
        let profile = harness.new_folder()?;
        std::fs::write(profile.join(STACKS), &run.survey.folded).or_cannot("write to", &profile)?;
        self.campaign.journal().replace_outputs(PROFILE, &profile)?;
        let sources = run.engine.builder.sources;
        let continuous = sources.iter().map(|outline| outline.continuous_variables).sum();
        let discrete = sources.iter().map(|outline| outline.discrete_variables).sum();
        let summary = Summary {
            engine: options.engine.unwrap_or_default(),
            judge: options.judge.unwrap_or_default(),
            seed,
            paper: options.paper,
            datasets: subject.datasets.iter().map(|dataset| dataset.name.clone()).collect(),
            notices: run.notices,
            fail_under: options.fail_under,
            resumed,
            rebuilt,
            variables: [("continuous".into(), continuous), ("discrete".into(), discrete)].into(),
            entropy: run.survey.flows,
            shard: self.scope.shard,
            diff: options.diff.clone(),
        };
        Ok(Results { summary, mutants })
    }

    /// Takes the user's mutants, or else samples some from the selected code.
    fn choose(
        &self,
        sources: &[Outline],
        surveyor: &mut Surveyor,
        selection: &Selection,
    ) -> Result<Vec<Candidate>> {
        let (&Context { subject, seed, .. }, options) = (self.context, self.options);
        if let Some(written) = &self.written {
            let numbered = written.iter().zip(1..);
            return numbered.map(|(edit, number)| edit.resolve(number, sources, &subject.root)).collect();
        }
        let generator = Generator { sources, is_paper: options.paper };
        let mut operators = Operator::value_variants().to_vec();
        operators.retain(|operator| options.operators.is_empty() || options.operators.contains(operator));
        let mut urns: Vec<_> = operators.into_iter().map(|operator| generator.urns(operator)).collect();
        let is_selected = |urn: &Urn| selection.has(&sources[urn.file], urn.site.range.start);
        urns.iter_mut().for_each(|urns| urns.retain(is_selected));
        if options.covered {
            let probe = |urn: &Urn| {
                Some(Probe::Anchor(urn.file, placement::anchor_of(&sources[urn.file], &urn.site.range)?))
            };
            let survey = surveyor.take(urns.iter().flatten().filter_map(probe).collect(), &[])?;
            let runs = |urn: &Urn| probe(urn).is_some_and(|probe| !survey.never_reached(probe));
            urns.iter_mut().for_each(|urns| urns.retain(runs));
        }
        let candidates = generator.sample(urns, options.mutants.map_or(USUAL_COUNT, |amount| amount.0), seed);
        // With --diff, a change that touches no code is not an error.
        if candidates.is_empty() && options.diff.is_none() {
            return Err(Failure::usage("there is nothing to mutate").help(
                "--files, --function, --operators and --covered must leave some code that the build compiles",
            ));
        }
        Ok(candidates)
    }
}
