//! Decides each mutant's outcome: by a switch in one build where it can, and else by compiling its edit.

use super::tester::{Finding, Tester};
use crate::failure::{Failure, OrCannot, Result, is_complaint, tolerate};
use crate::mutate::building::builder::{Compiled, Goal, MutantBuilder, Objects, Refusal, Texts, Units};
use crate::mutate::building::placement::{Trial, TrialId};
use crate::mutate::building::schema::{self, Part};
use crate::mutate::source::outline::{FileId, Outline, UnitId};
use crate::run::Memo;
use crate::subject::Program;
use crate::syntax::Splice;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// A set of this run's mutants.
pub type Trials = BTreeSet<TrialId>;
/// The compiler's message for each mutant whose copy it refused.
pub type CompileErrors = BTreeMap<TrialId, String>;

/// A build of the subject in which each of many mutants can be switched on.
pub struct Switchboard<'a> {
    pub program: Program<'a>,
    /// The objects that are not the original's.
    pub objects: Objects,
    pub switched: Trials,
}

/// This run's mutants, with the means to build and to test them.
pub struct Engine<'a> {
    pub builder: &'a MutantBuilder<'a>,
    pub tester: &'a Tester<'a>,
    pub trials: Vec<Trial>,
    /// The object of `runtime/mutate/guard.c`.
    pub guard: PathBuf,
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

    pub fn link(&self, objects: Objects, switched: Trials) -> Result<Switchboard<'a>> {
        Ok(Switchboard { program: self.builder.build(&objects, &[&self.guard])?, objects, switched })
    }

    /// Runs a mutant by its switch if it has one, and else compiles it by itself first.
    pub fn test(&self, board: &Switchboard, id: TrialId) -> Result<Finding> {
        if board.switched.contains(&id) {
            return self.tester.test(&board.program, None, Some(id));
        }
        let (edit, text) = (&self.trials[id].edit, &self.outline(id).text);
        let texts = Texts::from([(edit.file, self.builder.write(&edit.applied(text, 0..text.len()))?)]);
        let mut edited = Objects::new();
        let result = self.rebuild(board, id, &texts, &mut edited);
        texts.values().chain(edited.values()).for_each(|file| _ = fs::remove_file(file));
        Ok(tolerate(result)?.unwrap_or_else(|Failure { message, .. }| {
            let line = message.lines().find(|line| is_complaint(line)).unwrap_or(&message);
            Finding::CompileError(line.rsplit("error: ").next().unwrap_or(line).into())
        }))
    }

    /// Compiles `texts` and tests the program. It leaves the objects in `edited`, for the caller to remove.
    fn rebuild(
        &self,
        board: &Switchboard,
        id: TrialId,
        texts: &Texts,
        edited: &mut Objects,
    ) -> Result<Finding> {
        // A mutant that a switch can hold is never called identical for its object, so that both engines agree.
        let (builder, mut is_identical) = (self.builder, !self.trials[id].placement.can_switch());
        for &unit in &self.outline(id).units {
            let object = builder.compile(unit, texts, Goal::Object)?;
            is_identical = is_identical && fs::read(&object).ok() == Some(self.original(unit)?);
            edited.insert(unit, object);
        }
        if is_identical {
            return Ok(Finding::IdenticalObject);
        }
        // What a run links for itself would get the old objects.
        let can_relink = !builder.base.builds_when_run();
        if can_relink && let Some(relinked) = builder.relink(&board.program, edited)? {
            return self.tester.test(&board.program, Some(&relinked), None);
        }
        let all = board.objects.clone().into_iter().chain(edited.clone()).collect();
        self.tester.test(&builder.build(&all, &[&self.guard])?, None, None)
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
