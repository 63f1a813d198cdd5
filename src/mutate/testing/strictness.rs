//! Finds the mutants that the project's own flags reject, such as `-Werror`. They could never be merged.

use super::engine::{CompileErrors, Engine, Trials};
use crate::failure::{Result, tolerate};
use crate::mutate::building::builder::Complaint;
use crate::mutate::building::placement::TrialId;
use crate::mutate::source::outline::{FileId, Outline, UnitId};
use crate::paths::normalise;
use crate::run::pool;
use crate::syntax::{Piece, Splice, Spliced};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

/// A unit that holds a file, with the flags under which it passes as it is.
struct Checker<'a> {
    engine: &'a Engine<'a>,
    file: FileId,
    unit: UnitId,
    flags: Vec<OsString>,
}

impl<'a> Checker<'a> {
    fn new(engine: &'a Engine<'a>, file: FileId) -> Result<Option<Self>> {
        let (builder, outline) = (engine.builder, &engine.builder.sources[file]);
        let strict = outline.units.iter().copied().filter(|&unit| !builder.unit(unit).strictness.is_empty());
        let Some(unit) = strict.min_by_key(|&unit| normalise(&builder.unit(unit).path()) != outline.path)
        else {
            return Ok(None);
        };
        let mut checker = Self { engine, file, unit, flags: builder.unit(unit).strictness.clone() };
        // A project that is built with gcc may not be free of all of clang's warnings.
        let Some(complaints) = checker.check(&[])? else { return Ok(Some(checker)) };
        let warnings = complaints
            .iter()
            .filter_map(|complaint| complaint.message.rsplit_once("-W")?.1.strip_suffix(']'));
        checker.flags.extend(warnings.map(|name| format!("-Wno-{name}").into()));
        Ok(checker.check(&[])?.is_none().then_some(checker))
    }

    fn outline(&self) -> &'a Outline {
        &self.engine.builder.sources[self.file]
    }

    /// Makes all these edits at once. Gives the compiler's errors, unless it accepts the text.
    fn check(&self, batch: &[TrialId]) -> Result<Option<Vec<Complaint>>> {
        let (builder, edits) = (self.engine.builder, batch.iter().map(|&id| &self.engine.trials[id].edit));
        let splices: Vec<_> = edits
            .map(|edit| Splice {
                range: edit.range.clone(),
                pieces: vec![Piece::text(edit.replacement.clone())],
            })
            .collect();
        let text = builder.write(&Spliced::new("", &self.outline().text, splices.iter().collect()).text)?;
        let result =
            builder.translate_as(self.unit, &[[&self.outline().path, &text]], "-fsyntax-only", &self.flags);
        let _ = std::fs::remove_file(&text);
        let folder = Path::new(&builder.unit(self.unit).folder);
        let errors = |failure| {
            Complaint::all(&failure, folder).into_iter().filter(|complaint| complaint.is_error).collect()
        };
        Ok(tolerate(result)?.err().map(errors))
    }

    /// The mutants of a batch are in different functions, so an error in a function is its mutant's.
    fn rejected(&self, batch: &[TrialId]) -> Result<CompileErrors> {
        let Some(complaints) = self.check(batch)? else { return Ok(CompileErrors::new()) };
        if let [id] = batch {
            return Ok(complaints.into_iter().take(1).map(|complaint| (*id, complaint.message)).collect());
        }
        let (outline, mut errors) = (self.outline(), CompileErrors::new());
        for Complaint { path, line, message, .. } in complaints {
            let is_within = |id: &&TrialId| {
                let function = outline.function_around(self.engine.trials[**id].edit.range.start);
                // What is said of a function's first line may be that nothing calls it any more.
                function.is_some_and(|function| {
                    outline.line_of(function.start) < line && line <= outline.line_of(function.end)
                })
            };
            let suspects: Vec<_> = batch.iter().filter(is_within).copied().collect();
            if let (&[id], true) = (&suspects[..], path == outline.path) {
                errors.entry(id).or_insert(message);
            }
        }
        // After an error the compiler keeps some others to itself. One that is nobody's is sought by halves.
        let rest: Vec<_> = batch.iter().copied().filter(|id| !errors.contains_key(id)).collect();
        for part in rest.chunks(if errors.is_empty() { rest.len().div_ceil(2) } else { batch.len() }) {
            errors.extend(self.rejected(part)?);
        }
        Ok(errors)
    }
}

pub fn rejected(engine: &Engine, mutants: &Trials) -> Result<CompileErrors> {
    let (jobs, mut by_file) = (engine.builder.jobs(), BTreeMap::<FileId, Vec<TrialId>>::new());
    mutants.iter().for_each(|&id| by_file.entry(engine.trials[id].edit.file).or_default().push(id));
    let files = Vec::from_iter(by_file.keys().copied());
    let checkers =
        pool::map("checking the build's own flags", jobs, &files, |&file| Checker::new(engine, file))?;
    let mut work = Vec::new();
    for checker in checkers.iter().flatten() {
        let (mut batches, mut counts) = (Vec::<Vec<TrialId>>::new(), BTreeMap::new());
        for &id in &by_file[&checker.file] {
            let trial = &engine.trials[id];
            let Some(function) = checker
                .outline()
                .function_around(trial.edit.range.start)
                .filter(|_| trial.placement.is_exact)
            else {
                work.push((checker, vec![id]));
                continue;
            };
            let batch = *counts.entry(function.start).and_modify(|count| *count += 1).or_insert(0);
            batches.resize(batches.len().max(batch + 1), Vec::new());
            batches[batch].push(id);
        }
        work.extend(batches.into_iter().map(|batch| (checker, batch)));
    }
    let errors =
        pool::map("checking the build's own flags", jobs, &work, |(checker, batch)| checker.rejected(batch))?;
    Ok(errors.into_iter().flatten().collect())
}
