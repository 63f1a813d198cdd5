//! Finds which of many sites a change comes from, in few runs. This file is pure.

use crate::failure::Result;
use std::ops::Range;

/// A culprit is a range of suspects that have an effect together, and could not be divided further.
pub struct Culprit<T> {
    pub suspects: Range<usize>,
    pub effect: T,
}

/// Finds all the suspects that have an effect. Together they have `effect`. `test` gives that of each of some ranges,
/// and may make their runs side by side.
pub fn culprits<T>(
    count: usize,
    effect: T,
    mut budget: usize,
    mut test: impl FnMut(&[Range<usize>]) -> Result<Vec<Option<T>>>,
) -> Result<Vec<Culprit<T>>> {
    let (mut open, mut found) = (vec![Culprit { suspects: 0..count, effect }], Vec::new());
    while !open.is_empty() {
        let divides = |group: &Culprit<T>| {
            group.suspects.len() > 1 && budget.checked_sub(2).inspect(|&left| budget = left).is_some()
        };
        let (divided, whole): (Vec<_>, Vec<_>) = std::mem::take(&mut open).into_iter().partition(divides);
        found.extend(whole);
        let halves = |&Culprit { suspects: Range { start, end }, .. }: &Culprit<T>| {
            [start..start.midpoint(end), start.midpoint(end)..end]
        };
        let ranges = Vec::from_iter(divided.iter().flat_map(halves));
        let mut tested = ranges.iter().cloned().zip(test(&ranges)?);
        for group in divided {
            let (both, waiting) = (tested.by_ref().take(2), open.len());
            open.extend(both.filter_map(|(suspects, effect)| Some(Culprit { suspects, effect: effect? })));
            found.extend((open.len() == waiting).then_some(group));
        }
    }
    Ok(found)
}

/// Finds the suspect that adds most to a change of this `size`. `measure` gives how much some of them add, or
/// `None` if it can make no more runs. There is none if the change takes several together. One of the `likely`
/// suspects that adds half of it spares the search.
pub fn strongest(
    count: usize,
    mut size: f64,
    likely: &[usize],
    mut measure: impl FnMut(Range<usize>) -> Result<Option<f64>>,
) -> Result<Option<usize>> {
    for &suspect in likely {
        if measure(suspect..suspect + 1)?.is_some_and(|own| own > 0.0 && own >= size / 2.0) {
            return Ok(Some(suspect));
        }
    }
    let mut suspects = 0..count;
    while suspects.len() > 1 {
        let middle = suspects.start.midpoint(suspects.end);
        let [left, right] = [suspects.start..middle, middle..suspects.end];
        let Some(of_left) = measure(left.clone())? else { return Ok(None) };
        let of_right =
            if of_left > 0.0 && of_left >= size / 2.0 { Some(0.0) } else { measure(right.clone())? };
        (suspects, size) = match of_right {
            Some(of_right) if of_right > of_left => (right, of_right),
            Some(_) if of_left > 0.0 => (left, of_left),
            _ => return Ok(None),
        };
    }
    Ok(suspects.next())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_culprit_is_found_and_a_pair_that_acts_together_stays_whole() {
        let effect =
            |some: &Range<usize>| (some.contains(&1) || some.contains(&6) && some.contains(&7)).then_some(());
        let test = |ranges: &[Range<usize>]| Ok(ranges.iter().map(effect).collect());
        let found = culprits(8, (), 100, test).unwrap();
        let mut ranges: Vec<_> = found.into_iter().map(|culprit| culprit.suspects).collect();
        ranges.sort_by_key(|range| range.start);
        assert_eq!(ranges, [1..2, 6..8]);
        assert_eq!(culprits(8, (), 0, test).unwrap()[0].suspects, 0..8);
    }

    #[test]
    fn the_strongest_of_a_thousand_takes_at_most_twenty_runs_and_a_likely_one_takes_one() {
        for (likely, most) in [(&[][..], 20), (&[5], 21), (&[777, 5], 1)] {
            let mut runs = 0;
            let measure = |some: Range<usize>| {
                runs += 1;
                Ok(Some(some.map(|site| if site == 777 { 1.0 } else { 1e-6 }).sum()))
            };
            assert_eq!(strongest(1000, 1.0, likely, measure).unwrap(), Some(777));
            assert!(runs <= most, "{runs}");
        }
    }
}
