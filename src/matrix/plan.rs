//! Which cells to run, from the command line and the `[matrix]` table.

use super::distinct::distinct;
use crate::config::Words;
use crate::failure::{OrCannot, Result};
use crate::subject::Subject;
use crate::toolchain::targets::{NATIVE, Target, Targets};
use crate::toolchain::{Compiler, Level, Variants, given_or};
use schemars::JsonSchema;
use serde::Deserialize;
use std::fmt;
use std::path::PathBuf;

const USUAL_LEVELS: [&str; 2] = ["-O0", "-O2"];

/// The flags of `errflow matrix`.
#[derive(Default, clap::Args)]
#[group(id = "cells")]
#[command(next_help_heading = "Cells")]
pub struct Options {
    /// Targets, with commas between: native, i686, powerpc, sparc64, aarch64, windows, armhf, riscv64,
    /// s390x, musl, or your own
    #[arg(long = "target", value_name = "LIST", value_delimiter = ',')]
    targets: Vec<String>,
    #[command(flatten)]
    variants: Variants,
    /// One more variant: each build also runs with this variable
    #[arg(long = "env", value_name = "NAME=VALUE")]
    variables: Vec<Variable>,
    /// The right output: a file, or a folder with `stdout` and each --output
    #[arg(long, value_name = "PATH", help_heading = "Judging", conflicts_with = "reference_target")]
    reference: Option<PathBuf>,
    /// The target whose gcc -O0 cell is the reference [default: native]
    #[arg(long, value_name = "TARGET", help_heading = "Judging")]
    reference_target: Option<String>,
    /// Judge each cell by its own target's gcc -O0 cell
    #[arg(long, help_heading = "Judging")]
    local: bool,
    /// Shell command that passes or fails each run, such as a round trip; it may use {program},
    /// {args}, {stdin} and {stdout}
    #[arg(long, value_name = "COMMAND", help_heading = "Judging")]
    check: Option<String>,
    /// Do not count what a program says on stderr
    #[arg(long, help_heading = "Judging")]
    ignore_stderr: bool,
    /// Only compare; make no experiments
    #[arg(long, help_heading = "Judging")]
    no_causes: bool,
}

/// The `[matrix]` table of `errflow.toml`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "MatrixSettings")]
pub struct Settings {
    targets: Vec<String>,
    compilers: Vec<Compiler>,
    opt: Vec<Level>,
    flags: Vec<Words>,
    env: Vec<Variable>,
    reference: Option<PathBuf>,
    reference_target: Option<String>,
    local: bool,
    check: Option<String>,
    ignore_stderr: bool,
}

/// An environment variable with its value, written as `NAME=VALUE`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String", inline)]
pub struct Variable {
    pub name: String,
    pub value: String,
}

impl Variable {
    pub fn sets_locale(&self) -> bool {
        self.name == "LANG" || self.name.starts_with("LC_")
    }
}

impl std::str::FromStr for Variable {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let pair = text.split_once('=').filter(|(name, _)| !name.is_empty() && !text.contains('\0'));
        pair.map(|(name, value)| Self { name: name.into(), value: value.into() }).ok_or("expected NAME=VALUE")
    }
}

impl TryFrom<String> for Variable {
    type Error = &'static str;

    fn try_from(text: String) -> std::result::Result<Self, Self::Error> {
        text.parse()
    }
}

impl fmt::Display for Variable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}={}", self.name, self.value)
    }
}

/// One way to build.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Setup {
    pub target: String,
    pub compiler: Compiler,
    pub flags: Vec<String>,
}

impl Setup {
    pub fn unoptimised(target: &str, compiler: Compiler) -> Self {
        Self { target: target.into(), compiler, flags: vec!["-O0".into()] }
    }

    /// The build to which sanitizers are added.
    pub fn sanitized() -> Self {
        Self::unoptimised(NATIVE, Compiler::clang())
    }

    pub fn flag_text(&self) -> String {
        let quote = |flag: &String| match flag.contains(char::is_whitespace) {
            true => shlex::try_quote(flag).unwrap_or_default().into(),
            false => flag.clone(),
        };
        self.flags.iter().map(quote).collect::<Vec<_>>().join(" ")
    }
}

/// Where a cell is in the matrix.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Position {
    pub setup: Setup,
    pub variable: Option<Variable>,
    /// This is an index into the subject's data sets.
    pub dataset: usize,
}

impl Position {
    /// The cell that stands for a target on this one's data set.
    pub fn anchor(&self, target: &str) -> Self {
        Self { setup: Setup::unoptimised(target, Compiler::gcc()), variable: None, dataset: self.dataset }
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {} {}", self.setup.target, self.setup.compiler, self.setup.flag_text())?;
        self.variable.iter().try_for_each(|variable| write!(f, " {variable}"))
    }
}

/// What decides a cell's verdict, apart from the judge.
#[derive(Clone, Debug)]
pub struct Rules {
    /// This is the absolute path of the user's reference output.
    pub given: Option<PathBuf>,
    pub reference_target: String,
    pub local: bool,
    pub check: Option<String>,
    pub counts_stderr: bool,
}

/// The cells to run, and the rules by which they are judged.
pub struct Plan {
    pub targets: Targets,
    /// One data set after another, so that workers start on different builds. The reference comes first.
    pub positions: Vec<Position>,
    /// Shards are dealt from this list, so it also has the builds that this machine leaves out.
    pub setups: Vec<Setup>,
    pub rules: Rules,
    pub finds_causes: bool,
    /// What the user asked for by name must be there.
    pub named_targets: Vec<String>,
    pub named_compilers: Vec<Compiler>,
}

impl Plan {
    pub fn new(subject: &Subject, options: &Options) -> Result<Self> {
        let (settings, targets) =
            (subject.config.table::<Settings>("matrix")?, Targets::read(&subject.config)?);
        let rules = rules(subject, options, &settings)?;
        let named_targets = given_or(&options.targets, settings.targets);
        let chosen =
            named_targets.iter().map(|name| targets.named(name.trim())).collect::<Result<Vec<_>>>()?;
        let written = Variants { compilers: settings.compilers, levels: settings.opt, flags: settings.flags };
        let variants = options.variants.or(written);

        let mut builds = Vec::new();
        if rules.given.is_none() {
            let reference = targets.named(&rules.reference_target)?;
            builds.push((Setup::unoptimised(&reference.name, Compiler::gcc()), true));
        }
        for target in given_or(&chosen, targets.all().iter().collect()) {
            builds.extend(rules.local.then(|| (Setup::unoptimised(&target.name, Compiler::gcc()), true)));
            for compiler in given_or(&variants.compilers, usual_compilers(target)) {
                let setup =
                    |flags| (Setup { target: target.name.clone(), compiler: compiler.clone(), flags }, false);
                builds.extend(variants.flag_sets(&USUAL_LEVELS).into_iter().map(setup));
            }
        }
        let variables = given_or(&options.variables, settings.env);
        let mut positions = Vec::new();
        for dataset in 0..subject.datasets.len() {
            let start = positions.len();
            for variable in [None].into_iter().chain(variables.iter().cloned().map(Some)) {
                // A cell that is there only as a reference has no variants.
                for (setup, _) in builds.iter().filter(|(_, is_anchor)| variable.is_none() || !is_anchor) {
                    let position = Position { setup: setup.clone(), variable: variable.clone(), dataset };
                    if !positions[start..].contains(&position) {
                        positions.push(position);
                    }
                }
            }
        }
        let setups = distinct(&positions, |position| position.setup.clone());
        let left_out: Vec<_> =
            targets.all().iter().filter(|target| chosen.is_empty() && !target.is_usual()).collect();
        positions.retain(|Position { setup, .. }| {
            setup.target == rules.reference_target
                || left_out.iter().all(|target| target.name != setup.target)
        });
        let (finds_causes, named_compilers) = (!options.no_causes, variants.compilers);
        Ok(Self { targets, positions, setups, rules, finds_causes, named_targets, named_compilers })
    }
}

/// Clang may know nothing of a target that the user defined.
fn usual_compilers(target: &Target) -> Vec<Compiler> {
    [Compiler::gcc()].into_iter().chain(target.is_built_in().then(Compiler::clang)).collect()
}

fn rules(subject: &Subject, options: &Options, settings: &Settings) -> Result<Rules> {
    let written = settings.reference.as_ref().filter(|_| options.reference_target.is_none());
    let locate =
        |path: &PathBuf| subject.root.join(path).canonicalize().or_cannot("read the reference", path);
    let given = options.reference.as_ref().or(written).map(locate).transpose()?;
    let target = options.reference_target.as_ref().or(settings.reference_target.as_ref());
    Ok(Rules {
        given,
        reference_target: target.map_or(NATIVE.into(), String::clone),
        local: options.local || settings.local,
        check: options.check.clone().or(settings.check.clone()),
        counts_stderr: !options.ignore_stderr && !settings.ignore_stderr,
    })
}
