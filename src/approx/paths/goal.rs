//! What inputs must satisfy to take a fork, and a quick search for such inputs. This file is pure.
//!
//! Random inputs settle most inequalities in microseconds, through libm too. They are also better points
//! to measure sensitivity at than a solver's, which tend to be zeros and ties.

use super::route::{Fork, Route};
use crate::approx::abi::{Op, Sign};
use crate::approx::recording::inputs::Inputs;
use crate::approx::symbolic::{Symbol, Term, Terms, symbol};
use fastrand::Rng;

/// How many inputs are drawn, how many steps an equation gets, and how many terms either may compute.
const TRIES: usize = 1500;
const STEPS: usize = 40;
const WORK: usize = 3_000_000;

/// The conditions that inputs must meet to take one fork.
pub struct Goal<'a> {
    pub terms: &'a Terms,
    pub inputs: &'a Inputs,
    /// The fork's condition comes last, after those that share an input with it, however indirectly.
    pub conditions: Vec<Term>,
    /// All the terms that the conditions are made of.
    pub parts: Vec<Term>,
}

fn root(parents: &mut [Term], mut term: Term) -> Term {
    while parents[term] != term {
        parents[term.0 as usize] = parents[parents[term]];
        term = parents[term];
    }
    term
}

impl<'a> Goal<'a> {
    pub fn new(route: &'a Route, fork: &Fork, inputs: &'a Inputs) -> Self {
        let (terms, mut conditions) =
            (&route.terms, [&route.conditions[..fork.position], &[fork.condition]].concat());
        let mut parents: Vec<_> = (0..terms.nodes.len() as u32).map(Term).collect();
        for term in terms.under(conditions.iter().copied()) {
            let operands = [terms[term].a, terms[term].b];
            for operand in operands.into_iter().filter(|&operand| terms[operand].is_symbolic != 0) {
                let (one, other) = (root(&mut parents, term), root(&mut parents, operand));
                parents[one.0 as usize] = other;
            }
        }
        conditions.retain(|&term| root(&mut parents, term) == root(&mut parents, fork.condition));
        Self { terms, inputs, parts: terms.under(conditions.iter().copied()), conditions }
    }

    /// The inputs among these terms, by their ordinals.
    pub fn ordinals(&self, terms: &[Term]) -> Vec<usize> {
        let ordinal = |symbol| if let Symbol::Input(ordinal) = symbol { Some(ordinal) } else { None };
        terms.iter().filter_map(|&term| ordinal(symbol(&self.terms[term])?)).collect()
    }

    /// The inputs that the fork's condition has, by their ordinals.
    fn fork_inputs(&self) -> Vec<usize> {
        self.ordinals(&self.terms.under(self.conditions.last().copied()))
    }

    /// How many conditions fail. `None` if that cannot be told without a run.
    fn misses(&self, witness: &[u64], values: &mut [u64]) -> Option<usize> {
        self.terms.evaluate(&self.parts, values, |symbol| {
            if let Symbol::Input(ordinal) = symbol { witness[ordinal] } else { 0 }
        })?;
        Some(self.conditions.iter().filter(|&&term| values[term] == 0).count())
    }

    /// Gives as many inputs as it can their first values back. Gives `None` if the witness fails a condition.
    pub fn polish(&self, mut witness: Vec<u64>) -> Option<Vec<u64>> {
        let mut values = vec![0; self.terms.nodes.len()];
        if self.misses(&witness, &mut values).is_some_and(|misses| misses > 0) {
            return None;
        }
        for ordinal in self.ordinals(&self.parts).into_iter().take(WORK / self.parts.len()) {
            let found = std::mem::replace(&mut witness[ordinal], self.inputs.elements[ordinal].value);
            if found != witness[ordinal] && self.misses(&witness, &mut values) != Some(0) {
                witness[ordinal] = found;
            }
        }
        Some(witness)
    }

    /// Meets an equation by moving one input, with the secant method.
    pub fn solve(&self) -> Option<Vec<u64>> {
        let last = *self.conditions.last()?;
        let negated = Some(self.terms[self.terms[last].a])
            .filter(|node| self.terms[last].op() == Op::Xor && node.op() == Op::Unequal);
        let equation = Some(self.terms[last]).filter(|node| node.op() == Op::Equal).or(negated)?;
        let mut values = vec![0; self.terms.nodes.len()];
        let mut attempt = |ordinal: usize| {
            let (element, mut witness, mut before) =
                (&self.inputs.elements[ordinal], self.inputs.values(), None);
            let mut x = element.number(element.value);
            for _ in 0..STEPS {
                witness[ordinal] = self.inputs.nearest(ordinal, x);
                if self.misses(&witness, &mut values)? == 0 {
                    return Some(witness);
                }
                let side = |term: Term| equation.operand_kind().number(Sign::Signed, values[term]);
                let (at, y) = (element.number(witness[ordinal]), side(equation.a) - side(equation.b));
                let nearby = at + if element.kind.is_real() { at.abs().max(1e-3) / 4.0 } else { 16.0 };
                x = before
                    .replace((at, y))
                    .map_or(nearby, |(x0, y0): (f64, f64)| at - y * (at - x0) / (y - y0));
                x.is_finite().then_some(())?;
            }
            None
        };
        let most = WORK / STEPS / (self.parts.len() + self.inputs.elements.len());
        self.fork_inputs().into_iter().rev().take(most).find_map(&mut attempt)
    }

    /// The draws start near the first values, and get wilder as `progress` goes from 0 to 1.
    fn draw(&self, ordinal: usize, progress: f64, random: &mut Rng) -> u64 {
        let element = &self.inputs.elements[ordinal];
        let (group, first) = (&self.inputs.groups[element.group], element.number(element.value));
        let flips = first < 0.0 || progress > 0.05;
        let sign = if flips && random.bool() { -1.0 } else { 1.0 };
        let number = match group.range {
            Some(range) if random.bool() || progress < 0.2 => range.at(random.f64()),
            _ if progress < 0.2 => sign * group.scale * random.f64() * (1.0 + 10.0 * progress),
            _ if progress > 0.7 && random.bool() => 0.0,
            _ => sign * group.scale * 10f64.powf((random.f64() - 0.5) * 24.0 * (progress - 0.1).powi(2)),
        };
        self.inputs.nearest(ordinal, number)
    }

    /// Changes a few inputs at a time, and keeps each change that breaks no more conditions.
    pub fn sample(&self, seed: u64) -> Option<Vec<u64>> {
        let (mut random, mut witness, mut values) =
            (Rng::with_seed(seed), self.inputs.values(), vec![0; self.terms.nodes.len()]);
        let (all, near) = (self.ordinals(&self.parts), self.fork_inputs());
        let (tries, mut fewest) = (TRIES.min(WORK / self.parts.len()), 1);
        for attempt in (0..tries).filter(|_| !near.is_empty()) {
            let choices = if random.bool() { &near } else { &all };
            let chosen: Vec<_> = (0..random.usize(1..=choices.len().min(4)))
                .map(|_| choices[random.usize(..choices.len())])
                .collect();
            let before: Vec<_> = chosen.iter().map(|&ordinal| (ordinal, witness[ordinal])).collect();
            chosen.into_iter().for_each(|ordinal| {
                witness[ordinal] = self.draw(ordinal, attempt as f64 / tries as f64, &mut random)
            });
            match self.misses(&witness, &mut values).filter(|&misses| misses <= fewest) {
                Some(0) => return self.polish(witness),
                Some(misses) => fewest = misses,
                None => before.into_iter().for_each(|(ordinal, value)| witness[ordinal] = value),
            }
        }
        None
    }

    /// Inputs at random, for conditions that only a run can test.
    pub fn guess(&self, seed: u64, progress: f64) -> Vec<u64> {
        let (mut random, mut witness) = (Rng::with_seed(seed), self.inputs.values());
        for ordinal in self.fork_inputs() {
            witness[ordinal] = self.draw(ordinal, progress, &mut random);
        }
        witness
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::approx::fixtures::Sketch;

    /// Searches for inputs that go the other way at a comparison of `x` = 1 with `y` = 2.
    fn search(comparison: Op, find: impl Fn(&Goal) -> Option<Vec<u64>>) -> Option<[f64; 2]> {
        let mut tape = Sketch::new(1.0, 2.0);
        tape.branch(comparison, Sketch::X, Sketch::Y);
        let route = Route::new(&tape.nodes, &tape.table, &tape.inputs, false);
        let witness = find(&Goal::new(&route, &route.forks[0], &tape.inputs))?;
        Some([witness[0], witness[1]].map(f64::from_bits))
    }

    #[test]
    fn sampling_turns_an_inequality_round() {
        let [x, y] = search(Op::Less, |goal| goal.sample(1)).unwrap();
        assert!(x >= y);
    }

    #[test]
    fn the_secant_method_meets_an_equation() {
        let [x, y] = search(Op::Equal, |goal| goal.solve()).unwrap();
        assert_eq!(x, y);
    }

    #[test]
    fn inputs_that_miss_the_fork_are_no_witness() {
        assert_eq!(search(Op::Less, |goal| goal.polish(goal.inputs.values())), None);
    }
}
