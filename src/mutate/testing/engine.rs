//! Decides each mutant's outcome: by a switch in one build where it can, and else by compiling its edit.

use super::tester::{Finding, Tester};
use crate::failure::{Failure, OrCannot, Result, is_complaint, tolerate};
use crate::mutate::building::forge::{Forge, Goal, Objects, Refusal, Texts};
use crate::mutate::building::placement::{self, Placement};
use crate::mutate::building::schema;
use crate::mutate::generation::Candidate;
use crate::mutate::outcome::Outcome;
use crate::mutate::source::outline::Outline;
use crate::run::Memo;
use crate::subject::Program;
use crate::syntax::Splice;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use xxhash_rust::xxh3::xxh3_64;

pub struct Trial {
    pub id: String,
    pub candidate: Candidate,
    pub placement: Placement,
}

impl Trial {
    pub fn new(outline: &Outline, candidate: Candidate) -> Self {
        let text = format!("{} {:?} {}", outline.name, candidate.edit.range, candidate.edit.replacement);
        let id = format!("{:012x}", xxh3_64(text.as_bytes()) >> 16);
        Self { id, placement: placement::place(outline, &candidate), candidate }
    }
}

/// What compiling a mutant by itself, and running it, came to.
pub enum Rebuilt {
    Refused(Outcome, Option<String>),
    Ran(Finding),
}

pub struct Engine<'a> {
    pub forge: &'a Forge<'a>,
    pub tester: &'a Tester<'a>,
    pub trials: Vec<Trial>,
    /// The object of `runtime/mutate/guard.c`.
    pub guard: PathBuf,
    /// A folder that runs may write to.
    pub shared: &'a Path,
    /// Each unit without any edit, compiled as an edited one is.
    pub originals: Memo<usize, Result<Vec<u8>>>,
}

impl<'a> Engine<'a> {
    pub fn switches(&self, mutants: &BTreeSet<usize>, file: usize) -> Vec<Splice> {
        let own = mutants
            .iter()
            .map(|&index| (index, &self.trials[index]))
            .filter(|(_, trial)| trial.candidate.edit.file == file);
        schema::switches(
            &self.forge.sources[file],
            own.filter_map(|(index, trial)| Some((index, trial.placement.slot?, &trial.candidate.edit))),
        )
    }

    /// Compiles with a switch for each of `mutants`, and takes out those that the compiler refuses.
    /// `blame` is told of each whose own copy is at fault.
    pub fn switch(
        &self,
        label: &str,
        work: (&BTreeSet<usize>, Goal),
        mutants: &mut BTreeSet<usize>,
        blame: impl Fn(usize, &str),
    ) -> Result<(Objects, Texts)> {
        let give_up = |mutants: &mut BTreeSet<usize>, refusals: &[Refusal]| {
            let before = mutants.len();
            let place =
                |index: usize| (self.trials[index].candidate.edit.file, self.trials[index].placement.slot);
            let culprits: Vec<_> =
                refusals.iter().map(|refusal| (refusal, refusal.tag.map(schema::culprit))).collect();
            // A switch that does not fit its place makes errors in its copies too.
            for (refusal, culprit) in &culprits {
                match *culprit {
                    Some((_, true)) => {}
                    Some((first, false)) => mutants.retain(|&index| place(index) != place(first)),
                    None => mutants.retain(|&index| place(index).0 != refusal.file),
                }
            }
            for (refusal, culprit) in culprits {
                if let Some((index, _)) = culprit.filter(|(index, _)| mutants.remove(index)) {
                    blame(index, &refusal.message);
                }
            }
            mutants.len() < before
        };
        self.forge.settle(label, work, mutants, |mutants, file| self.switches(mutants, file), give_up)
    }

    pub fn units_of(&self, mutants: &BTreeSet<usize>) -> BTreeSet<usize> {
        self.forge.units_of(mutants.iter().map(|&index| self.trials[index].candidate.edit.file))
    }

    /// `objects` are those of `program`, where they are not the original's.
    pub fn rebuild(&self, program: &Program, objects: &Objects, index: usize) -> Result<Rebuilt> {
        let (forge, Trial { candidate, placement, .. }) = (self.forge, &self.trials[index]);
        let (edit, outline) = (&candidate.edit, &forge.sources[candidate.edit.file]);
        let texts =
            Texts::from([(edit.file, forge.write(&edit.applied(&outline.text, 0..outline.text.len()))?)]);
        let mut edited = Objects::new();
        let result = self.compile_and_run(
            program,
            objects,
            &texts,
            &mut edited,
            !(placement.is_exact && placement.slot.is_some()),
        );
        texts.values().chain(edited.values()).for_each(|file| _ = fs::remove_file(file));
        Ok(tolerate(result)?.unwrap_or_else(|Failure { message, .. }| {
            let line = message.lines().find(|line| is_complaint(line));
            let reason = line.unwrap_or(&message).rsplit("error: ").next();
            Rebuilt::Refused(Outcome::CompileError, reason.map(String::from))
        }))
    }

    /// A mutant that a switch can hold is never called identical for its object, so that both engines agree.
    fn compile_and_run(
        &self,
        program: &Program,
        objects: &Objects,
        texts: &Texts,
        edited: &mut Objects,
        compares: bool,
    ) -> Result<Rebuilt> {
        let (forge, mut is_identical) = (self.forge, compares);
        for unit in forge.units_of(texts.keys().copied()) {
            let object = forge.compile(unit, texts, Goal::Object)?;
            let original = || {
                let own = &forge.base.units()[unit];
                let may_have_debug_information =
                    own.words.iter().any(|word| word.as_encoded_bytes().starts_with(b"-g"));
                let object = match may_have_debug_information {
                    true => forge.compile(unit, &Texts::new(), Goal::Object)?,
                    false => own.object.clone(),
                };
                fs::read(&object).or_cannot("read", &object)
            };
            is_identical =
                is_identical && fs::read(&object).ok() == Some(self.originals.get(unit, original)?);
            edited.insert(unit, object);
        }
        if is_identical {
            return Ok(Rebuilt::Refused(Outcome::IdenticalObject, None));
        }
        let replaced: Vec<_> =
            edited.iter().map(|(&unit, object)| (&forge.base.units()[unit], object.clone())).collect();
        // What a run links for itself would get the old objects.
        let relinked = if forge.base.builds_when_run() { None } else { program.relink(&replaced)? };
        Ok(Rebuilt::Ran(match relinked {
            Some(relinked) => self.tester.test(program, Some(&relinked), None)?,
            None => {
                let all = objects.clone().into_iter().chain(edited.clone()).collect();
                self.tester.test(&forge.build(&all, &[&self.guard])?, None, None)?
            }
        }))
    }
}
