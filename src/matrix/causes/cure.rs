//! Searches for the smallest set of remedies under which two cells agree.

use super::pair::Role::{self, Cell, Reference};
use super::pair::{Pair, with, without};
use super::sanitizer::shows_overflow;
use crate::failure::Result;
use crate::matrix::catalogue::{Remedies, Remedy, Stage};

/// Of the rewrites that change an output, so many combinations are tried.
const MOST_COMBINATIONS: usize = 16;

/// What came of a search.
pub enum Outcome {
    /// These remedies make the sides agree, and no fewer do.
    Cured(Remedies),
    /// None do. These change the output of a side.
    Uncured(Remedies),
}

impl Pair<'_> {
    /// `held` are given in every experiment, and `hints` are sets that cured other cells.
    pub(super) fn find_cure(&self, held: &Remedies, hints: &[Remedies]) -> Result<Outcome> {
        let mut candidates = &self.needed(&Stage::Build.remedies() | &Stage::Source.remedies()) - held;
        'search: loop {
            let outcome = self.search(held, &candidates, hints)?;
            let Outcome::Cured(cure) = &outcome else { return Ok(outcome) };
            for &remedy in cure {
                if self.cures_by_accident(remedy, &(cure | held))? {
                    candidates.remove(&remedy);
                    continue 'search;
                }
            }
            return Ok(outcome);
        }
    }

    fn cures_by_accident(&self, remedy: Remedy, cure: &Remedies) -> Result<bool> {
        match remedy.entry().placebo {
            _ if self.lacks_report(remedy)? => Ok(true),
            Some(placebo) => self.agree(&with(&without(cure, remedy), placebo)),
            None => Ok(remedy == Remedy::ZeroFill && self.reads_stale_memory(cure)?.is_none()),
        }
    }

    fn lacks_report(&self, remedy: Remedy) -> Result<bool> {
        let entry = remedy.entry();
        let Some(sanitizer) = entry.sanitizer.filter(|_| entry.needs_report) else { return Ok(false) };
        Ok(!shows_overflow(&self.lab.report(sanitizer, &self.positions[Cell])?))
    }

    /// Zeroing also moves things on the stack, so it takes a pattern to show that their content matters.
    pub(super) fn reads_stale_memory(&self, others: &Remedies) -> Result<Option<Role>> {
        let others = without(others, Remedy::ZeroFill);
        for side in [Reference, Cell] {
            let filled = self.trial(side, &with(&others, Remedy::PatternFill))?;
            if filled.was_built()
                && !filled.is_like(&*self.trial(side, &with(&others, Remedy::ZeroFill))?, self.judge)?
            {
                return Ok(Some(side));
            }
        }
        Ok(None)
    }

    fn search(&self, held: &Remedies, candidates: &Remedies, hints: &[Remedies]) -> Result<Outcome> {
        let cured = |set: &Remedies| self.shrink(held, &(set - held)).map(Outcome::Cured);
        for hint in hints.iter().filter(|hint| hint.is_subset(candidates)) {
            if self.agree(&(hint | held))? {
                return cured(hint);
            }
        }
        let all = self.buildable(held, &(candidates & &Stage::Build.remedies()))?;
        if self.agree(&all)? {
            return cured(&all);
        }
        let (base, mut active) = (&self.effective(held, &all)? | held, Remedies::new());
        for &remedy in candidates.intersection(&Stage::Source.remedies()) {
            if self.lacks_report(remedy)? {
                continue;
            } else if self.agree(&with(&base, remedy))? {
                return cured(&with(&base, remedy));
            }
            active.extend((!self.changed_by(remedy, &base)?.is_empty()).then_some(remedy));
        }
        // A crash hides what other remedies do, so they are tried again once it is gone.
        if !self.trial(Cell, &base)?.is_good()
            && let Some(&rescue) = active.first()
        {
            let rest =
                candidates.iter().copied().filter(|&other| other != rescue && !other.is_rival_of(rescue));
            match self.search(&with(held, rescue), &rest.collect(), &[])? {
                Outcome::Cured(set) => return cured(&with(&set, rescue)),
                Outcome::Uncured(set) => active.extend(&set & &Stage::Source.remedies()),
            }
        }
        // A struct's padding can hide one width until the other is narrow too.
        let widths = candidates & &Remedies::from([Remedy::NarrowLong, Remedy::NarrowPointers]);
        let has_width = active.iter().any(|remedy| widths.iter().any(|width| width.kind() == remedy.kind()));
        let sets = combinations(&if has_width { &active | &widths } else { active.clone() });
        // A flag may matter only once a rewrite has changed the data.
        let singles = active.iter().map(|&remedy| with(&all, remedy));
        let with_flags = singles.chain(sets.first().map(|largest| largest | &all));
        for set in sets.iter().map(|set| set | &base).chain(with_flags) {
            if self.agree(&set)? {
                return cured(&set);
            }
        }
        Ok(Outcome::Uncured(&(&base - held) | &active))
    }

    /// `held` with those of `candidates` that both sides can build, since an older compiler knows only some flags.
    fn buildable(&self, held: &Remedies, candidates: &Remedies) -> Result<Remedies> {
        let builds = |set: &Remedies| -> Result<bool> {
            Ok(self.trial(Cell, set)?.was_built() && self.trial(Reference, set)?.was_built())
        };
        let mut all = candidates | held;
        if !builds(&all)? {
            for &remedy in candidates {
                if !builds(&with(held, remedy))? {
                    all.remove(&remedy);
                }
            }
        }
        Ok(all)
    }

    /// The remedies in `all` that either side's output depends on.
    fn effective(&self, held: &Remedies, all: &Remedies) -> Result<Remedies> {
        // Remedies that only make a run too slow are no causes.
        for side in [Reference, Cell] {
            if self.trial(side, all)?.has_timed_out() && !self.trial(side, held)?.has_timed_out() {
                return Ok(Remedies::new());
            }
        }
        let is_enough = |set: &Remedies| {
            let is_same = |side| self.trial(side, set)?.is_like(&*self.trial(side, all)?, self.judge);
            Ok(is_same(Cell)? && is_same(Reference)?)
        };
        if is_enough(held)? { Ok(Remedies::new()) } else { smallest(held, &(all - held), is_enough) }
    }

    fn shrink(&self, held: &Remedies, set: &Remedies) -> Result<Remedies> {
        smallest(held, set, |set| self.agree(set))
    }
}

/// Sets of two or more of `remedies` in which no two are rivals, the largest first.
fn combinations(remedies: &Remedies) -> Vec<Remedies> {
    let mut sets = vec![Remedies::new()];
    for &remedy in remedies {
        let has_room = |set: &&Remedies| !set.iter().any(|other| other.is_rival_of(remedy));
        sets.extend(sets.iter().filter(has_room).map(|set| with(set, remedy)).collect::<Vec<_>>());
    }
    sets.retain(|set| set.len() > 1);
    sets.sort_by_key(|set| std::cmp::Reverse(set.len()));
    sets.truncate(MOST_COMBINATIONS);
    sets
}

/// A part of `set` that is enough, together with `held`, and of which no part is. `set` is enough.
fn smallest(
    held: &Remedies,
    set: &Remedies,
    is_enough: impl Fn(&Remedies) -> Result<bool>,
) -> Result<Remedies> {
    // One cause is the rule, and is found soonest by itself.
    for &remedy in set.iter().filter(|_| set.len() > 1) {
        if is_enough(&with(held, remedy))? {
            return Ok([remedy].into());
        }
    }
    let mut kept = set.clone();
    for &remedy in set.iter().rev() {
        if kept.len() > 2 && is_enough(&without(&(&kept | held), remedy))? {
            kept.remove(&remedy);
        }
    }
    Ok(kept)
}

#[cfg(test)]
mod tests {
    use super::*;
    use Remedy::*;

    #[test]
    fn rivals_are_never_combined() {
        let sets = combinations(&[NarrowLong, SwapBytes, SwapEverywhere].into());
        assert_eq!(sets, [[NarrowLong, SwapBytes].into(), [NarrowLong, SwapEverywhere].into()]);
    }

    #[test]
    fn a_cure_keeps_only_what_it_needs() {
        let needed = Remedies::from([SignedChar, NarrowLong]);
        let all = [SignedChar, Sse, Wrapping, NarrowLong].into();
        assert_eq!(smallest(&Remedies::new(), &all, |set| Ok(needed.is_subset(set))).ok(), Some(needed));
    }
}
