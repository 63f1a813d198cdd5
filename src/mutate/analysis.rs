//! Sets up a campaign: the unmutated build and its runs, the source, and the choice of mutants.

use super::NAME;
use super::building::forge::Forge;
use super::building::{placement, runtime};
use super::generation::edits;
use super::generation::operators::Operator;
use super::generation::{Candidate, Generator, Urn};
use super::mutant::{Mutant, Summary};
use super::options::Options;
use super::report::patch;
use super::report::presentation::Results;
use super::run::Run;
use super::source::outline::Outline;
use super::source::selection::Selection;
use super::source::sources;
use super::survey::{Probe, Survey, Surveyor};
use super::testing::engine::{Engine, Trial};
use super::testing::evidence;
use super::testing::tester::Tester;
use crate::analysis::Context;
use crate::campaign::{Campaign, Done, Job, JobResult, Scope};
use crate::failure::{Failure, OrCannot, Result, or_notice, tolerate};
use crate::judge::Judge;
use crate::report::Presentation;
use crate::run::progress::Progress;
use crate::store;
use crate::subject::Workshop;
use crate::toolchain::{BuildSpec, Toolset};
use clap::ValueEnum;
use std::path::Path;
use xxhash_rust::xxh3::xxh3_64;

const USUAL_COUNT: usize = 1000;
/// The folder of stored outputs that holds the calls of the unmutated run, and their file.
const PROFILE: &str = "profile";
const STACKS: &str = "stacks.folded";

pub fn stacks_in(outputs: &Path) -> String {
    let bytes = std::fs::read(outputs.join(PROFILE).join(STACKS)).unwrap_or_default();
    String::from_utf8_lossy(&bytes).into()
}

pub fn load(folder: &Path) -> Result<Option<Results>> {
    Ok(store::load(folder, NAME)?.map(|(header, mutants)| Results { summary: header.summary, mutants }))
}

pub fn latest(folder: &Path) -> Result<Option<Box<dyn Presentation>>> {
    Ok(load(folder)?.map(|results| Box::new(results) as _))
}

impl JobResult for Mutant {
    fn job(&self) -> Option<String> {
        Some(format!("{} {}", self.campaign, self.id))
    }
}

pub fn analyse(
    options: &Options,
    &Context { subject, workshop, judge, scope, seed }: &Context,
) -> Result<Box<dyn Presentation>> {
    let options = &options.over(&subject.config)?;
    let written = match (&options.replay, &options.edits) {
        (Some(id), _) => Some(vec![patch::stored(&scope.folder, id)?.into()]),
        (_, Some(file)) => Some(edits::read(
            &Some(subject.root.join(file)).filter(|file| file.exists()).unwrap_or(file.clone()),
        )?),
        _ => None,
    };
    let shared = workshop.new_folder()?;
    // A replay must not replace the campaign that it is from.
    let aside = Scope::whole(&shared);
    let scope = if options.replay.is_some() { &aside } else { scope };
    let campaign = Campaign::begin(scope, NAME, &workshop.sandbox)?;
    let plan = Plan { workshop, options, judge, seed, shared: &shared, campaign: &campaign, scope };
    let (summary, mutants) =
        plan.carry_out(written).map_err(|failure| campaign.journal().keep_log(failure))?;
    campaign.commit(&summary, &mutants, [PROFILE])?;
    Ok(Box::new(Results { summary, mutants }))
}

struct Plan<'a> {
    workshop: &'a Workshop<'a>,
    options: &'a Options,
    judge: &'a Judge,
    seed: u64,
    shared: &'a Path,
    campaign: &'a Campaign<'a, Mutant>,
    scope: &'a Scope,
}

impl Plan<'_> {
    fn carry_out(&self, written: Option<Vec<edits::Written>>) -> Result<(Summary, Vec<Mutant>)> {
        let (workshop, subject, options) = (self.workshop, self.workshop.subject, self.options);
        let selection = Selection::new(options, workshop)?;
        let toolset = Toolset::native_clang()?;
        let criterion = options.judge.unwrap_or_default();
        let start = |flags: &[&str]| {
            let _progress = Progress::start("building", 1);
            let order = BuildSpec {
                jobs: subject.jobs,
                ..BuildSpec::new(toolset.clone(), flags.iter().map(|&flag| flag.into()).collect())
            };
            let base = workshop.build(order.clone())?;
            Ok::<_, Failure>(
                tolerate(Tester::new(workshop, self.judge, criterion, &base))?
                    .map(|tester| (order, base, tester)),
            )
        };
        // Clang fuses a multiply-add that it can fold, and a switch or a probe keeps it from folding.
        // But a program's tests may need its own flags.
        let (order, base, tester) = start(&["-ffp-contract=off"])?.or_else(|_| start(&[])?)?;

        let resources = workshop
            .tool(&[order.toolset.cc[0].clone().into(), "-print-resource-dir".into()], &subject.root)?;
        let named: Vec<_> = written.iter().flatten().map(|edit| edit.name(&subject.root)).collect();
        let is_wanted = |name: &str| match &written {
            Some(_) => named.iter().any(|own| own.as_ref().is_none_or(|own| own == name)),
            None => selection.has_file(name),
        };
        let mut sources =
            sources::read(subject, &base, String::from_utf8_lossy(&resources).trim(), &is_wanted)?;
        sources::add_named(&mut sources, &base, named.iter().flatten())?;
        tester.check_repetition(&base)?;
        let forge = Forge::new(workshop, &order, &base, &sources)?;
        let mut surveyor = Surveyor::new(&forge, &tester, self.shared);
        let candidates = match &written {
            Some(edits) => edits
                .iter()
                .zip(1..)
                .map(|(edit, number)| edit.resolve(number, &sources, &subject.root))
                .collect(),
            None => self.generate(&sources, &mut surveyor, &selection),
        }?;
        let guard = forge.runtime(runtime::GUARD)?;
        let notices = evidence::check(&base, &sources, &candidates)?;
        let ours = candidates.into_iter().enumerate().filter(|(batch, _)| self.campaign.owns(*batch));
        let (batches, trials): (Vec<_>, _) = ours
            .map(|(batch, candidate)| (batch, Trial::new(&sources[candidate.edit.file], candidate)))
            .unzip();
        let engine = Engine {
            forge: &forge,
            tester: &tester,
            trials,
            guard,
            shared: self.shared,
            originals: Default::default(),
        };

        let (datasets, limits) = (&subject.datasets, subject.has_time_limit.then_some(subject.limits.time));
        let key = format!(
            "{} {datasets:?} {limits:?} {:?} {criterion:?} {:?}",
            subject.digest(),
            self.judge,
            options.engine
        );
        let mut run = Run {
            engine: &engine,
            options,
            campaign: self.campaign,
            key: format!("{:016x}", xxh3_64(key.as_bytes())),
            survey: Survey::default(),
            notices,
        };
        let job = |(work, (batch, trial)): (usize, (usize, &Trial))| Job {
            id: format!("{} {}", run.key, trial.id),
            batch,
            work,
        };
        let jobs: Vec<_> = batches.into_iter().zip(&engine.trials).enumerate().map(job).collect();
        let mut rebuilt = 0;
        let Done { results: mut mutants, resumed } = self.campaign.carry_out(&jobs, "mutants", |open| {
            run.decide(surveyor, &Vec::from_iter(open.iter().map(|&&index| index)))
                .map(|count| rebuilt = count)
        })?;
        if !options.no_explain {
            or_notice(run.explain(&mut mutants), &mut run.notices, "masked mutants are not explained")?;
        }
        let profile = workshop.new_folder()?;
        std::fs::write(profile.join(STACKS), &run.survey.folded).or_cannot("write to", &profile)?;
        self.campaign.journal().replace_outputs(PROFILE, &profile)?;
        let variables = |kind: usize| sources.iter().map(|outline| outline.variables[kind]).sum();
        let summary = Summary {
            engine: options.engine.unwrap_or_default(),
            judge: criterion,
            seed: self.seed,
            paper: options.paper,
            datasets: datasets.iter().map(|dataset| dataset.name.clone()).collect(),
            notices: run.notices,
            fail_under: options.fail_under,
            resumed,
            rebuilt,
            variables: [("continuous".into(), variables(0)), ("discrete".into(), variables(1))].into(),
            entropy: run.survey.flows,
            shard: self.scope.shard,
            diff: options.diff.clone(),
        };
        Ok((summary, mutants))
    }

    fn generate(
        &self,
        sources: &[Outline],
        surveyor: &mut Surveyor,
        selection: &Selection,
    ) -> Result<Vec<Candidate>> {
        let options = self.options;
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
        let candidates =
            generator.sample(urns, options.mutants.map_or(USUAL_COUNT, |amount| amount.0), self.seed);
        // A change that touches no code is no mistake.
        if candidates.is_empty() && options.diff.is_none() {
            return Err(Failure::usage("there is nothing to mutate").help(
                "--files, --function, --operators and --covered must leave some code that the build compiles",
            ));
        }
        Ok(candidates)
    }
}
