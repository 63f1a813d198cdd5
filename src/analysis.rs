//! What every analysis is, the one list of them, and how one is carried out.

use crate::campaign::{Division, Scope};
use crate::config::ConfigFile;
use crate::failure::{Failure, Kind, Result};
use crate::judge::{self, Judge};
use crate::patch::Patch;
use crate::report::{Baseline, Diagnostic, Presentation, Stale};
use crate::run::lock;
use crate::store::{self, Draft};
use crate::subject::{Harness, HarnessSettings, Request, Subject};
use crate::toolchain::Instrumenter;
use crate::{approx, bench, fix, float, logging, matrix, mutate};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use std::path::{Path, PathBuf};

/// Every analysis, in the order in which they are run and shown.
pub const ANALYSES: [Entry; 5] = [
    Entry::of::<float::Options>(),
    Entry::of::<approx::Options>(),
    Entry::of::<matrix::Options>(),
    Entry::of::<bench::Options>(),
    Entry::of::<mutate::Options>(),
];

/// Every command that stores results. `fix` has no table of its own, and `check` does not run it.
pub fn with_results() -> impl Iterator<Item = Entry> {
    ANALYSES.into_iter().chain([Entry::of::<fix::Fixing<float::Options>>()])
}

/// An analysis, as the struct of its settings. They override its table in `errflow.toml`, so the
/// default is the analysis that the file describes.
pub trait Analysis: Default {
    /// Of its command, its table and its folder of results.
    const NAME: &'static str;
    /// Whether its programs may do anything, and so must have the same addresses in every run.
    const NEEDS_FIXED_ADDRESSES: bool = false;
    /// Its table in `errflow.toml`.
    type Table: JsonSchema;
    /// The fields of its JSON document.
    type Document: JsonSchema;

    /// Stores its results in the scope's folder, and also gives them.
    fn analyse(&self, context: &Context) -> Result<Box<dyn Presentation>>;

    /// What it last stored in a folder of results.
    fn latest(folder: &Path) -> Result<Option<Box<dyn Presentation>>>;

    /// Whether it brings its own main program.
    fn is_for_library(&self) -> bool {
        false
    }

    /// Whether its results replace the stored ones.
    fn is_stored(&self) -> bool {
        true
    }

    /// The folders that its own table makes writable.
    fn writable(_config: &ConfigFile) -> Result<Vec<PathBuf>> {
        Ok(Vec::new())
    }

    /// Fails if these settings leave nothing to resume or to divide.
    fn check_division(&self, _subject: &Subject) -> Result<()> {
        Ok(())
    }

    /// What rewrites code in its builds, from the settings that it put in their spec.
    fn instrumenter(_settings: serde_json::Value) -> Option<Box<dyn Instrumenter>> {
        None
    }
}

/// What an analysis works with.
pub struct Context<'a> {
    pub subject: &'a Subject,
    pub harness: &'a Harness<'a>,
    pub judge: &'a Judge,
    pub scope: &'a Scope,
    pub seed: u64,
}

impl Context<'_> {
    /// What another analysis says of the subject with a patch applied, as `errflow.toml` and these
    /// flags describe that analysis. Nothing is stored.
    pub fn consult(&self, analysis: &str, flags: &[&str], patch: Patch) -> Result<Vec<Diagnostic>> {
        let Some(entry) = ANALYSES.iter().find(|entry| entry.name == analysis) else { return Ok(Vec::new()) };
        let examined = self.with_patch(patch, |context| (entry.analyse)(context, flags))?;
        Ok(examined.results.report(&Baseline::default()).diagnostics)
    }

    /// The whole results of an analysis with these settings, on the subject with a patch applied.
    pub fn examine(&self, analysis: &impl Analysis, patch: Patch) -> Result<Examined> {
        self.with_patch(patch, |context| analysis.analyse(context))
    }

    fn with_patch(
        &self,
        patch: Patch,
        analyse: impl FnOnce(&Context) -> Result<Box<dyn Presentation>>,
    ) -> Result<Examined> {
        let scope = Scope { folder: self.harness.new_folder()?.join("results"), ..Scope::default() };
        *lock(&self.harness.patch) = Some(patch);
        let results = analyse(&Context { scope: &scope, ..*self });
        *lock(&self.harness.patch) = None;
        Ok(Examined { results: results?, folder: scope.folder })
    }
}

/// Results that are kept only for as long as the harness lasts.
pub struct Examined {
    pub results: Box<dyn Presentation>,
    pub folder: PathBuf,
}

/// What the user asks of any analysis.
pub struct Invocation<'a> {
    pub subject: &'a Request,
    pub harness: &'a HarnessSettings,
    pub comparing: &'a judge::Options,
    pub division: &'a Division,
    pub out: &'a Path,
    pub seed: u64,
}

/// What came of an analysis.
pub struct Analysed {
    pub results: Box<dyn Presentation>,
    /// Where they are stored, if anywhere.
    pub folder: Option<PathBuf>,
}

type Reader = fn(&Path) -> Result<Option<Box<dyn Presentation>>>;
/// Analyses with these flags, in a context that is already set up.
type Analyser = fn(&Context, &[&str]) -> Result<Box<dyn Presentation>>;

/// An [`Analysis`] without its type, for what goes through them all.
#[derive(Clone, Copy)]
pub struct Entry {
    pub name: &'static str,
    /// Carries it out as `errflow.toml` describes it.
    pub carry_out: fn(&Invocation) -> Result<Analysed>,
    pub schema: fn(&mut SchemaGenerator) -> Schema,
    pub table_schema: fn(&mut SchemaGenerator) -> Schema,
    pub instrumenter: fn(serde_json::Value) -> Option<Box<dyn Instrumenter>>,
    analyse: Analyser,
    latest: Reader,
}

impl Entry {
    const fn of<A: Analysis + clap::Args>() -> Self {
        Self {
            name: A::NAME,
            carry_out: |invocation| carry_out(&A::default(), invocation),
            schema: |generator| crate::report::document_schema::<A::Document>(A::NAME, generator),
            table_schema: |generator| generator.subschema_for::<A::Table>(),
            instrumenter: A::instrumenter,
            analyse: |context, flags| with_flags::<A>(flags)?.analyse(context),
            latest: A::latest,
        }
    }

    /// Its stored results, which say so if a later run has failed.
    pub fn latest(&self, folder: &Path) -> Result<Option<Box<dyn Presentation>>> {
        let Some(results) = (self.latest)(folder)? else { return Ok(None) };
        Ok(Some(match store::staleness(folder, self.name)? {
            Some(reason) => Box::new(Stale { results, reason }),
            None => results,
        }))
    }
}

fn with_flags<A: Analysis + clap::Args>(flags: &[&str]) -> Result<A> {
    let matches =
        A::augment_args(clap::Command::new(A::NAME).no_binary_name(true)).try_get_matches_from(flags);
    matches
        .and_then(|matches| A::from_arg_matches(&matches))
        .map_err(|error| Failure::usage(error.to_string()))
}

pub fn names() -> [&'static str; 5] {
    ANALYSES.map(|analysis| analysis.name)
}

/// If it fails, the results that are stored become stale.
pub fn carry_out<A: Analysis>(analysis: &A, invocation: &Invocation) -> Result<Analysed> {
    let folder = analysis.is_stored().then(|| invocation.division.folder(A::NAME, invocation.out));
    let results = attempt(analysis, invocation, folder.as_deref()).inspect_err(|failure| {
        log::debug!("{} failed: {failure}", A::NAME);
        if let Some(folder) = folder.as_ref().filter(|_| failure.kind != Kind::Interrupted) {
            store::mark_stale(folder, A::NAME, failure);
        }
    });
    Ok(Analysed { results: results?, folder })
}

fn attempt<A: Analysis>(
    analysis: &A,
    invocation: &Invocation,
    folder: Option<&Path>,
) -> Result<Box<dyn Presentation>> {
    let subject = Subject::load(invocation.subject, analysis.is_for_library())?;
    let judge = Judge::new(invocation.comparing, &subject.config)?.with_timeout(Some(subject.limits.time));
    if invocation.division.is_asked_for() {
        analysis.check_division(&subject)?;
    }
    store::check_format(invocation.out)?;
    if let Some(folder) = folder {
        // A folder that cannot take the results should cost no time.
        drop(Draft::begin(folder, A::NAME)?);
        logging::write_to(|| store::debug_log(folder));
    }
    let scope = invocation.division.scope(A::NAME, &subject, invocation.subject.jobs, invocation.out)?;
    let mut settings =
        HarnessSettings { has_fixed_addresses: A::NEEDS_FIXED_ADDRESSES, ..invocation.harness.clone() };
    settings.writable.extend(A::writable(&subject.config)?);
    let harness = Harness::open(&subject, &settings)?;
    let judge = judge.within(&harness.sandbox);
    analysis.analyse(&Context {
        subject: &subject,
        harness: &harness,
        judge: &judge,
        scope: &scope,
        seed: invocation.seed,
    })
}
