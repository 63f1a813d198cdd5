//! Finds work that one of two platforms does and the other does not. No I/O.

use super::profile::{Line, Position, Profile};
use crate::bench::pitfalls::warning::{Basis, Pitfall, Warning};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// Of the lines executed.
const LEAST_SHARE: f64 = 0.02;

/// The lines that ran on one platform only.
struct Surplus<'a> {
    lines: Vec<(&'a Position, &'a Line)>,
    share: f64,
}

impl<'a> Surplus<'a> {
    fn new(profile: &'a Profile, is_absent: impl Fn(&Position, &Line) -> bool) -> Self {
        let lines: Vec<_> = profile.executed().filter(|(position, line)| is_absent(position, line)).collect();
        let total: u64 = profile.lines.values().map(|line| line.count).sum();
        let share = lines.iter().map(|(_, line)| line.count).sum::<u64>() as f64 / total.max(1) as f64;
        Self { lines, share }
    }

    /// The busiest first.
    fn functions(&self) -> Vec<&'a str> {
        let mut counts: BTreeMap<&str, u64> = BTreeMap::new();
        self.lines.iter().for_each(|(_, line)| *counts.entry(&line.function).or_default() += line.count);
        let mut functions: Vec<_> = counts.keys().copied().collect();
        functions.sort_by_key(|function| Reverse(counts[function]));
        functions
    }
}

/// What ran `here` and has no code `there`, with the functions that only such lines name.
fn uncompiled<'a>(here: &'a Profile, there: &Profile) -> Surplus<'a> {
    // A function with code that only the other platform has may do the same work there.
    let foreign = there.lines.iter().filter(|(position, _)| !here.lines.contains_key(position));
    let replaced: BTreeSet<_> = foreign.map(|(_, line)| &line.function).collect();
    let is_absent =
        |at: &Position, line: &Line| !there.lines.contains_key(at) && !replaced.contains(&line.function);
    let names = |absent: bool| -> BTreeSet<_> {
        let lines = here.executed().filter(|(at, line)| is_absent(at, line) == absent);
        let words = |(_, line): (_, &'a Line)| {
            line.source
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .filter(|word| *word != line.function)
        };
        lines.flat_map(words).collect()
    };
    let unreached = &names(true) - &names(false);
    Surplus::new(here, |at, line| is_absent(at, line) || unreached.contains(&*line.function))
}

pub fn warning(here: &Profile, there: &Profile, target: &str, basis: Basis) -> Option<Warning> {
    let never_ran =
        |other: &Profile, position: &Position| other.lines.get(position).is_none_or(|line| line.count == 0);
    let (ours, theirs) = match basis {
        Basis::Executed => (
            Surplus::new(here, |at, _| never_ran(there, at)),
            Surplus::new(there, |at, _| never_ran(here, at)),
        ),
        Basis::Compiled => (uncompiled(here, there), Surplus { lines: Vec::new(), share: 0.0 }),
    };
    // Two branches that do one job in two ways are no extra work.
    if (ours.share - theirs.share).abs() < LEAST_SHARE {
        return None;
    }
    let is_here = ours.share > theirs.share;
    let surplus = if is_here { ours } else { theirs };
    let functions = surplus.functions();
    let (position, line) = surplus.lines.iter().find(|(_, line)| line.function == functions[0])?;
    let place =
        line.place(position, format!("runs {} on {target}", if is_here { "here, but not" } else { "only" }));
    let functions = functions.iter().map(|function| format!("`{function}`")).collect();
    let pitfall =
        Pitfall::PlatformWork { share: surplus.share, target: target.into(), is_here, functions, basis };
    Some(pitfall.at(vec![place]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn share(here: &str, there: &str, basis: Basis) -> Option<(f64, bool)> {
        match warning(&Profile::parse(here), &Profile::parse(there), "sparc64", basis)?.pitfall {
            Pitfall::PlatformWork { share, is_here, .. } => Some((share, is_here)),
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn either_platform_may_have_the_extra_work() {
        let (with, without) = ("90 f mix();\n10 f swap();", "90 f mix();\n0 f swap();");
        assert_eq!(share(with, without, Basis::Executed), Some((0.1, true)));
        assert_eq!(share(without, with, Basis::Executed), Some((0.1, false)));
    }

    #[test]
    fn a_function_whose_only_call_is_not_compiled_counts_too() {
        let (here, there) = ("20 swap int swap(int w) {\n70 f mix();\n10 f swap(w);", "0 swap {\n0 f mix();");
        assert_eq!(share(here, there, Basis::Compiled), Some((0.3, true)));
    }

    #[test]
    fn one_job_done_in_two_ways_is_no_extra_work() {
        let here = "90 f mix();\n10 f low();";
        assert_eq!(share(here, "90 f mix();\n\n10 f high();", Basis::Executed), None);
        assert_eq!(share(here, "0 f mix();\n\n0 f high();", Basis::Compiled), None);
        assert_eq!(share(here, "0 f mix();", Basis::Compiled), Some((0.1, true)));
    }
}
