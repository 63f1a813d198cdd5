//! Chooses some of many mutants. No I/O.

use super::candidate::{Candidate, Urn};
use crate::mutate::source::outline::Outline;
use std::collections::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Takes `count` of them, each as likely as any other. A mutant's lot depends only on its own line, so an
/// edit elsewhere leaves nearly the same sample.
pub fn steady(mut all: Vec<Candidate>, sources: &[Outline], count: usize, seed: u64) -> Vec<Candidate> {
    let mut twins = HashMap::new();
    all.sort_by_cached_key(|Candidate { edit, .. }| {
        let outline = &sources[edit.file];
        let line = outline.line(outline.line_of(edit.range.start)).unwrap_or_default();
        let before = outline.words(&(line.start..edit.range.start));
        let (function, text) = (outline.function_at(edit.range.start), outline.words(&line));
        let name =
            format!("{} {function:?} {} {} {}", outline.name, text.trim(), before.trim(), edit.replacement);
        let twin = *twins.entry(name.clone()).and_modify(|count| *count += 1).or_insert(0);
        xxh3_64_with_seed(format!("{name} {twin}").as_bytes(), seed)
    });
    all.truncate(count);
    all
}

/// Draws an operator, one of its sites and one of that site's mutants, each uniformly, and none twice.
/// Copied statements are too many to list, so `fill` makes up to some number of a site's when it is first drawn.
pub fn by_stages(
    mut by_operator: Vec<Vec<Urn>>,
    count: usize,
    seed: u64,
    fill: impl Fn(&Urn, usize, &mut fastrand::Rng) -> Vec<Candidate>,
) -> Vec<Candidate> {
    let mut random = fastrand::Rng::with_seed(seed);
    let (mut seen, mut chosen) = (HashSet::new(), Vec::new());
    by_operator.retain(|urns| !urns.is_empty());
    while chosen.len() < count && !by_operator.is_empty() {
        let operator = random.usize(..by_operator.len());
        let urns = &mut by_operator[operator];
        let index = random.usize(..urns.len());
        let most = (count / urns.len()).saturating_mul(4).saturating_add(16);
        let urn = &mut urns[index];
        let mut left = urn.left.take().unwrap_or_else(|| fill(urn, most, &mut random));
        if !left.is_empty() {
            let candidate = left.swap_remove(random.usize(..left.len()));
            chosen.extend(seen.insert(candidate.edit.clone()).then_some(candidate));
        }
        if left.is_empty() {
            urns.swap_remove(index);
            by_operator.retain(|urns| !urns.is_empty());
        } else {
            urn.left = Some(left);
        }
    }
    chosen
}
