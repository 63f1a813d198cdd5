//! Finds the mutants that the project's own flags reject, such as `-Werror`. They could never be merged.

use super::engine::{CompileErrors, Engine, Trials};
use crate::failure::{Result, tolerate};
use crate::mutate::building::builder::Complaint;
use crate::mutate::building::placement::{Trial, TrialId};
use crate::mutate::source::outline::{FileId, Outline, Statement, TokenKind, UnitId};
use crate::paths::normalise;
use crate::run::pool;
use crate::syntax::tokens::holds;
use crate::syntax::{Piece, Splice, Spliced};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

/// For so few in a file, precompiling costs more than it saves.
const FEW_MUTANTS: usize = 10;

const UNUSED_ELSEWHERE: [&str; 6] = [
    "unused-function",
    "unused-member-function",
    "unused-template",
    "unused-const-variable",
    "unused-private-field",
    "unneeded-internal-declaration",
];

/// The first and the last of the lines that a mutant has to itself while others are checked with it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Domain {
    is_line: bool,
    lines: [usize; 2],
}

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

    /// Has the checks start from a precompiled C++ library, unless the file does not pass that way.
    fn hastened(mut self) -> Result<Self> {
        let (builder, count) = (self.engine.builder, self.flags.len());
        if let Ok(library) = tolerate(builder.precompile_library(self.unit))? {
            self.flags.extend(["-include-pch".into(), library.into()]);
            if self.check(&[])?.is_some() {
                self.flags.truncate(count);
            }
        }
        Ok(self)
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

    /// Gives the part of the file in which the compiler may complain of a mutant. A swap of one operator or number
    /// for another leaves every name in use, and is answered on its line. Any other edit may be anywhere in its function.
    fn domain(&self, id: TrialId) -> Option<Domain> {
        let (outline, Trial { edit, placement, .. }) = (self.outline(), &self.engine.trials[id]);
        let function = outline.function_around(edit.range.start).filter(|_| placement.is_exact)?;
        // What a declaration says may be a constant for other lines.
        let declares =
            |statement: &Statement| statement.is_declaration && holds(&statement.range, &edit.range);
        let is_swap = outline.token(&edit.range).is_some_and(|token| token.kind != TokenKind::Boolean)
            && !outline.statements.iter().any(declares);
        let ends = if is_swap { [edit.range.start; 2] } else { [function.start, function.end] };
        Some(Domain { is_line: is_swap, lines: ends.map(|offset| outline.line_of(offset)) })
    }

    /// Finds the one mutant that can have caused a complaint.
    fn culprit(
        &self,
        batch: &[TrialId],
        Complaint { path, line, message, .. }: &Complaint,
    ) -> Option<TrialId> {
        let outline = self.outline();
        // That nothing uses a function or a global any more is said far from the edit that removed its name.
        let is_unused = UNUSED_ELSEWHERE.iter().any(|warning| message.ends_with(&format!("-W{warning}]")));
        let name = message.split('\'').nth(1).filter(|_| is_unused);
        let is_suspect = |id: &&TrialId| match name {
            Some(name) => outline.words(&self.engine.trials[**id].edit.range).contains(name),
            None => {
                let covers = |Domain { lines: [first, last], .. }| (first..=last).contains(line);
                *path == outline.path && self.domain(**id).is_some_and(covers)
            }
        };
        let mut suspects = batch.iter().filter(is_suspect);
        suspects.next().copied().filter(|_| suspects.next().is_none())
    }

    /// The mutants of a batch have different domains.
    fn rejected(&self, batch: &[TrialId]) -> Result<CompileErrors> {
        let Some(complaints) = self.check(batch)? else { return Ok(CompileErrors::new()) };
        if let [id] = batch {
            return Ok(complaints.into_iter().take(1).map(|complaint| (*id, complaint.message)).collect());
        }
        let mut errors = CompileErrors::new();
        for complaint in complaints {
            if let Some(id) = self.culprit(batch, &complaint) {
                errors.entry(id).or_insert(complaint.message);
            }
        }
        // A swap may also be answered on another's line, as that of `&&` may be where a variable is then unset.
        for id in Vec::from_iter(errors.keys().copied()) {
            if self.domain(id).is_some_and(|domain| domain.is_line) && self.check(&[id])?.is_none() {
                errors.remove(&id);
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
    let checkers = pool::map("checking the build's own flags", jobs, &files, |&file| {
        match Checker::new(engine, file)? {
            Some(checker) if checker.outline().is_cxx && by_file[&file].len() > FEW_MUTANTS => {
                checker.hastened().map(Some)
            }
            other => Ok(other),
        }
    })?;
    let mut work = Vec::new();
    for checker in checkers.iter().flatten() {
        let (mut batches, mut counts) = (BTreeMap::<_, Vec<TrialId>>::new(), BTreeMap::new());
        for &id in &by_file[&checker.file] {
            match checker.domain(id) {
                Some(domain) => {
                    let turn = *counts.entry(domain).and_modify(|count| *count += 1).or_insert(0);
                    batches.entry((domain.is_line, turn)).or_default().push(id);
                }
                None => work.push((checker, vec![id])),
            }
        }
        work.extend(batches.into_values().map(|batch| (checker, batch)));
    }
    let errors =
        pool::map("checking the build's own flags", jobs, &work, |(checker, batch)| checker.rejected(batch))?;
    Ok(errors.into_iter().flatten().collect())
}
