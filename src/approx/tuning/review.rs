//! Asks `float` about a patch, as the user would after applying it.
//!
//! `float` holds a `double` to a double's standard, and one that is computed from floats cannot meet that. So
//! where such a number is put out, it becomes a float too. What causes any other new finding is taken back.

use super::search::Choice;
use super::trials::Trials;
use crate::analysis::Context;
use crate::failure::Result;
use crate::report::{Annotation, Diagnostic, Severity};
use crate::syntax::retype::{Group, Retyping};

/// The analysis that must find nothing new in the patched program.
const ROUNDING: &str = "float";
/// Its rule for a number that is put out with too large an error.
const OUTPUT: &str = "output";
/// Tracing takes most of its time, and can only change what it has already seen.
const QUICKLY: [&str; 1] = ["--no-trace"];
/// Its usual eight disturbed runs of a slow program would take as long as all the rest of tuning.
const MORE_QUICKLY: [&str; 3] = ["--no-trace", "--runs", "2"];

/// What it takes to review the choices of one search.
pub struct Review<'a> {
    context: &'a Context<'a>,
    /// What `float` must be told of the subject, which is nothing for a whole program.
    flags: Vec<String>,
    retyping: &'a Retyping,
    /// The groups that stay only because they would gain no time.
    cold: Choice,
    /// The original's findings, once they are needed.
    known: Option<Vec<Diagnostic>>,
}

/// A choice, with what had to be added to it, and what is still wrong with it.
pub struct Reviewed {
    pub choice: Choice,
    pub objections: Vec<Objection>,
}

/// A new finding, and the groups that cause it.
pub struct Objection {
    pub culprits: Choice,
    pub reason: String,
}

fn is_used_at(group: &Group, place: &Annotation) -> bool {
    let declared = group.declarations.iter().map(|it| (&it.file, &it.line));
    let mut lines = group.mentions.iter().map(|(file, line)| (file, line)).chain(declared);
    lines.any(|(file, &line)| place.file == **file && place.line == line)
}

impl<'a> Review<'a> {
    pub fn new(context: &'a Context<'a>, flags: Vec<String>, retyping: &'a Retyping, cold: Choice) -> Self {
        Self { context, flags, retyping, cold, known: None }
    }

    pub fn of(&mut self, mut choice: Choice, trials: &mut Trials) -> Result<Reviewed> {
        let quickly = if trials.is_slow() { &MORE_QUICKLY[..] } else { &QUICKLY };
        let mut seen = self.consult(quickly, &choice)?;
        let amended = &choice | &self.amendments(&seen, &choice);
        if amended != choice && !trials.attempt(&amended)?.effect.is_beyond {
            (seen, choice) = (self.consult(quickly, &amended)?, amended);
        }
        // A trace can make a finding of a note, and it names the causes.
        let mut found = if seen.is_empty() { seen } else { self.consult(&[], &choice)? };
        found.retain(Diagnostic::is_finding);
        if !found.is_empty() && self.known.is_none() {
            self.known = Some(self.consult(&[], &Choice::new())?);
        }
        let is_new = |new: &&Diagnostic| {
            let is_same = |old: &Diagnostic| {
                (&old.rule, &old.subject.file, old.subject.line)
                    == (&new.rule, &new.subject.file, new.subject.line)
            };
            !self.known.iter().flatten().any(|old| old.is_finding() && is_same(old))
        };
        let object = |finding: &Diagnostic| {
            let Annotation { file, line, title, .. } = &finding.subject;
            let reason = format!("with a float here `errflow float` would say at {file}:{line}: {title}");
            Objection { culprits: self.culprits(finding, &choice), reason }
        };
        let objections = found.iter().filter(is_new).map(object).collect();
        Ok(Reviewed { choice, objections })
    }

    /// The findings and the notes.
    fn consult(&self, flags: &[&str], choice: &Choice) -> Result<Vec<Diagnostic>> {
        let flags: Vec<_> = self.flags.iter().map(String::as_str).chain(flags.iter().copied()).collect();
        let mut all = self.context.consult(ROUNDING, &flags, self.retyping.lower(choice))?;
        all.retain(|diagnostic| diagnostic.severity != Severity::Info);
        log::info!("{ROUNDING} {flags:?} makes {} remarks on {} floats", all.len(), choice.len());
        Ok(all)
    }

    /// What makes floats of the outputs that are found wanting: a cast, or else the variable's own type.
    fn amendments(&self, seen: &[Diagnostic], choice: &Choice) -> Choice {
        let fed = &self.retyping.fed_from(choice) & &self.cold;
        let amend = |Diagnostic { subject, .. }: &Diagnostic| {
            let casts = self.retyping.casts_at(&subject.file, subject.line, choice);
            let variables = fed.iter().copied().filter(|id| is_used_at(&self.retyping.groups[id.0], subject));
            if casts.is_empty() { variables.collect() } else { casts }
        };
        seen.iter().filter(|it| it.is_finding() && it.rule == OUTPUT).flat_map(amend).collect()
    }

    /// The lowered groups that a finding's causes use, or else its own line, or else all.
    fn culprits(&self, finding: &Diagnostic, lowered: &Choice) -> Choice {
        let groups = &self.retyping.groups;
        let on = |places: &[Annotation]| -> Choice {
            let is_used = |group: &Group| places.iter().any(|place| is_used_at(group, place));
            lowered.iter().copied().filter(|id| groups.get(id.0).is_some_and(is_used)).collect()
        };
        let causes = on(&finding.reasons);
        let sums = causes.iter().copied().filter(|id| groups[id.0].is_risky).collect();
        let suspects = [sums, causes, on(std::slice::from_ref(&finding.subject))];
        suspects.into_iter().find(|found| !found.is_empty()).unwrap_or(lowered.clone())
    }
}
