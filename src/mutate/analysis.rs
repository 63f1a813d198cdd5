//! Sets up a campaign: the unmutated build and its runs, the source, and the choice of mutants.

use super::NAME;
use super::building::builder::MutantBuilder;
use super::building::placement::{self, Trial, TrialId};
use super::generation::edits;
use super::generation::{Generator, Sample, Urn};
use super::mutant::{LeftOut, Mutant, Summary, TestRecord};
use super::options::Options;
use super::original::Original;
use super::report::patch;
use super::results::{PROFILE, Results, STACKS};
use super::run::{Effort, Run};
use super::source::omission::Omission;
use super::source::outline::Outline;
use super::source::selection::{Selection, Wishes};
use super::source::sources;
use super::survey::{Surveyor, probes::Probe};
use super::testing::engine::Engine;
use super::testing::evidence;
use super::testing::tester::Tester;
use crate::analysis::Context;
use crate::campaign::{Campaign, Done, Job, JobResult, Scope};
use crate::failure::{Failure, OrCannot, Result, or_notice};
use crate::report::Presentation;
use crate::subject::Program;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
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

/// The code that a campaign may mutate.
struct Code {
    sources: Vec<Outline>,
    selection: Selection,
}

impl<'a> Plan<'a> {
    fn carry_out(&self) -> Result<Results> {
        let wishes = Wishes::new(self.options, self.context.harness)?;
        let (original, probed) = Original::provide(self.context, self.options, wishes.base.as_ref())?;
        let code = self.read_code(&original, &wishes)?;
        let (Original { spec, program, tester, build_time, .. }, sources) = (&original, &code.sources);
        tester.check_repetition(program)?;
        let builder = &MutantBuilder::new(spec, program, sources)?;
        let mut surveyor = Surveyor::new(builder, tester, self.shared, probed);
        let mut sample = self.choose(&code, program, &mut surveyor)?;
        let mut notices = evidence::check(builder, &sample.candidates)?;
        notices.extend(wishes.base.and_then(|base| base.notice));

        let (key, mut trials, mut jobs) = (self.key(), Vec::new(), Vec::new());
        for (batch, candidate) in
            sample.candidates.drain(..).enumerate().filter(|(at, _)| self.campaign.owns(*at))
        {
            let trial = Trial::new(&sources[candidate.edit.file], candidate);
            jobs.push(Job { id: format!("{key} {}", trial.name), batch, work: TrialId(trials.len()) });
            trials.push(trial);
        }
        let (originals, survey, schedules, memory) = Default::default();
        let engine =
            &Engine { builder, tester, trials, build_time: *build_time, shared: self.shared, originals };
        let run = Run {
            engine,
            campaign: self.campaign,
            options: self.options,
            key,
            judging: self.judging(),
            survey,
            schedules,
            memory,
            notices,
        };
        self.run(run, surveyor, &original, &jobs, &code, &sample)
    }

    fn read_code(
        &self,
        Original { program, compiled, test_files, .. }: &Original,
        wishes: &Wishes,
    ) -> Result<Code> {
        let (&Context { subject, .. }, options) = (self.context, self.options);
        if let Some(written) = &self.written {
            let named: Vec<_> = written.iter().map(|edit| edit.name(&subject.root)).collect();
            let is_wanted =
                |name: &str| named.iter().any(|file| file.as_ref().is_none_or(|file| file == name));
            let mut sources = sources::read(program, &is_wanted)?;
            sources::add_named(&mut sources, program, named.iter().flatten())?;
            return Ok(Code { sources, selection: Selection::default() });
        }
        let read = |leaves_out: bool| {
            let usual = |name: &str| {
                let by_text = || Omission::of_text(&std::fs::read(subject.root.join(name)).ok()?);
                Omission::of_file(name)
                    .or(test_files.contains(name).then_some(Omission::Tests))
                    .or_else(by_text)
            };
            let selection = wishes.select(compiled, |name| usual(name).filter(|_| leaves_out))?;
            let sources = sources::read(program, &|name| selection.files.contains(name))?;
            Ok(Code { sources, selection })
        };
        let code: Code = read(!options.everything && !options.paper)?;
        // A program whose only code, or whose named function, is in such a file is meant to be mutated.
        let has_code = |outline: &Outline| {
            outline.statements.iter().any(|statement| code.selection.has(outline, statement.range.start))
                || options.functions.is_empty() && !outline.tokens.is_empty()
        };
        if options.diff.is_some() || code.selection.omitted.is_empty() || code.sources.iter().any(has_code) {
            Ok(code)
        } else {
            read(false)
        }
    }

    /// A replay is to show a run, and a command that compares may come to judge otherwise.
    fn judging(&self) -> Option<String> {
        let (&Context { subject, judge, .. }, options) = (self.context, self.options);
        let how = (&subject.outputs, subject.limits, options.judge.unwrap_or_default(), options.engine);
        (options.replay.is_none() && !judge.has_command())
            .then(|| format!("{how:?} {} {judge:?}", subject.has_time_limit))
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
    fn run(
        &self,
        mut run: Run,
        mut surveyor: Surveyor,
        original: &Original,
        jobs: &[Job<TrialId>],
        code: &Code,
        sample: &Sample,
    ) -> Result<Results> {
        let (&Context { subject, harness, seed, .. }, options) = (self.context, self.options);
        let mut effort = Effort::default();
        let Done { results: mut mutants, resumed } = self.campaign.carry_out(jobs, "mutants", |open| {
            effort = run.decide(&mut surveyor, &Vec::from_iter(open.iter().map(|&&id| id)))?;
            Ok(())
        })?;
        original.keep(&surveyor.probed, &run.survey);
        or_notice(
            run.drop_equivalent(&mut mutants),
            &mut run.notices,
            "equivalent mutants count as survivors",
        )?;
        if !options.no_explain {
            or_notice(
                run.explain(&mut mutants, &original.test_files),
                &mut run.notices,
                "masked mutants are not explained",
            )?;
        }
        let tester = run.engine.tester;
        run.notices.extend(tester.notices());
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
            rebuilt: effort.rebuilt,
            reused: effort.reused,
            runs: tester.runs.load(Relaxed),
            population: sample.population,
            left_out: left_out(&code.selection, sample),
            tests: test_records(tester, &mutants),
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
        Code { sources, selection, .. }: &Code,
        program: &Program,
        surveyor: &mut Surveyor,
    ) -> Result<Sample> {
        let (&Context { subject, seed, .. }, options) = (self.context, self.options);
        if let Some(written) = &self.written {
            let candidates =
                written.iter().zip(1..).map(|(edit, number)| edit.resolve(number, sources, &subject.root));
            return Ok(Sample { candidates: candidates.collect::<Result<_>>()?, ..Sample::default() });
        }
        let flags = program.units().iter().flat_map(|unit| &unit.words).map(|word| word.to_string_lossy());
        let finds_leaks = flags
            .filter(|flag| flag.starts_with("-fsanitize="))
            .any(|flag| flag.contains("address") || flag.contains("leak"));
        let generator = Generator::new(sources, options, finds_leaks);
        let mut urns = generator.urns();
        let is_selected = |urn: &Urn| selection.has(&sources[urn.file], urn.site.range.start);
        urns.iter_mut().for_each(|urns| urns.retain(is_selected));
        if options.covered {
            let probe = |urn: &Urn| {
                let outline = Some(&sources[urn.file]).filter(|outline| !outline.is_in_module)?;
                Some(Probe::Anchor(urn.file, placement::anchor_of(outline, &urn.site.range)?))
            };
            let survey = surveyor.take(urns.iter().flatten().filter_map(probe).collect(), &[])?;
            let runs = |urn: &Urn| {
                sources[urn.file].is_in_module || probe(urn).is_some_and(|probe| !survey.never_reached(probe))
            };
            urns.iter_mut().for_each(|urns| urns.retain(runs));
        }
        let sample = generator.sample(urns, options.mutants.map_or(USUAL_COUNT, |amount| amount.0), seed);
        // With --diff, a change that touches no code is not an error.
        if sample.candidates.is_empty() && options.diff.is_none() {
            return Err(Failure::usage("there is nothing to mutate").help(
                "--files, --exclude, --function, --operators and --covered must leave some code that the build compiles; \
                 --everything adds what is left out by default",
            ));
        }
        Ok(sample)
    }
}

fn left_out(selection: &Selection, sample: &Sample) -> Vec<LeftOut> {
    let reasons: BTreeSet<_> = selection.omitted.values().chain(sample.omitted.keys()).copied().collect();
    let describe = |reason| LeftOut {
        reason,
        files: selection
            .omitted
            .iter()
            .filter(|&(_, other)| *other == reason)
            .map(|(name, _)| name.clone())
            .collect(),
        mutants: sample.omitted.get(&reason).copied().unwrap_or(0),
    };
    reasons.into_iter().map(describe).collect()
}

/// Lists each test that has no parts, and each group that has killed or failed as one.
fn test_records(tester: &Tester, mutants: &[Mutant]) -> Vec<TestRecord> {
    let mut kills = BTreeMap::<_, usize>::new();
    mutants.iter().flat_map(|mutant| &mutant.killed_by).for_each(|name| *kills.entry(name).or_default() += 1);
    let mut records = Vec::new();
    for (_, test) in tester.suite.all() {
        let mut record = |name: &String, seconds| TestRecord {
            name: name.clone(),
            seconds,
            kills: kills.remove(name).unwrap_or(0),
            flaky: tester.is_flaky(name),
        };
        let whole = record(&test.name, Some(test.baseline.elapsed.as_secs_f64()));
        records.extend(Some(whole).filter(|whole| !test.is_group || whole.kills > 0 || whole.flaky));
        records.extend(test.inseparable.iter().map(|name| record(name, None)));
    }
    records
}
