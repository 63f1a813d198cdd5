//! Gathers forms, each time for a point at which none so far is accurate.

use super::samples::{Judge, Sample};
use crate::formula::algebra::products;
use crate::formula::algebra::rewriting::Rewriter;
use crate::formula::algebra::series::{self, Centre};
use crate::formula::numeric::native::{Columns, evaluate_noisy};
use crate::formula::{Expr, Precision};
use std::collections::HashSet;

const MOST_NODES: usize = 2500;
const MOST_EXPANDED_VARIABLES: usize = 4;
/// A point needs no further form once one has no more wrong bits there.
const ACCURATE: f64 = 2.5;

/// The forms so far, of which the first is the original.
pub struct Candidates<'a> {
    pub forms: Vec<Expr>,
    /// Those that have a series in them.
    pub series: HashSet<Expr>,
    judge: &'a Judge<'a>,
    rewriter: Rewriter,
    /// The samples that have been witnesses.
    visited: HashSet<usize>,
    expanded: HashSet<Expansion>,
}

/// What a series was made of. The signs of the witness decide those of roots and absolute values.
#[derive(PartialEq, Eq, Hash)]
struct Expansion {
    part: Expr,
    variable: usize,
    centre: Centre,
    negatives: Vec<bool>,
}

/// The part of a formula that adds most to its noise at a point.
fn noisiest(formula: &Expr, point: &[f64], precision: Precision) -> Expr {
    let noise = |part: &Expr| evaluate_noisy(part, point, precision).noise;
    let growth = |part: &Expr| {
        let inherited = part.operands().iter().map(noise).sum::<f64>() + 1.0;
        if !inherited.is_finite() { 0.0 } else { (noise(part) / inherited).min(f64::MAX) }
    };
    let rated = formula.parts().into_iter().map(|part| (growth(&part), part));
    rated.max_by(|one, other| one.0.total_cmp(&other.0)).map_or(formula.clone(), |(_, part)| part)
}

impl<'a> Candidates<'a> {
    pub fn new(judge: &'a Judge<'a>) -> Self {
        let (rewriter, forms) =
            (Rewriter::new(judge.mpfr, judge.precision, MOST_NODES), vec![judge.formula.clone()]);
        Self {
            forms,
            series: HashSet::new(),
            judge,
            rewriter,
            visited: HashSet::new(),
            expanded: HashSet::new(),
        }
    }

    fn add(&mut self, forms: impl IntoIterator<Item = Expr>, is_series: bool) {
        for form in forms {
            if !self.forms.contains(&form) {
                self.series.extend(is_series.then(|| form.clone()));
                self.forms.push(form);
            }
        }
    }

    /// Visits up to so many witnesses.
    pub fn gather(&mut self, samples: &[Sample], rounds: usize) {
        let (judge, mut rated) = (self.judge, 0);
        let home: Vec<_> =
            samples.iter().enumerate().filter(|(_, it)| it.zone.is_home() && it.bits.is_some()).collect();
        let mut columns =
            Columns::new(home.iter().map(|(_, sample)| sample.point.clone()).collect(), judge.precision);
        // For each point, the fewest wrong bits and the form that has them.
        let mut best = vec![(f64::INFINITY, 0); home.len()];
        let mut random = fastrand::Rng::with_seed(samples.len() as u64);
        for _ in 0..rounds {
            for (index, form) in self.forms.iter().enumerate().skip(rated) {
                // Where only a series is accurate, a few more looks may find a closed form.
                let is_doubted = self.series.contains(form) && self.visited.len() < 3;
                let length = if is_doubted { 2.0 * ACCURATE } else { 0.0 };
                for ((best, (_, sample)), value) in best.iter_mut().zip(&home).zip(&*columns.of(form)) {
                    let error = judge.error(sample, *value) + length;
                    *best = if error + 0.5 < best.0 { (error, index) } else { *best };
                }
            }
            rated = self.forms.len();
            let is_open = |row: &usize| best[*row].0 > ACCURATE && !self.visited.contains(&home[*row].0);
            // The draw favours the worst points, and those that need few bits and so are quick.
            let urgency = |row: usize| {
                (best[row].0.min(30.0) + 5.0) * (0.3 + random.f64())
                    / f64::from(home[row].1.bits.unwrap_or(1)).powf(0.2)
            };
            let rows: Vec<_> = (0..home.len()).filter(is_open).collect();
            let urgencies: Vec<_> = rows.iter().copied().map(urgency).collect();
            let Some((&row, _)) = rows.iter().zip(urgencies).max_by(|one, other| one.1.total_cmp(&other.1))
            else {
                break;
            };
            self.visited.insert(home[row].0);
            self.visit(home[row].1, self.forms[best[row].1].clone());
        }
    }

    /// Adds forms for one point, from the original and from the `best` form there.
    fn visit(&mut self, sample: &Sample, best: Expr) {
        let (original, point, bits) = (self.judge.formula, &sample.point, sample.bits.unwrap_or(0));
        let is_new_start =
            best != *original && !self.series.contains(&best) && best.size() < 3 * original.size() + 10;
        let starts = [original.clone()].into_iter().chain(is_new_start.then_some(best));
        for (turn, start) in starts.enumerate() {
            let part = noisiest(&start, point, self.judge.precision);
            // Later visits take turns, since each graph takes a while.
            if self.visited.len() <= 2 || !is_new_start || self.visited.len() % 2 == turn {
                self.add(self.rewriter.forms(&start, point, bits), false);
                // In a large formula the graph would fill up before the rules get deep into the part.
                if start.size() > part.size() + 4 {
                    self.add(
                        self.rewriter.forms(&part, point, bits).iter().map(|form| start.replace(&part, form)),
                        false,
                    );
                }
            }
            self.add(products::compensated(&start), false);
            if turn == 0 {
                self.expand(&start, &start, point);
                self.expand(&start, &part, point);
            }
        }
    }

    fn expand(&mut self, whole: &Expr, part: &Expr, point: &[f64]) {
        let variables = part.variables();
        for &variable in variables.iter().filter(|_| variables.len() <= MOST_EXPANDED_VARIABLES) {
            let (size, is_alone) = (point[variable].abs(), variables.len() == 1);
            // With other variables, small and large are relative to those.
            let centres = [
                (Centre::Zero, !is_alone || size < 3.0),
                (Centre::Infinity, !is_alone || size > 1.0),
                (Centre::One, (size - 1.0).abs() < 0.3),
            ];
            for (centre, _) in centres.into_iter().filter(|(_, is_near)| *is_near) {
                let mut negatives: Vec<_> = variables.iter().map(|&index| point[index] < 0.0).collect();
                negatives.push(centre == Centre::One && size < 1.0);
                if self.expanded.insert(Expansion { part: part.clone(), variable, centre, negatives }) {
                    self.add(
                        series::truncations(part, variable, centre, point)
                            .iter()
                            .map(|form| whole.replace(part, form)),
                        true,
                    );
                }
            }
        }
    }
}
