//! Builds and runs on request. Nothing is built twice, and identical programs run once.

use super::locale::Locales;
use super::treatment::{Scope, Stubs, Treater};
use super::trial::Trial;
use crate::failure::{Failure, OrCannot, Result, tolerate};
use crate::matrix::catalogue::{Remedies, Remedy};
use crate::matrix::plan::{Plan, Position, Setup, Variable};
use crate::matrix::platform::Platform;
use crate::matrix::remedies::stubs::{RECORD_VARIABLE, REPLAY_VARIABLE};
use crate::run::{Limits, Memo};
use crate::subject::{Harness, Job, Program};
use crate::toolchain::journal::Tool;
use crate::toolchain::spec::Languages;
use crate::toolchain::targets::{Machine, Target};
use crate::toolchain::{BuildSpec, Toolset, Unit, install_help};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

/// A cell, or a cell with something changed.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Experiment {
    pub position: Position,
    pub remedies: Remedies,
    pub scope: Option<Scope>,
    /// The results that libm is to give. Without them, its own are recorded.
    pub replay: Option<PathBuf>,
    /// The first run is round 0, and each repetition adds 1.
    pub round: u32,
}

impl Experiment {
    pub fn new(position: &Position, remedies: Remedies) -> Self {
        Self { position: position.clone(), remedies, scope: None, replay: None, round: 0 }
    }

    pub fn plain(position: &Position) -> Self {
        Self::new(position, Remedies::new())
    }

    /// The cell's variable, unless a remedy takes it away.
    fn variable(&self) -> Option<&Variable> {
        let takes_it =
            |remedy| self.remedies.contains(&remedy) && self.scope.is_none_or(|scope| scope.remedy != remedy);
        let is_unset = takes_it(Remedy::CLocale) || takes_it(Remedy::NoVariable);
        self.position.variable.as_ref().filter(|_| !is_unset)
    }
}

/// A cell's own build, from which its experiments start.
pub struct Base<'a> {
    pub program: Arc<Program<'a>>,
    pub treater: Treater<'a>,
    pub imports: BTreeSet<String>,
    platform: OnceLock<Result<Arc<Platform>>>,
    /// The builds with remedies, by the hash of what their specifications change.
    variants: Memo<u64, Result<Arc<Program<'a>>>>,
}

/// All that decides the outcome of a run.
#[derive(Clone, PartialEq, Eq, Hash)]
struct RunKey {
    program: u64,
    target: String,
    dataset: usize,
    variable: Option<Variable>,
    replay: Option<PathBuf>,
    round: u32,
}

/// How many builds and how many runs were made, experiments included.
#[derive(Default)]
pub struct Counts {
    pub builds: AtomicUsize,
    pub runs: AtomicUsize,
}

/// What has been found, built and run already.
#[derive(Default)]
struct Memos<'a> {
    toolsets: Memo<Setup, Result<Toolset>>,
    soundness: Memo<Setup, Arc<Memo<Tool, Result<()>>>>,
    bases: Memo<Setup, Result<Arc<Base<'a>>>>,
    experiments: Memo<Experiment, Result<Arc<Trial>>>,
    runs: Memo<RunKey, Result<Arc<Trial>>>,
    locales: Locales,
}

/// Carries out experiments, and remembers every build and run.
pub struct Lab<'a> {
    pub harness: &'a Harness<'a>,
    pub plan: &'a Plan,
    pub counts: Counts,
    stubs: Arc<Stubs>,
    memos: Memos<'a>,
}

impl<'a> Lab<'a> {
    pub fn new(harness: &'a Harness<'a>, plan: &'a Plan) -> Result<Self> {
        let (counts, memos) = Default::default();
        Ok(Self { harness, plan, stubs: Arc::new(Stubs::new(harness)?), counts, memos })
    }

    fn target(&self, setup: &Setup) -> Result<&Target> {
        self.plan.targets.named(&setup.target)
    }

    pub fn toolset(&self, setup: &Setup) -> Result<Toolset> {
        let find = || self.harness.toolset(self.target(setup)?, &setup.compiler);
        self.memos.toolsets.get(Setup::unoptimised(&setup.target, setup.compiler.clone()), find)
    }

    /// Tells broken tools from a broken program, by trying them on an empty one.
    pub fn check_tools(&self, setup: &Setup, tool: Tool) -> Result<()> {
        let (target, toolset) = (self.target(setup)?, self.toolset(setup)?);
        let tools = Setup::unoptimised(&setup.target, setup.compiler.clone());
        self.memos.soundness.get(tools, Arc::default).get(tool, || {
            let (name, text) = match tool {
                Tool::C => ("empty.c", "#include <stdio.h>\nint main(void) { return 0; }\n"),
                Tool::Cxx => ("empty.cpp", "#include <new>\nint main() {}\n"),
                Tool::Fortran => ("empty.f90", "end\n"),
            };
            let help = match &target.host {
                _ if tool != Tool::C && target.is_musl() => {
                    "Debian's musl is for C alone; choose the other targets with --target".into()
                }
                _ if tool != Tool::Fortran => install_help(target),
                Some(host) => format!(
                    "run `sudo apt-get install gfortran-{}`",
                    host.replace("x86_64-w64-mingw32", "mingw-w64-x86-64")
                ),
                None => "run `sudo apt-get install gfortran`".into(),
            };
            let (folder, program) = (self.harness.new_folder()?, format!("./empty{}", toolset.exe));
            fs::write(folder.join(name), text).or_cannot("write to", &folder)?;
            let build =
                [toolset.compiler(tool), &[name.into(), "-o".into(), program.clone()][..], &toolset.ldflags]
                    .concat();
            let run = [&toolset.runner[..], &[program]].concat();
            let tried = [build, run].into_iter().try_for_each(|words| {
                let words: Vec<_> = words.into_iter().map(Into::into).collect();
                self.harness.tool_for(&toolset, &words, &folder).map(drop)
            });
            let message = |failure: &Failure| format!("not even an empty program works: {}", failure.message);
            tried.map_err(|failure| Failure { message: message(&failure), ..failure }.help(help))
        })
    }

    fn build(&self, spec: BuildSpec) -> Result<Arc<Program<'a>>> {
        self.counts.builds.fetch_add(1, Relaxed);
        self.harness.build(spec).map(Arc::new)
    }

    pub fn base(&self, setup: &Setup) -> Result<Arc<Base<'a>>> {
        self.memos.bases.get(setup.clone(), || {
            let spec = BuildSpec::new(self.toolset(setup)?, setup.flags.clone())
                .with_languages(Languages::WithFortran);
            let program = self.build(spec.clone())?;
            let imports = program.units().iter().flat_map(Unit::imports).collect();
            let treater = Treater::new(self.harness, Arc::clone(&program), spec, Arc::clone(&self.stubs));
            Ok(Arc::new(Base {
                program,
                treater,
                imports,
                platform: OnceLock::new(),
                variants: Memo::default(),
            }))
        })
    }

    pub fn platform(&self, setup: &Setup) -> Result<Arc<Platform>> {
        let base = self.base(setup)?;
        let ask = || Platform::of(&base.program, base.imports.clone()).map(Arc::new);
        base.platform.get_or_init(ask).clone()
    }

    pub fn spec(&self, experiment: &Experiment) -> Result<BuildSpec> {
        let base = self.base(&experiment.position.setup)?;
        let mut spec = base.treater.spec(&experiment.remedies, experiment.scope)?;
        if base.program.has_called(Tool::Fortran) {
            let flags = experiment.remedies.iter().flat_map(|remedy| remedy.entry().flags);
            // The preprocessor's flags are for C's headers, and Fortran has no `wchar_t`.
            let flags = flags.filter(|flag| !flag.starts_with("-D") && **flag != "-fshort-wchar");
            spec.fortran_flags = flags.map(ToString::to_string).collect();
        }
        Ok(spec)
    }

    fn program(&self, experiment: &Experiment) -> Result<Arc<Program<'a>>> {
        let base = self.base(&experiment.position.setup)?;
        if experiment.remedies.is_empty() {
            return Ok(Arc::clone(&base.program));
        }
        let spec = self.spec(experiment)?;
        // Many remedies change no byte of the objects.
        let unchanged = base.treater.spec(&Remedies::new(), None)?;
        match (spec.changes()?, experiment.scope) {
            (changes, _) if changes == unchanged.changes()? => Ok(Arc::clone(&base.program)),
            // A step of a bisection is not needed again.
            (_, Some(_)) => self.build(spec),
            (changes, None) => base.variants.get(changes, || self.build(spec)),
        }
    }

    /// A program that does not build is a trial too. An error means that errflow cannot go on, or
    /// that the target's surroundings cannot be had.
    pub fn trial(&self, experiment: &Experiment) -> Result<Arc<Trial>> {
        self.memos.experiments.get(experiment.clone(), || {
            let program = match tolerate(self.program(experiment))? {
                Ok(program) => program,
                Err(failure) => return Ok(Arc::new(Trial::unbuilt(failure))),
            };
            let Experiment { position, replay, round, .. } = experiment;
            // Before the run is claimed, since these may wait for the same run.
            let limits = self.limits(experiment)?;
            if *round == 1 {
                let first = self.trial(&Experiment { round: 0, ..experiment.clone() })?;
                program.wait_for_the_clock(first.finished.unwrap_or_else(SystemTime::now));
            }
            let (target, variable) = (position.setup.target.clone(), experiment.variable().cloned());
            let (dataset, replay, round) = (position.dataset, replay.clone(), *round);
            let key = RunKey { program: program.digest(), target, dataset, variable, replay, round };
            self.memos.runs.get(key, || self.run(&program, experiment, limits).map(Arc::new))
        })
    }

    /// What the native program says under a sanitizer, on the data set of `position`.
    pub fn report(&self, sanitizer: Remedy, position: &Position) -> Result<String> {
        let position = Position { setup: Setup::sanitized(), ..position.clone() };
        let trial = self.trial(&Experiment::new(&position, [sanitizer].into()))?;
        let said = trial.folder.as_ref().and_then(|folder| fs::read(folder.join("stderr")).ok());
        Ok(crate::secrets::mask(&String::from_utf8_lossy(&said.unwrap_or_default())))
    }

    fn run(&self, program: &Program, experiment: &Experiment, limits: Limits) -> Result<Trial> {
        let (subject, rules) = (self.harness.subject, &self.plan.rules);
        let mut variables = self.variables(experiment)?;
        let mut record = None;
        if let Some(replay) = &experiment.replay {
            variables.push((REPLAY_VARIABLE.into(), replay.into()));
        } else if experiment.remedies.contains(&Remedy::OneLibm) {
            let file = record.insert(self.harness.new_folder()?.join("libm"));
            variables.push((RECORD_VARIABLE.into(), file.clone().into()));
        }
        self.counts.runs.fetch_add(1, Relaxed);
        let dataset = &subject.datasets[experiment.position.dataset];
        let job =
            Job { variables, check: rules.check.as_deref(), is_watched: true, ..Job::new(dataset, limits) };
        Ok(Trial { record, ..Trial::of_run(program.run(&job)?, subject, rules.counts_stderr)? })
    }

    fn variables(&self, experiment: &Experiment) -> Result<Vec<(String, OsString)>> {
        let Position { setup, dataset, .. } = &experiment.position;
        let given = self.harness.subject.datasets[*dataset].environment.iter();
        let given = given.map(|(name, value)| Variable { name: name.clone(), value: value.clone() });
        let (locale, other): (Vec<_>, Vec<_>) =
            given.chain(experiment.variable().cloned()).partition(Variable::sets_locale);
        let mut variables = Vec::new();
        if !locale.is_empty() {
            let is_big_endian = self.platform(setup)?.is_big_endian;
            variables.extend(self.memos.locales.variables(self.harness, &locale, is_big_endian)?);
        }
        variables.extend(other.into_iter().map(|variable| (variable.name, variable.value.into())));
        Ok(variables)
    }

    /// A cell that hangs should not cost minutes, so its limits follow from the reference's run.
    fn limits(&self, experiment: &Experiment) -> Result<Limits> {
        let (subject, rules, position) = (self.harness.subject, &self.plan.rules, &experiment.position);
        let anchor = Experiment::plain(&position.anchor(&rules.reference_target));
        let is_cell = experiment.remedies.is_empty();
        if rules.given.is_some() || *experiment == anchor || is_cell && subject.has_time_limit {
            return Ok(subject.limits);
        }
        let reference = self.trial(&anchor)?;
        let time = match self.target(&position.setup)?.machine {
            Machine::Other => subject.limits.time,
            // Emulation can be slower still, so the cell's own time counts too.
            Machine::Qemu if !is_cell => {
                let cell = self.trial(&Experiment::plain(position))?;
                let cell_time = if cell.has_timed_out() { Duration::ZERO } else { cell.elapsed };
                (reference.elapsed * 200).max(cell_time * 4)
            }
            Machine::Qemu => reference.elapsed * 200,
            Machine::Native | Machine::Wine => reference.elapsed * 50,
        };
        let time = Duration::from_secs(time.as_secs() + if is_cell { 10 } else { 3 });
        Ok(Limits { time: time.min(subject.limits.time), ..subject.limits })
    }
}
