//! Gets each mutant into a program: by a switch in one build where it can, and else by compiling its edit.

use super::suite::{TestId, limits_variable};
use super::tester::{Kill, Tester};
use crate::failure::{Failure, OrCannot, Result, is_complaint, tolerate};
use crate::mutate::abi;
use crate::mutate::building::builder::{Compiled, Goal, MutantBuilder, Objects, Refusal, Texts, Units};
use crate::mutate::building::built::Built;
use crate::mutate::building::placement::{Trial, TrialId};
use crate::mutate::building::schema::{self, Part};
use crate::mutate::source::outline::{FileId, Outline, UnitId};
use crate::patch::{self, Patch};
use crate::run::Memo;
use crate::syntax::Splice;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::time::Duration;

/// A set of this run's mutants.
pub type Trials = BTreeSet<TrialId>;
/// The compiler's message for each mutant whose copy it refused.
pub type CompileErrors = BTreeMap<TrialId, String>;

/// What building and running one mutant came to.
#[derive(Clone)]
pub enum Finding {
    /// It holds the compiler's message.
    CompileError(String),
    IdenticalObject,
    /// Without a test, it is the build that fails.
    Killed(Option<TestId>, Kill),
    /// It holds the resources of which the mutant needed much more than the original.
    Survived(Vec<String>),
}

/// A build of the subject in which each of many mutants can be switched on.
pub struct Switchboard<'a> {
    pub built: Built<'a>,
    pub switched: Trials,
}

/// This run's mutants, with the means to build and to test them.
pub struct Engine<'a> {
    pub builder: &'a MutantBuilder<'a>,
    pub tester: &'a Tester<'a>,
    pub trials: Vec<Trial>,
    /// How long the unmutated build took.
    pub build_time: Duration,
    /// A folder that runs may write to.
    pub shared: &'a Path,
    /// The object of each unit without any edit, compiled as an edited one is.
    pub originals: Memo<UnitId, Result<Vec<u8>>>,
}

impl<'a> Engine<'a> {
    pub fn outline(&self, id: TrialId) -> &Outline {
        &self.builder.sources[self.trials[id].edit.file]
    }

    pub fn units_of(&self, mutants: &Trials) -> Units {
        self.builder.units_of(mutants.iter().map(|&id| self.trials[id].edit.file))
    }

    pub fn switches(&self, mutants: &Trials, file: FileId) -> Vec<Splice> {
        let trials = mutants.iter().map(|&id| (id, &self.trials[id]));
        schema::switches(&self.builder.sources[file], trials.filter(|(_, trial)| trial.edit.file == file))
    }

    /// Compiles with a switch for each of `mutants`, and takes out those that the compiler refuses.
    pub fn switch(
        &self,
        label: &str,
        units: &Units,
        goal: Goal,
        mutants: &mut Trials,
    ) -> Result<(Compiled, CompileErrors)> {
        let mut errors = CompileErrors::new();
        let place = |id: TrialId| (self.trials[id].edit.file, self.trials[id].placement.slot);
        let give_up = |mutants: &mut Trials, refusals: &[Refusal]| {
            let before = mutants.len();
            // These go first, since a switch that does not fit its place makes errors in its copies too.
            for refusal in refusals {
                match refusal.tag.map(Part::of_tag) {
                    Some(Part::Copy(_)) => {}
                    Some(Part::Switch(first)) => mutants.retain(|&id| place(id) != place(first)),
                    None => mutants.retain(|&id| self.trials[id].edit.file != refusal.file),
                }
            }
            for refusal in refusals {
                if let Some(Part::Copy(id)) = refusal.tag.map(Part::of_tag) {
                    errors.extend(mutants.take(&id).map(|id| (id, refusal.message.clone())));
                }
            }
            mutants.len() < before
        };
        let splices = |mutants: &Trials, file| self.switches(mutants, file);
        Ok((self.builder.settle(label, units, goal, mutants, splices, give_up)?, errors))
    }

    /// Builds a program with a mutant's edit, or else gives what became of the mutant in the attempt.
    /// One that `needs_build` goes through the build command, and one that is not to run is only compiled.
    pub fn build_alone(
        &self,
        id: TrialId,
        needs_build: bool,
        is_to_run: bool,
    ) -> Result<std::result::Result<Built<'a>, Finding>> {
        let (edit, outline) = (&self.trials[id].edit, self.outline(id));
        let texts = Texts::from([(
            edit.file,
            self.builder.write(&edit.applied(&outline.text, 0..outline.text.len()))?,
        )]);
        let mut edited = Objects::new();
        // An object would only show that it is equivalent, which is not asked of a large function that nothing runs.
        let needs_object =
            is_to_run || !self.trials[id].placement.is_exact || !outline.is_large_at(edit.range.start, false);
        let compiled = match needs_object {
            true => self.compile_alone(id, &texts, &mut edited),
            false => outline
                .units
                .iter()
                .try_for_each(|&unit| self.builder.compile(unit, &texts, Goal::Check).map(drop))
                .map(|()| false),
        };
        let built = compiled.and_then(|is_identical| match () {
            () if is_identical => Ok(Err(Finding::IdenticalObject)),
            () if needs_build => self.build_patched(id),
            () if !is_to_run => Ok(Err(Finding::Survived(Vec::new()))),
            () => self.builder.link(&edited, &[]).map(Ok),
        });
        // A run that links for itself is given the objects again.
        let is_needed = self.builder.base.builds_when_run();
        texts
            .values()
            .chain(edited.values().filter(|_| !is_needed))
            .for_each(|file| _ = fs::remove_file(file));
        Ok(tolerate(built)?.unwrap_or_else(|failure| Err(Finding::CompileError(first_error(&failure)))))
    }

    /// Compiles `texts` into `edited`, for the caller to remove. Returns whether that changes no object.
    fn compile_alone(&self, id: TrialId, texts: &Texts, edited: &mut Objects) -> Result<bool> {
        // A mutant that a switch can hold is never called identical for its object, so that both engines agree.
        let mut is_identical = !self.trials[id].placement.can_switch() && !self.outline(id).is_in_module;
        for &unit in &self.outline(id).units {
            let object = self.builder.compile(unit, texts, Goal::Object)?;
            is_identical = is_identical && fs::read(&object).ok() == Some(self.original(unit)?);
            edited.insert(unit, object);
        }
        Ok(is_identical)
    }

    /// A build that fails on code that compiles has run that code, and so has caught the mutant.
    fn build_patched(&self, id: TrialId) -> Result<std::result::Result<Built<'a>, Finding>> {
        let (edit, outline) = (&self.trials[id].edit, self.outline(id));
        let patch = Patch::default().with(
            &outline.name,
            &outline.text,
            [patch::Edit { range: edit.range.clone(), text: edit.replacement.clone() }],
        );
        let milliseconds = (self.build_time * 2 + Duration::from_secs(1)).as_millis() as u64;
        let [large_kibibytes, growing_kibibytes, stack_bytes] = [u64::MAX; 3];
        let limits =
            abi::Limits { milliseconds, large_kibibytes, growing_kibibytes, stack_bytes, forks: 100_000 };
        match tolerate(self.builder.build_patched(patch, vec![limits_variable(limits)]))? {
            Ok(built) => Ok(Ok(built)),
            Err(failure) if outline.is_in_module => Err(failure),
            Err(failure) => Ok(Err(Finding::Killed(None, Kill::by_build(first_error(&failure))))),
        }
    }

    fn original(&self, id: UnitId) -> Result<Vec<u8>> {
        let unit = self.builder.unit(id);
        self.originals.get(id, || {
            // Only debug information sets the build's object apart from one of ours.
            let object = match unit.words.iter().any(|word| word.as_encoded_bytes().starts_with(b"-g")) {
                true => self.builder.compile(id, &Texts::new(), Goal::Object)?,
                false => unit.object.clone(),
            };
            fs::read(&object).or_cannot("read", &object)
        })
    }
}

fn first_error(Failure { message, .. }: &Failure) -> String {
    let line = message.lines().find(|line| is_complaint(line)).or(message.lines().next()).unwrap_or_default();
    line.rsplit("error: ").next().unwrap_or(line).into()
}
