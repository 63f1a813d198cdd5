//! Groups the survivors by line, as small diffs. No I/O.

use super::wording::{self, short};
use crate::mutate::mutant::Mutant;
use crate::mutate::outcome::{Mechanism, Outcome};
use crate::report::{Excerpt, Variant, count, name_of};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// Gives the mutant's first line as it reads with the edit.
fn edited(mutant: &Mutant) -> String {
    let start = (mutant.column as usize).saturating_sub(1);
    let replacement =
        if mutant.original.is_empty() { &mutant.replacement } else { mutant.replacement.trim_end() };
    match mutant.source.split_at_checked(start) {
        Some((before, rest)) => {
            let after = rest.strip_prefix(&*mutant.original).unwrap_or(" ...");
            format!("{before}{}{after}", replacement.replace('\n', " ")).trim().into()
        }
        None => format!("... {} ...", short(replacement)),
    }
}

fn notes(mutant: &Mutant) -> Vec<String> {
    let within = match &mutant.reached_by[..] {
        [] => String::new(),
        [test] => format!(" in `{test}`"),
        [test, rest @ ..] => format!(" in `{test}` and {}", count(rest.len() as u64, "more test")),
    };
    let finding = match mutant.outcome {
        Outcome::NotExecuted => "no test runs it".into(),
        Outcome::NotInfected => {
            format!("runs {}{within}, and never makes a difference", count(mutant.executions, "time"))
        }
        _ => format!("changes the state{within}, and nothing notices"),
    };
    let known = mutant.masked_by.iter().filter(|masking| masking.mechanism != Mechanism::Unknown);
    let reasons = known.map(|masking| {
        let is_here = masking.file == mutant.file && masking.line == mutant.line;
        let source = masking.source.iter().map(|source| format!(" {}", short(source))).collect::<String>();
        let place =
            if is_here { String::new() } else { format!(": {}:{}:{source}", masking.file, masking.line) };
        format!("{}: {}{place}", name_of(masking.mechanism), wording::mechanism(masking.mechanism))
    });
    let first = format!("{} {}: {finding}", name_of(mutant.outcome), mutant.id);
    [first]
        .into_iter()
        .chain(reasons)
        .chain(wording::remarks(mutant))
        .chain(wording::advice(mutant))
        .collect()
}

/// A line comes early if a test is ready for it, and late if nothing runs it.
pub fn excerpts<'a>(survivors: impl Iterator<Item = &'a Mutant>) -> Vec<Excerpt> {
    let mut lines = BTreeMap::<_, Vec<_>>::new();
    survivors.for_each(|mutant| lines.entry((&mutant.file, mutant.line)).or_default().push(mutant));
    let merit = |mutant: &&Mutant| {
        let suggestion = mutant.suggestion.as_ref();
        (
            suggestion.map(|found| (found.patch.is_some(), found.function.is_some())).unwrap_or_default(),
            mutant.outcome,
        )
    };
    let mut lines: Vec<_> = lines.into_values().collect();
    lines.sort_by_key(|mutants| Reverse(mutants.iter().map(merit).max()));
    let excerpt = |mutants: Vec<&Mutant>| {
        let Mutant { file, line, function, source, .. } = mutants[0];
        let function: String = function.iter().map(|name| format!(" in {name}")).collect();
        let variants =
            mutants.iter().map(|mutant| Variant { source: edited(mutant), notes: notes(mutant) }).collect();
        Excerpt { title: format!("{file}:{line}:{function}"), source: source.trim().into(), variants }
    };
    lines.into_iter().map(excerpt).collect()
}
