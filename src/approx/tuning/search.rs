//! Finds the most groups that can be lowered together, in few trials. This file is pure.

use crate::failure::Result;
use crate::syntax::retype::GroupId;
use std::collections::BTreeSet;

/// Some groups that are lowered together.
pub type Choice = BTreeSet<GroupId>;

/// The groups that may be tried, each list with the most promising first.
#[derive(Default)]
pub struct Order {
    pub arrays: Vec<GroupId>,
    pub numbers: Vec<GroupId>,
    /// The numbers that a loop adds to, in which rounding piles up.
    pub sums: Vec<GroupId>,
}

/// The largest choice that passed, and each group that failed beside the others, with the choice in which it did.
#[derive(Default)]
pub struct Found {
    pub accepted: Choice,
    pub refused: Vec<(GroupId, Choice)>,
}

impl Order {
    /// Everything, then all but the sums, then only the arrays. Half a change adds conversions, so these come first.
    pub fn wholes(&self) -> Vec<Choice> {
        let lists = [&self.arrays, &self.numbers, &self.sums];
        let mut all: Vec<Choice> =
            (1..=3).rev().map(|count| lists[..count].iter().copied().flatten().copied().collect()).collect();
        all.dedup();
        all.retain(|choice| !choice.is_empty());
        all
    }

    /// Adds to the first whole that passes, halving what fails. `passes` gives `None` once there is no more time.
    pub fn search(&self, mut passes: impl FnMut(&Choice) -> Result<Option<bool>>) -> Result<Found> {
        let mut found = Found::default();
        for whole in self.wholes() {
            if passes(&whole)? == Some(true) {
                found.accepted = whole;
                break;
            }
        }
        let mut pending: Vec<_> = [&self.sums[..], &self.numbers, &self.arrays].into();
        while let Some(part) = pending.pop() {
            if part.iter().all(|group| found.accepted.contains(group)) {
                continue;
            }
            // Where most groups fail, so do all the halves, and trying those would double the work.
            if part.len() > 1 && found.refused.len() > found.accepted.len().max(2) {
                pending.extend(part.chunks(1).rev());
                continue;
            }
            let choice: Choice = found.accepted.iter().chain(part).copied().collect();
            match (passes(&choice)?, part) {
                (None, _) => break,
                (Some(true), _) => found.accepted = choice,
                (_, &[group]) => found.refused.push((group, choice)),
                _ => pending.extend(part.chunks(part.len().div_ceil(2)).rev()),
            }
        }
        Ok(found)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Groups 0 and 1 are arrays and 8 is a sum. Gives those that stay, and how many choices were tried.
    fn search(bad: &[usize]) -> (Vec<usize>, usize) {
        let ids = |range: std::ops::Range<usize>| range.map(GroupId).collect();
        let (order, mut tried) =
            (Order { arrays: ids(0..2), numbers: ids(2..8), sums: ids(8..9) }, BTreeSet::new());
        let passes = |choice: &Choice| {
            tried.insert(choice.clone());
            Ok(Some(bad.iter().all(|&group| !choice.contains(&GroupId(group)))))
        };
        let found = order.search(passes).unwrap();
        assert_eq!(found.accepted.len() + found.refused.len(), 9);
        (found.refused.iter().map(|(group, _)| group.0).collect(), tried.len())
    }

    #[test]
    fn the_usual_answers_take_one_trial_or_two() {
        assert_eq!([search(&[]), search(&[8])], [(vec![], 1), (vec![8], 2)]);
    }

    #[test]
    fn groups_are_tried_one_by_one_once_most_have_failed() {
        assert_eq!(search(&[0, 1, 2, 3, 4, 5, 6, 7, 8]).1, 15);
    }

    #[test]
    fn only_the_culprits_stay() {
        assert_eq!(search(&[1, 5]).0, [1, 5]);
    }
}
