//! Joins candidates by tests into one formula. First a small decision tree weighs error against length
//! and time; then guards take each point at which a form is notably worse than the original away from it.

use super::candidates::Candidates;
use super::cuts::{self, Feature};
use super::drawing::Zone;
use super::samples::{Judge, Sample};
use crate::formula::numeric::native::Columns;
use crate::formula::{Expr, Piecewise, Test};

/// All prices are in wrong bits, on average at home.
const PER_NODE: f64 = 0.003;
const PER_ADDITION: f64 = 0.002;
const PER_BRANCH: f64 = 0.06;
const PER_DIGIT: f64 = 0.004;
/// For a form that will need guards.
const PER_GUARDED: f64 = 0.08;
/// A series holds only near its centre, and a reader cannot check it at a glance.
const PER_SERIES: f64 = 0.15;
/// A point at home that misses the goal counts for so many more bits.
const MISSED_GOAL: f64 = 16.0;
/// So many wrong bits are as good as none.
const FREE_BITS: f64 = 1.5;
const MOST_FORMS: usize = 16;
const DEEPEST: usize = 3;
const MOST_GUARDS: usize = 7;
const FORBIDDEN: f64 = 1e4;

/// A form with its price at each sample.
struct Rated {
    form: Expr,
    losses: Vec<f64>,
    is_worse: Vec<bool>,
    price: f64,
}

/// A form that a side of a test may take, with what each sample then costs.
struct Offer {
    form: usize,
    costs: Vec<f64>,
    price: f64,
}

/// A test, with the form for where it holds and that for the rest.
struct Split {
    test: Test,
    forms: [usize; 2],
    /// For each sample, whether the test holds.
    holds: Vec<bool>,
    price: f64,
    total: f64,
}

/// A tree of tests, with the index of a form at each leaf.
enum Tree {
    Leaf(usize),
    Fork(Box<Split>, Box<[Self; 2]>),
}

struct Chooser {
    rated: Vec<Rated>,
    features: Vec<Feature>,
    zones: Vec<Zone>,
}

fn weights(samples: &[Sample]) -> Vec<f64> {
    let zones = [
        (Zone::Observed, 0.25),
        (Zone::Home, 0.75),
        (Zone::Near, 0.25),
        (Zone::Far, 0.015),
        (Zone::Special, 0.001),
    ];
    let each = zones
        .map(|(zone, weight)| weight / samples.iter().filter(|sample| sample.zone == zone).count() as f64);
    samples.iter().map(|sample| each[sample.zone as usize]).collect()
}

/// A form's number of nodes, in which those that the user has written already count less.
fn length(form: &Expr, original: &Expr) -> f64 {
    match form.size() > 1 && original.contains(form) {
        true => 0.8 * f64::from(form.size()),
        false => 1.0 + form.operands().iter().map(|operand| length(operand, original)).sum::<f64>(),
    }
}

fn rate(judge: &Judge, form: &Expr, values: &[f64], samples: &[Sample], weights: &[f64]) -> Rated {
    let (time, is_original) = (PER_ADDITION * f64::from(form.time()), form == judge.formula);
    let (mut losses, mut is_worse) = (Vec::new(), Vec::new());
    for ((sample, value), weight) in samples.iter().zip(values).zip(weights) {
        let error = judge.error_of(sample, *value, |input| form.contains(input));
        let missed = if error > judge.goal && sample.zone.is_home() { MISSED_GOAL } else { 0.0 };
        is_worse.push(error > sample.tolerated && !is_original);
        // Where it is worse, a guard will bring the original back.
        let error = if sample.zone.is_home() { error } else { error.min(sample.tolerated + 4.0) };
        losses.push(weight * ((error - FREE_BITS).max(0.0) + missed + time));
    }
    Rated { form: form.clone(), losses, is_worse, price: PER_NODE * length(form, judge.formula) }
}

/// Keeps the original, the best forms overall, and those that add most to them.
fn shortlist(mut all: Vec<Rated>, weights: &[f64]) -> Vec<Rated> {
    let mut kept = vec![all.remove(0)];
    let overall = |rated: &Rated| rated.losses.iter().sum::<f64>() + rated.price;
    all.sort_by(|one, other| overall(one).total_cmp(&overall(other)));
    kept.extend(all.drain(..all.len().min(3)));
    let harmless = all.iter().position(|rated| !rated.is_worse.contains(&true));
    kept.extend(harmless.map(|index| all.remove(index)));
    // Length is spread over the points, so that a short form is kept for where it is enough.
    let at = |rated: &Rated, row: usize| rated.losses[row] + 3.0 * rated.price * weights[row];
    let mut least: Vec<_> = (0..weights.len())
        .map(|row| kept.iter().map(|rated| at(rated, row)).fold(f64::MAX, f64::min))
        .collect();
    while kept.len() < MOST_FORMS {
        let gain = |rated: &Rated| {
            least.iter().enumerate().map(|(row, least)| (least - at(rated, row)).max(0.0)).sum::<f64>()
        };
        let best = all.iter().map(gain).enumerate().rev().max_by(|one, other| one.1.total_cmp(&other.1));
        let Some((index, _)) = best.filter(|(_, gain)| *gain > 1e-4) else { break };
        least.iter_mut().enumerate().for_each(|(row, least)| *least = least.min(at(&all[index], row)));
        kept.push(all.remove(index));
    }
    kept
}

/// The best offer for the samples up to each place in an order, and its total.
fn running_best(offers: &[Offer], before: &[usize], rows: &[usize]) -> Vec<(f64, usize)> {
    let mut best = vec![(f64::INFINITY, 0); rows.len() + 1];
    for offer in offers {
        let mut total = offer.price + before.iter().map(|&row| offer.costs[row]).sum::<f64>();
        // A plain loop, since this is where the time goes, in builds without optimisation too.
        let mut place = 0;
        while place < best.len() {
            if total < best[place].0 {
                best[place] = (total, offer.form);
            }
            total += if place < rows.len() { offer.costs[rows[place]] } else { 0.0 };
            place += 1;
        }
    }
    best
}

impl Chooser {
    /// The best test of a feature for these samples, with offers for where it holds and for the rest.
    fn split(&self, feature: &Feature, members: &[bool], offers: [&[Offer]; 2]) -> Option<Split> {
        // Of the cuts between two members, the plainest will do.
        let (mut rows, mut cuts, mut plainest) = (Vec::new(), Vec::new(), None::<cuts::Cut>);
        for &(row, cut) in &feature.order {
            plainest = plainest.filter(|kept| cut.is_none_or(|cut| kept.oddness <= cut.oddness)).or(cut);
            if members[row] {
                rows.push(row);
                cuts.push(plainest.take());
            }
        }
        let unordered: Vec<_> = feature.unordered.iter().copied().filter(|&row| members[row]).collect();
        let reversed: Vec<_> = rows.iter().rev().copied().collect();
        let base = PER_BRANCH
            + PER_NODE * f64::from(feature.formula.size())
            + PER_ADDITION * f64::from(feature.formula.time());
        let mut best: Option<(f64, usize, bool, [usize; 2])> = None;
        for (is_lower, inside, outside) in [(true, &rows, &reversed), (false, &reversed, &rows)] {
            let (held, rest) =
                (running_best(offers[0], &[], inside), running_best(offers[1], &unordered, outside));
            for (place, cut) in cuts.iter().enumerate() {
                let (Some(cut), count) = (cut, if is_lower { place } else { rows.len() - place }) else {
                    continue;
                };
                let (held, rest) = (held[count], rest[rows.len() - count]);
                let total = held.0 + rest.0 + PER_DIGIT * cut.oddness;
                if count > 0 && count < rows.len() + unordered.len() && best.is_none_or(|best| total < best.0)
                {
                    best = Some((total, place, is_lower, [held.1, rest.1]));
                }
            }
        }
        let (total, place, is_lower, forms) = best?;
        let (cut, mut holds) = (cuts[place]?, vec![false; members.len()]);
        if is_lower { &rows[..place] } else { &rows[place..] }.iter().for_each(|&row| holds[row] = true);
        Some(Split {
            test: feature.test(cut, is_lower),
            forms,
            holds,
            price: base + PER_DIGIT * cut.oddness,
            total: total + base,
        })
    }

    /// The best test of each feature, the best first.
    fn splits(&self, members: &[bool], offers: [&[Offer]; 2]) -> Vec<Split> {
        let mut splits: Vec<_> =
            self.features.iter().filter_map(|feature| self.split(feature, members, offers)).collect();
        splits.sort_by(|one, other| one.total.total_cmp(&other.total));
        splits
    }

    /// An offer of a form, where each sample at which it is worse costs `penalty` more.
    fn offer(&self, form: usize, penalty: f64) -> Offer {
        let Rated { losses, is_worse, price, .. } = &self.rated[form];
        let costs = losses
            .iter()
            .zip(is_worse)
            .map(|(loss, &is_worse)| if is_worse { loss + penalty } else { *loss });
        Offer { form, costs: costs.collect(), price: *price }
    }

    fn objectors(&self, form: usize, members: &[bool]) -> usize {
        self.rated[form]
            .is_worse
            .iter()
            .zip(members)
            .filter(|(is_worse, is_member)| **is_worse && **is_member)
            .count()
    }

    /// The best tree for some samples, and its total.
    fn grow(&self, members: &[bool], offers: &[Offer], depth: usize) -> (f64, Tree) {
        let total = |offer: &Offer| {
            let guards = if self.objectors(offer.form, members) > 0 { PER_GUARDED } else { 0.0 };
            offer
                .costs
                .iter()
                .zip(members)
                .filter(|(_, is_member)| **is_member)
                .map(|(cost, _)| cost)
                .sum::<f64>()
                + offer.price
                + guards
        };
        let leaves = offers.iter().map(|offer| (total(offer), Tree::Leaf(offer.form)));
        let mut best = leaves.min_by(|one, other| one.0.total_cmp(&other.0)).unwrap_or((0.0, Tree::Leaf(0)));
        let least = |row: usize| offers.iter().map(|offer| offer.costs[row]).fold(f64::MAX, f64::min);
        let floor: f64 = (0..members.len()).filter(|&row| members[row]).map(least).sum();
        if depth == DEEPEST || best.0 < floor + 1.5 * PER_BRANCH {
            return best;
        }
        // The best test by itself need not be the best first test, so the top tries two.
        for split in self.splits(members, [offers; 2]).into_iter().take(if depth == 0 { 2 } else { 1 }) {
            let [held, rest] = sides(members, &split).map(|side| self.grow(&side, offers, depth + 1));
            let total = split.price + held.0 + rest.0;
            if total < best.0 {
                best = (total, Tree::Fork(split.into(), [held.1, rest.1].into()));
            }
        }
        best
    }

    fn finish(&self, tree: &Tree, members: &[bool], guards: &mut usize) -> Option<Piecewise> {
        let (split, subtrees) = match tree {
            Tree::Leaf(form) if self.objectors(*form, members) == 0 => {
                return Some(Piecewise::Plain(self.rated[*form].form.clone()));
            }
            Tree::Leaf(form) => {
                *guards = guards.checked_sub(1)?;
                return self.finish(&self.guard(*form, members), members, guards);
            }
            Tree::Fork(split, subtrees) => (split, subtrees),
        };
        let [held, rest] = sides(members, split);
        let (then, otherwise) =
            (self.finish(&subtrees[0], &held, guards)?, self.finish(&subtrees[1], &rest, guards)?);
        Some(Piecewise::branch(split.test.clone(), then, otherwise))
    }

    /// Takes as many objectors from a form as one test can, at the least loss.
    fn guard(&self, form: usize, members: &[bool]) -> Tree {
        let objectors = self.objectors(form, members);
        // Far from home a gain matters less than a margin of safety.
        let cautious = |mut offer: Offer| {
            let far = offer.costs.iter_mut().zip(&self.zones).zip(&self.rated[offer.form].losses);
            far.filter(|((_, zone), _)| **zone == Zone::Far)
                .for_each(|((cost, _), loss)| *cost -= 0.4 * loss);
            // The original is in the user's code already, and several guards can share it.
            Offer { price: if offer.form == 0 { 0.0 } else { offer.price }, ..offer }
        };
        let safe: Vec<_> = (0..self.rated.len()).map(|form| cautious(self.offer(form, FORBIDDEN))).collect();
        let total = |offer: &Offer| {
            offer.price
                + (0..members.len()).filter(|&row| members[row]).map(|row| offer.costs[row]).sum::<f64>()
        };
        let whole = safe.iter().min_by(|one, other| total(one).total_cmp(&total(other))).unwrap_or(&safe[0]);
        for penalty in [0.5, 4.0, 32.0] {
            let kept = [cautious(self.offer(form, penalty / objectors as f64))];
            let splits = [self.splits(members, [&kept, &safe]), self.splits(members, [&safe, &kept])];
            let is_progress = |split: &Split| {
                let left = sides(members, split)
                    .into_iter()
                    .zip(split.forms)
                    .map(|(side, form)| self.objectors(form, &side));
                left.sum::<usize>() < objectors
            };
            let best = splits
                .into_iter()
                .flatten()
                .filter(is_progress)
                .min_by(|one, other| one.total.total_cmp(&other.total));
            match best {
                Some(split) if split.total >= total(whole) => break,
                Some(split) if split.total < total(&kept[0]) => {
                    let leaves = split.forms.map(Tree::Leaf);
                    return Tree::Fork(split.into(), leaves.into());
                }
                _ => {}
            }
        }
        Tree::Leaf(whole.form)
    }
}

/// The members for which a test holds, and the others.
fn sides(members: &[bool], split: &Split) -> [Vec<bool>; 2] {
    [true, false].map(|side| {
        members.iter().zip(&split.holds).map(|(&is_member, &holds)| is_member && holds == side).collect()
    })
}

/// Gives `None` if too many guards would be needed.
pub fn choose(judge: &Judge, candidates: &Candidates, samples: &[Sample]) -> Option<Piecewise> {
    let mut columns =
        Columns::new(samples.iter().map(|sample| sample.point.clone()).collect(), judge.precision);
    let (weights, everyone) = (weights(samples), vec![true; samples.len()]);
    let priced = |form: &Expr| {
        let rated = rate(judge, form, &columns.of(form), samples, &weights);
        Rated {
            price: rated.price + if candidates.series.contains(form) { PER_SERIES } else { 0.0 },
            ..rated
        }
    };
    let rated = candidates.forms.iter().map(priced).collect();
    let chooser = Chooser {
        rated: shortlist(rated, &weights),
        features: cuts::features(judge.formula, &mut columns, judge.precision),
        zones: samples.iter().map(|sample| sample.zone).collect(),
    };
    // A higher penalty favours forms that need fewer guards.
    [1e-4, 1e-2, FORBIDDEN].into_iter().find_map(|penalty| {
        let offers: Vec<_> = (0..chooser.rated.len()).map(|form| chooser.offer(form, penalty)).collect();
        chooser.finish(&chooser.grow(&everyone, &offers, 0).1, &everyone, &mut { MOST_GUARDS })
    })
}
