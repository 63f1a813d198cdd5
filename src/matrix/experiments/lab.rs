//! Builds and runs on request. Nothing is built twice, and identical programs run once.

use super::locale::Locales;
use super::treatment::{Scope, Treater};
use super::trial::Trial;
use crate::failure::{Failure, OrCannot, Result, tolerate};
use crate::matrix::catalogue::{Remedies, Remedy};
use crate::matrix::plan::{Plan, Position, Setup, Variable};
use crate::matrix::platform::Platform;
use crate::matrix::remedies::stubs::{RECORD_VARIABLE, REPLAY_VARIABLE};
use crate::run::{Limits, Memo};
use crate::subject::{Job, Program, Workshop};
use crate::toolchain::BuildSpec;
use crate::toolchain::journal::Tool;
use crate::toolchain::targets::{Machine, Target};
use crate::toolchain::{Compiler, Toolset, Unit, install_help};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

/// A cell, or a cell with something changed.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Experiment {
    pub position: Position,
    pub remedies: Remedies,
    pub scope: Option<Scope>,
    /// The results that libm is to give. Without them, its own are recorded.
    pub replay: Option<PathBuf>,
    /// From 1 on, it counts repetitions.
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
        self.position
            .variable
            .as_ref()
            .filter(|_| !takes_it(Remedy::CLocale) && !takes_it(Remedy::NoVariable))
    }
}

/// A cell's own build, from which its experiments start.
pub struct Base<'a> {
    pub program: Arc<Program<'a>>,
    pub order: BuildSpec,
    pub imports: BTreeSet<String>,
    platform: OnceLock<Result<Arc<Platform>>>,
}

/// What decides the outcome of a run: the program's hash, its target, and its surroundings.
type RunKey = (u64, String, usize, Option<Variable>, Option<PathBuf>, u32);

pub struct Lab<'a> {
    pub workshop: &'a Workshop<'a>,
    pub plan: &'a Plan,
    pub treater: Treater<'a>,
    toolsets: Memo<(String, Compiler), Result<Toolset>>,
    soundness: Memo<(String, Compiler, Tool), Result<()>>,
    bases: Memo<Setup, Result<Arc<Base<'a>>>>,
    /// By the hash of what an order changes.
    programs: Memo<(Setup, u64), Result<Arc<Program<'a>>>>,
    experiments: Memo<Experiment, Result<Arc<Trial>>>,
    runs: Memo<RunKey, Result<Arc<Trial>>>,
    locales: Locales,
    /// How many builds and how many runs were made.
    pub counts: [AtomicUsize; 2],
}

impl<'a> Lab<'a> {
    pub fn new(workshop: &'a Workshop<'a>, plan: &'a Plan) -> Result<Self> {
        let (toolsets, soundness, bases, programs, experiments, runs, locales, counts) = Default::default();
        let treater = Treater::new(workshop)?;
        Ok(Self {
            workshop,
            plan,
            treater,
            toolsets,
            soundness,
            bases,
            programs,
            experiments,
            runs,
            locales,
            counts,
        })
    }

    fn target(&self, setup: &Setup) -> Result<&Target> {
        self.plan.targets.named(&setup.target)
    }

    pub fn toolset(&self, setup: &Setup) -> Result<Toolset> {
        let find = || self.workshop.toolset(self.target(setup)?, &setup.compiler);
        self.toolsets.get((setup.target.clone(), setup.compiler.clone()), find)
    }

    /// Tells broken tools from a broken program, by trying them on an empty one.
    pub fn check_tools(&self, setup: &Setup, tool: Tool) -> Result<()> {
        let (target, toolset) = (self.target(setup)?, self.toolset(setup)?);
        self.soundness.get((setup.target.clone(), setup.compiler.clone(), tool), || {
            let (name, text) = match tool {
                Tool::C => ("empty.c", "#include <stdio.h>\nint main(void) { return 0; }\n"),
                Tool::Cxx => ("empty.cpp", "#include <new>\nint main() {}\n"),
                Tool::Fortran => ("empty.f90", "end\n"),
            };
            let help = match &target.host {
                _ if tool != Tool::Fortran => install_help(target),
                Some(host) => format!(
                    "run `sudo apt-get install gfortran-{}`",
                    host.replace("x86_64-w64-mingw32", "mingw-w64-x86-64")
                ),
                None => "run `sudo apt-get install gfortran`".into(),
            };
            let (folder, program) = (self.workshop.new_folder()?, format!("./empty{}", toolset.exe));
            fs::write(folder.join(name), text).or_cannot("write to", &folder)?;
            let build =
                [toolset.compiler(tool), &[name.into(), "-o".into(), program.clone()][..], &toolset.ldflags]
                    .concat();
            let run = [&toolset.runner[..], &[program]].concat();
            let tried = [build, run].into_iter().try_for_each(|words| {
                let words: Vec<_> = words.into_iter().map(Into::into).collect();
                self.workshop.tool_for(&toolset, &words, &folder).map(drop)
            });
            tried.map_err(|failure| {
                Failure {
                    message: format!("not even an empty program works: {}", failure.message),
                    ..failure
                }
                .help(help)
            })
        })
    }

    fn build(&self, order: BuildSpec) -> Result<Arc<Program<'a>>> {
        self.counts[0].fetch_add(1, Relaxed);
        self.workshop.build(order).map(Arc::new)
    }

    pub fn base(&self, setup: &Setup) -> Result<Arc<Base<'a>>> {
        self.bases.get(setup.clone(), || {
            let order = BuildSpec::new(self.toolset(setup)?, setup.flags.clone());
            let program = self.build(order.clone())?;
            let imports = program.units().iter().flat_map(Unit::imports).collect();
            Ok(Arc::new(Base { program, order, imports, platform: OnceLock::new() }))
        })
    }

    pub fn platform(&self, setup: &Setup) -> Result<Arc<Platform>> {
        let base = self.base(setup)?;
        let ask = || Platform::of(&base.program, base.imports.clone()).map(Arc::new);
        base.platform.get_or_init(ask).clone()
    }

    pub fn order(&self, experiment: &Experiment) -> Result<BuildSpec> {
        let base = self.base(&experiment.position.setup)?;
        let Experiment { remedies, scope, .. } = experiment;
        let mut order = self.treater.order(&base.order, &base.program, remedies, *scope)?;
        if base.program.has_called(Tool::Fortran) {
            let flags = remedies.iter().flat_map(|remedy| remedy.entry().flags);
            order.fortran_flags = flags.map(ToString::to_string).collect();
        }
        Ok(order)
    }

    fn program(&self, experiment: &Experiment) -> Result<Arc<Program<'a>>> {
        let (setup, base) = (&experiment.position.setup, self.base(&experiment.position.setup)?);
        if experiment.remedies.is_empty() {
            return Ok(Arc::clone(&base.program));
        }
        let order = self.order(experiment)?;
        // Many remedies change no byte of the objects.
        let unchanged = self.treater.order(&base.order, &base.program, &Remedies::new(), None)?;
        match (order.changes()?, experiment.scope) {
            (changes, _) if changes == unchanged.changes()? => Ok(Arc::clone(&base.program)),
            // A step of a bisection is not needed again.
            (_, Some(_)) => self.build(order),
            (changes, None) => self.programs.get((setup.clone(), changes), || self.build(order)),
        }
    }

    /// A program that does not build is a trial too. An error means that errflow cannot go on, or
    /// that the target's surroundings cannot be had.
    pub fn trial(&self, experiment: &Experiment) -> Result<Arc<Trial>> {
        self.experiments.get(experiment.clone(), || {
            let program = match tolerate(self.program(experiment))? {
                Ok(program) => program,
                Err(failure) => return Ok(Arc::new(Trial::unbuilt(failure))),
            };
            let Experiment { position, replay, round, .. } = experiment;
            // Before the run is claimed, since these may wait for the same run.
            let limits = self.limits(experiment)?;
            if *round == 1 {
                program
                    .wait_for_the_clock(self.trial(&Experiment { round: 0, ..experiment.clone() })?.finished);
            }
            let (target, variable) = (position.setup.target.clone(), experiment.variable().cloned());
            let key = (program.digest(), target, position.dataset, variable, replay.clone(), *round);
            self.runs.get(key, || self.run(&program, experiment, limits).map(Arc::new))
        })
    }

    fn run(&self, program: &Program, experiment: &Experiment, limits: Limits) -> Result<Trial> {
        let (subject, rules) = (self.workshop.subject, &self.plan.rules);
        let mut variables = self.variables(experiment)?;
        let mut record = None;
        if let Some(replay) = &experiment.replay {
            variables.push((REPLAY_VARIABLE.into(), replay.into()));
        } else if experiment.remedies.contains(&Remedy::OneLibm) {
            variables.push((
                RECORD_VARIABLE.into(),
                record.insert(self.workshop.new_folder()?.join("libm")).clone().into(),
            ));
        }
        self.counts[1].fetch_add(1, Relaxed);
        let dataset = &subject.datasets[experiment.position.dataset];
        let job =
            Job { variables, check: rules.check.as_deref(), is_watched: true, ..Job::new(dataset, limits) };
        Ok(Trial { record, ..Trial::of_run(program.run(&job)?, subject, rules.counts_stderr)? })
    }

    fn variables(&self, experiment: &Experiment) -> Result<Vec<(String, OsString)>> {
        let Position { setup, dataset, .. } = &experiment.position;
        let own = self.workshop.subject.datasets[*dataset].environment.iter();
        let own = own.map(|(name, value)| Variable { name: name.clone(), value: value.clone() });
        let (locale, other): (Vec<_>, Vec<_>) =
            own.chain(experiment.variable().cloned()).partition(Variable::sets_locale);
        let mut variables = Vec::new();
        if !locale.is_empty() {
            variables.extend(self.locales.variables(
                self.workshop,
                &locale,
                self.platform(setup)?.is_big_endian,
            )?);
        }
        variables.extend(other.into_iter().map(|variable| (variable.name, variable.value.into())));
        Ok(variables)
    }

    /// A cell that hangs should not cost minutes, so its limits follow from the reference's run.
    fn limits(&self, experiment: &Experiment) -> Result<Limits> {
        let (subject, rules, position) = (self.workshop.subject, &self.plan.rules, &experiment.position);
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
                let own = if cell.has_timed_out() { Duration::ZERO } else { cell.elapsed };
                (reference.elapsed * 200).max(own * 4)
            }
            Machine::Qemu => reference.elapsed * 200,
            Machine::Native | Machine::Wine => reference.elapsed * 50,
        };
        let time = Duration::from_secs(time.as_secs() + if is_cell { 10 } else { 3 });
        Ok(Limits { time: time.min(subject.limits.time), ..subject.limits })
    }
}
