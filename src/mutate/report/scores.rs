//! The score of each file and function, and the lines where faults vanish. No I/O.

use super::statistics::score;
use crate::mutate::mutant::Mutant;
use crate::mutate::outcome::Mechanism;
use schemars::JsonSchema;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// What became of the mutants of one file, or of one function.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "MutateScore")]
pub struct Score<'a> {
    pub file: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<&'a str>,
    /// The line on which the function starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    pub mutants: usize,
    pub killed: usize,
    pub survived: usize,
    pub score: Option<f64>,
}

/// A line at which masked mutants lose their last difference.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "MutateVanishingPoint")]
pub struct VanishingPoint<'a> {
    pub file: &'a str,
    pub line: u32,
    pub source: Option<&'a str>,
    pub mutants: usize,
    pub mechanisms: BTreeSet<Mechanism>,
}

/// Scores each file, or `by_function` each function. Those with the most survivors come first.
pub fn scores(mutants: &[Mutant], by_function: bool) -> Vec<Score<'_>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for mutant in mutants.iter().filter(|mutant| !by_function || mutant.function.is_some()) {
        let function =
            if by_function { (mutant.function.as_deref(), mutant.function_line) } else { (None, None) };
        groups.entry((&*mutant.file, function)).or_default().push(mutant.outcome);
    }
    let mut scores = Vec::new();
    for ((file, (function, line)), outcomes) in groups {
        let killed = outcomes.iter().filter(|outcome| outcome.is_killed()).count();
        let survived = outcomes.iter().filter(|outcome| outcome.survives()).count();
        scores.push(Score {
            file,
            function,
            line,
            mutants: outcomes.len(),
            killed,
            survived,
            score: score(killed, survived),
        });
    }
    scores.sort_by_key(|score| Reverse(score.survived));
    scores
}

/// Those that hide the most mutants come first.
pub fn vanishing_points(mutants: &[Mutant]) -> Vec<VanishingPoint<'_>> {
    let mut points = BTreeMap::new();
    let maskings = mutants.iter().filter_map(|mutant| mutant.masked_by.as_ref());
    for masking in maskings.filter(|masking| masking.mechanism != Mechanism::Unknown) {
        let (file, line, source) = (&*masking.file, masking.line, masking.source.as_deref());
        let point = points.entry((file, line)).or_insert(VanishingPoint {
            file,
            line,
            source,
            mutants: 0,
            mechanisms: BTreeSet::new(),
        });
        point.mutants += 1;
        point.mechanisms.insert(masking.mechanism);
    }
    let mut points: Vec<_> = points.into_values().collect();
    points.sort_by_key(|point| Reverse(point.mutants));
    points
}
