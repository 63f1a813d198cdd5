//! Provides the unmutated program with its measured tests: from a kept build where it can, and else by the
//! build command.

use super::building::builder::runs_its_programs;
use super::building::compiler::Compiler;
use super::building::runtime;
use super::options::{Criterion, Engine, Options};
use super::reuse::kept::{Kept, KeptSurvey};
use super::reuse::narrowing::{self, Narrowing};
use super::source::changes::Base;
use super::source::omission::Omission;
use super::source::sources;
use super::survey::Probed;
use super::survey::reach::Survey;
use super::testing::suite::Suite;
use super::testing::tester::Tester;
use crate::analysis::Context;
use crate::failure::{Failure, Result, tolerate};
use crate::run::bundle::Bundle;
use crate::run::progress::Progress;
use crate::subject::Program;
use crate::subject::keeping::{EditedSource, Listing};
use crate::toolchain::cache::{Cache, Entry, Key};
use crate::toolchain::{BuildSpec, Toolset, support};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// The unmutated program, which has passed on every data set.
pub struct Original<'a> {
    pub spec: BuildSpec,
    pub program: Program<'a>,
    pub tester: Tester<'a>,
    pub build_time: Duration,
    /// The subject's own files that the build compiled or included.
    pub compiled: BTreeSet<String>,
    /// The files of the tests themselves.
    pub test_files: BTreeSet<String>,
    /// It is absent if this build is not to be kept.
    slot: Option<Slot<'a>>,
}

/// Where the cache keeps this subject's build, with the subject's folder as it was before any build.
struct Slot<'a> {
    cache: &'a Cache,
    key: Key,
    listing: Listing,
}

/// The maker of an [`Original`].
struct Provider<'a, 'b> {
    context: &'a Context<'a>,
    options: &'b Options,
    base: Option<&'b Base<'a>>,
    toolset: Toolset,
    guard: PathBuf,
}

impl<'a> Original<'a> {
    /// Also gives what an earlier campaign has built of the program with probes. `base` is that of `--diff`.
    pub fn provide(
        context: &'a Context<'a>,
        options: &Options,
        base: Option<&Base<'a>>,
    ) -> Result<(Self, Probed)> {
        let (harness, toolset) = (context.harness, Toolset::native_clang()?);
        let guard = runtime::compile(harness, &toolset, runtime::GUARD)?;
        let provider = Provider { context, options, base, toolset, guard };
        let slot = harness.cache().zip(harness.key_of_build()).and_then(|(cache, key)| {
            let key = key.with(format!("mutate {:?} {:?}", context.subject.datasets, provider.criterion()));
            Some(Slot { cache, key, listing: Listing::take(harness)? })
        });
        match tolerate(slot.as_ref().map_or(Ok(None), |slot| provider.restore(slot)))? {
            Ok(Some((original, Some(inherited)))) => return Ok((original, inherited)),
            Ok(Some((original, None))) => return Ok((Self { slot, ..original }, Probed::default())),
            Ok(None) => {}
            Err(failure) => log::info!("{}", failure.notice("the kept build is not used")),
        }
        // Clang fuses a multiply-add that it can fold, and a switch or a probe keeps it from folding.
        // But a program's tests may need the flags that it came with.
        let original =
            provider.build(vec!["-ffp-contract=off".into()])?.or_else(|_| provider.build(Vec::new())?)?;
        Ok((Self { slot, ..original }, Probed::default()))
    }

    /// Leaves the build and its survey in the cache, if a later campaign could use them.
    pub fn keep(&self, probed: &Probed, survey: &Survey) {
        let (program, suite, mut bundle) = (&self.program, &self.tester.suite, Bundle::default());
        // Ninja goes by the times in its own records, and would build a restored folder again.
        let may_build = suite.tests.iter().filter(|test| !test.start.skips_build()).any(|test| {
            test.baseline.opened.iter().flatten().any(|file| Path::new(file).ends_with(".ninja_log"))
        });
        let Some(slot) = self.slot.as_ref().filter(|_| !may_build && !runs_its_programs(program)) else {
            return;
        };
        let Some(build) = program.keep(&slot.listing, &mut bundle) else { return };
        let survey = KeptSurvey::new(program, suite, probed, survey, &mut bundle);
        let (flags, test_files) = (self.spec.flags.clone(), self.test_files.clone());
        if let Some(product) =
            bundle.close(&Kept { build, flags, build_time: self.build_time, test_files, survey })
        {
            slot.cache.put(&slot.key, &Entry { product, ..Entry::default() });
        }
    }
}

impl<'a> Provider<'a, '_> {
    fn criterion(&self) -> Criterion {
        self.options.judge.unwrap_or_default()
    }

    fn spec(&self, flags: Vec<String>) -> BuildSpec {
        let &Context { subject, harness, .. } = self.context;
        let mut spec = BuildSpec { jobs: subject.jobs, ..BuildSpec::new(self.toolset.clone(), flags) };
        (spec.avoids_precompiled, spec.afterwards) = (true, subject.test_preparation());
        spec.linking.added = vec![(&self.guard).into(), support::runtime_archive(&harness.support()).into()];
        spec
    }

    fn measure(&self, program: &Program) -> Result<Suite> {
        Suite::measure(program, self.criterion() == Criterion::Exit)
    }

    fn original(
        &self,
        spec: BuildSpec,
        program: Program<'a>,
        suite: Suite,
        build_time: Duration,
    ) -> Result<Original<'a>> {
        let compiled = sources::compiled_files(&program)?;
        let mut test_files = program.test_sources(suite.all().map(|(_, test)| &test.start));
        test_files
            .extend(compiled.iter().filter(|name| Omission::of_file(name) == Some(Omission::Tests)).cloned());
        let mut tester = Tester::new(&program, suite, self.context.judge, self.criterion());
        tester.keeps_output = self.options.replay.is_some();
        Ok(Original { spec, program, tester, build_time, compiled, test_files, slot: None })
    }

    /// The inner failure is that of the tests.
    fn build(&self, flags: Vec<String>) -> Result<Result<Original<'a>>> {
        let (progress, began, spec) = (Progress::start("building", 1), Instant::now(), self.spec(flags));
        let (program, build_time) = (self.context.harness.build(spec.clone())?, began.elapsed());
        drop(progress);
        tolerate(self.measure(&program).and_then(|suite| self.original(spec, program, suite, build_time)))
    }

    /// It gives no objects with probes where a new survey is to take the kept one's place.
    fn restore(&self, slot: &Slot) -> Result<Option<(Original<'a>, Option<Probed>)>> {
        let Some((bundle, kept)) =
            slot.cache.get(&slot.key).and_then(|entry| Bundle::open::<Kept>(entry.product))
        else {
            return Ok(None);
        };
        let changed = || Failure::subject("more has changed than the texts of sources");
        let edits = kept.build.edits(&slot.listing, &bundle).ok_or_else(changed)?;
        let (spec, progress) =
            (self.spec(kept.flags.clone()), Progress::start("restoring the last build", 1));
        let old = kept.build.restore(self.context.harness, spec.clone(), &bundle)?;
        let compiled = sources::compiled_files(&old)?;
        let survey = kept.survey.as_ref();
        let narrowing =
            survey.map(|survey| self.narrow(&old, survey, &edits, &compiled)).transpose()?.flatten();
        drop(progress);
        let program = if edits.is_empty() && narrowing.is_none() {
            old
        } else {
            let (compiler, need) =
                (Compiler::new(&old, &self.toolset)?, narrowing.as_ref().map(|narrowing| &narrowing.need));
            old.renew(&kept.build, &bundle, &edits, need, &|words, folder| compiler.run(words, folder))?
        };
        let suite = match survey.zip(narrowing.as_ref()) {
            Some((survey, narrowing)) => Suite::measure_some(&program, &survey.tests, &narrowing.tests)?,
            None => self.measure(&program)?,
        };
        if program.builds_when_run() || program.has_run_outdated() {
            return Err(Failure::subject("the tests now use more of the build"));
        }
        let (active, all) = (suite.active().count(), suite.tests.len());
        log::info!("the kept build is used, with {} edited files and {active} of {all} tests", edits.len());
        // Edits that concern every test would do so in each later campaign too, until a new survey takes them in.
        let serves =
            |survey: &&KeptSurvey| narrowing.is_some() || edits.is_empty() || survey.footprints.is_empty();
        let probed =
            survey.filter(serves).map(|survey| survey.inherit(&program, &edits, &bundle)).transpose()?;
        let mut original = self.original(spec, program, suite, kept.build_time)?;
        if narrowing.is_some() {
            original.compiled.extend(compiled);
            original.test_files.extend(kept.test_files.iter().cloned());
        }
        Ok(Some((original, probed)))
    }

    /// Only `--diff` tells beforehand where the mutants are.
    fn narrow(
        &self,
        old: &Program,
        survey: &KeptSurvey,
        edits: &[EditedSource],
        compiled: &BTreeSet<String>,
    ) -> Result<Option<Narrowing>> {
        let Options { edits: written, replay, engine, paper, .. } = self.options;
        let needs_all = written.is_some() || replay.is_some() || *engine == Some(Engine::Rebuild) || *paper;
        let Some(base) = self.base.filter(|_| !needs_all && !survey.footprints.is_empty()) else {
            return Ok(None);
        };
        narrowing::narrow(old, survey, edits, &base.changes(compiled.iter())?)
    }
}
