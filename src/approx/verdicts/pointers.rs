//! Gives each pointer the verdict of the data that it has pointed to.

use super::study::{Judged, Study};
use crate::approx::abi::{Origin, PlaceKey};
use crate::approx::recording::table::Nature;
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// The numbers that each pointer leads to, directly or through other pointers, the worst first.
pub fn data<'a, 'b>(studies: &[Study], all: &'a [Judged<'b>]) -> HashMap<PlaceKey, Vec<&'a Judged<'b>>> {
    let mut targets = BTreeMap::<_, BTreeSet<_>>::new();
    for (pointer, place) in
        studies.iter().flat_map(|study| study.visit.recording.tape.reached(Origin::Pointer))
    {
        targets.entry(pointer).or_default().insert(place.key);
    }
    let follow = |pointer: &Judged| {
        let (mut reached, mut pending) = (BTreeSet::new(), vec![pointer.place.key]);
        while let Some(key) = pending.pop() {
            pending.extend(targets.get(&key).into_iter().flatten().filter(|&&target| reached.insert(target)));
        }
        let is_data =
            |judged: &&Judged| judged.place.nature != Nature::Pointer && reached.contains(&judged.place.key);
        let mut data: Vec<_> = all.iter().filter(is_data).collect();
        let is_worse = |one: usize, other: usize| data[one].assessment.is_worse_than(&data[other].assessment);
        let worst =
            (0..data.len()).reduce(|worst, index| if is_worse(index, worst) { index } else { worst })?;
        data[..=worst].rotate_right(1);
        Some((pointer.place.key, data))
    };
    all.iter().filter(|judged| judged.place.nature == Nature::Pointer).filter_map(follow).collect()
}
