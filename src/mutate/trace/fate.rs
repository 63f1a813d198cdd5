//! Walks a mutant's events beside the original's, and finds where the last differing value dies. No I/O.

use super::instrument::{Action, SiteId};
use super::shifts::Shifts;
use super::stacks::Stacks;
use crate::mutate::abi::Event;
use crate::mutate::outcome::Mechanism;
use std::collections::{BTreeMap, HashMap};

/// The mechanism that ends a difference, and the site at which it acts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fate(pub Mechanism, pub SiteId);

/// Memory that the two runs disagree on.
struct Difference {
    values: [u64; 2],
    /// Where it was last written.
    site: SiteId,
    was_read: bool,
}

/// A return whose value differs between the runs.
#[derive(Clone, Copy)]
pub struct Returned {
    pub site: SiteId,
    pub values: [u64; 2],
    /// The original's arguments, if the function notes them.
    pub arguments: Option<[u64; 3]>,
    /// Where a test's own code went on after it.
    pub caller: Option<SiteId>,
}

/// How the differences between two runs came to an end.
#[derive(Default)]
pub struct Endings {
    /// The last loss that ended a difference, or the last death of one that nothing had read.
    pub decisive: Option<Fate>,
    /// The last end of a difference that had been read, or of a differing path.
    pub incidental: Option<Fate>,
    /// Whether a difference was still unread when the events ran out.
    pub is_open: bool,
    /// Whether the mutant keeps something at another address.
    pub has_moved: bool,
    /// The last result that differed.
    pub returned: Option<Returned>,
}

struct Walk<'a> {
    actions: &'a [Action],
    /// Whether each site's result is worth reporting.
    results: &'a [bool],
    stacks: Stacks,
    shifts: Shifts,
    /// What the last event said of a function's arguments.
    arguments: Option<[u64; 3]>,
    differences: BTreeMap<u64, Difference>,
    endings: Endings,
}

/// Compares the original's events with the mutant's. `is_whole` says that both go on to the ends of their runs.
pub fn follow(runs: [&[Event]; 2], actions: &[Action], results: &[bool], is_whole: bool) -> Endings {
    let is_return = |event: &&Event| event.action(actions) == Some(Action::Return);
    let frames = runs.into_iter().flatten().filter(is_return).map(|event| (event.stack, event.values[1]));
    let (differences, endings, shifts, arguments) = Default::default();
    let mut walk =
        Walk { actions, results, shifts, arguments, stacks: Stacks::of(frames), differences, endings };
    let [mut original, mut mutant] = runs;
    while let (Some(one), Some(other)) = (original.first(), mutant.first()) {
        let steps = if one.place() == other.place() {
            if let Some(fate) = walk.together(one, other) {
                return Endings { decisive: Some(fate), ..Endings::default() };
            }
            [1, 1]
        } else {
            let to_the_end = is_whole.then_some([original.len(), mutant.len()]);
            let Some(steps) = reunion([original, mutant]).or(to_the_end) else { break };
            walk.apart([&original[..steps[0]], &mutant[..steps[1]]]);
            steps
        };
        (original, mutant) = (&original[steps[0]..], &mutant[steps[1]..]);
    }
    let unread = walk.differences.iter().find(|(_, difference)| !difference.was_read);
    if let Some((&address, difference)) = unread.filter(|_| is_whole) {
        let mechanism =
            if walk.stacks.hold(address) { Mechanism::UnusedVariable } else { Mechanism::UnusedData };
        walk.endings.decisive = Some(Fate(mechanism, difference.site));
    }
    Endings { is_open: unread.is_some() && !is_whole, has_moved: walk.shifts.any(), ..walk.endings }
}

/// Counts the fewest events that each run must make by itself before both are at one site in one frame.
fn reunion(runs: [&[Event]; 2]) -> Option<[usize; 2]> {
    let mut seen = [HashMap::new(), HashMap::new()];
    for step in 0..runs[0].len().max(runs[1].len()) {
        for side in [0, 1] {
            let Some(event) = runs[side].get(step) else { continue };
            seen[side].entry(event.place()).or_insert(step);
            if let Some(&other) = seen[1 - side].get(&event.place()) {
                return Some(if side == 0 { [step, other] } else { [other, step] });
            }
        }
    }
    None
}

impl Walk<'_> {
    fn read(&mut self, address: u64) {
        self.differences.entry(address).and_modify(|difference| difference.was_read = true);
    }

    /// The end of a difference is decisive only if nothing has read it.
    fn ends(&mut self, difference: &Difference, fate: Fate) {
        let slot =
            if difference.was_read { &mut self.endings.incidental } else { &mut self.endings.decisive };
        *slot = Some(fate);
    }

    fn leave_frame(&mut self, top: u64, site: SiteId) {
        while let Some((&address, _)) = self.differences.range(self.stacks.below(top)).next() {
            if let Some(difference) = self.differences.remove(&address) {
                let unused = Fate(Mechanism::UnusedVariable, difference.site);
                let fate = if difference.was_read { Fate(Mechanism::OutOfScope, site) } else { unused };
                self.ends(&difference, fate);
            }
        }
    }

    fn note_result(&mut self, action: Action, one: &Event, other: &Event) {
        let (site, arguments) = (SiteId(one.site), self.arguments.take());
        match (action, &mut self.endings.returned) {
            (Action::Arguments, _) => self.arguments = Some(one.values),
            (Action::Resume, Some(returned)) => _ = returned.caller.get_or_insert(site),
            (Action::Return, returned)
                if one.values[0] != other.values[0] && self.results.get(site.0 as usize) == Some(&true) =>
            {
                *returned = Some(Returned {
                    site,
                    values: [one.values[0], other.values[0]],
                    arguments,
                    caller: None,
                });
            }
            _ => {}
        }
    }

    /// Returns a fate if the runs cannot be compared beyond it.
    fn together(&mut self, one: &Event, other: &Event) -> Option<Fate> {
        let (site, action) = (SiteId(one.site), one.action(self.actions)?);
        match action {
            Action::Address => self.shifts.learn(one.values[1], other.values[1]),
            Action::Allocate | Action::Call
                if self.shifts.align(one, other).values[..2] == one.values[..2] =>
            {
                self.shifts.learn(one.values[2], other.values[2])
            }
            _ => {}
        }
        let other = &if self.shifts.any() { self.shifts.align(one, other) } else { *other };
        self.note_result(action, one, other);
        if one == other && self.differences.is_empty() {
            return None;
        }
        let ([first, second, result], [other_first, other_second, other_result]) = (one.values, other.values);
        let operands_differ = (first, second) != (other_first, other_second);
        let loss = match action {
            Action::Address | Action::Arguments | Action::Resume => None,
            Action::Store if first != other_first => {
                self.apart([&[*one], &[*other]]);
                None
            }
            Action::Store if second != other_second => {
                self.differences
                    .insert(first, Difference { values: [second, other_second], site, was_read: false });
                None
            }
            Action::Store => {
                let old = self.differences.remove(&first)?;
                self.ends(&old, Fate(Mechanism::Overwritten, site));
                None
            }
            Action::Load => {
                [first, other_first].into_iter().for_each(|address| self.read(address));
                // The runs read two entries of a table that hold the same value.
                (first != other_first && second == other_second && !self.stacks.hold(first))
                    .then_some(Mechanism::Logic)
            }
            Action::Branch | Action::Return => {
                if first != other_first {
                    let mechanism =
                        if action == Action::Branch { Mechanism::Logic } else { Mechanism::OutOfScope };
                    self.endings.incidental = Some(Fate(mechanism, site));
                }
                self.leave_frame(second, site);
                None
            }
            // Every later address would differ, for room that nothing uses.
            Action::Allocate if operands_differ => return Some(Fate(Mechanism::UnusedData, site)),
            _ if !operands_differ || result != other_result => None,
            Action::Multiply if (first | other_first) << 1 == 0 || (second | other_second) << 1 == 0 => {
                Some(Mechanism::MultipliedByZero)
            }
            Action::Multiply | Action::Round => Some(Mechanism::Rounding),
            Action::Clamp => Some(Mechanism::BoundedUse),
            Action::Logic => Some(Mechanism::Logic),
            Action::Call | Action::Allocate => {
                self.endings.incidental = Some(Fate(Mechanism::Unknown, site));
                None
            }
        };
        self.endings.decisive = loss.map(|mechanism| Fate(mechanism, site)).or(self.endings.decisive);
        None
    }

    /// Applies what each run does by itself, and then sees what is still different.
    fn apart(&mut self, runs: [&[Event]; 2]) {
        // For each address, this keeps whether it differed before, and which runs wrote to it.
        let mut touched: BTreeMap<u64, (bool, [bool; 2])> = BTreeMap::new();
        let sides =
            runs.iter().enumerate().flat_map(|(side, run)| run.iter().map(move |event| (side, event)));
        for (side, event) in sides {
            let ([address, value, before], site) = (event.values, SiteId(event.site));
            let address = if side == 1 { self.shifts.original(address) } else { address };
            match event.action(self.actions) {
                Some(Action::Load) => self.read(address),
                Some(Action::Store) => {
                    let differed = self.differences.contains_key(&address);
                    let (_, writers) = touched.entry(address).or_insert((differed, [false; 2]));
                    writers[side] = true;
                    let fresh = Difference { values: [before; 2], site, was_read: false };
                    let difference = self.differences.entry(address).or_insert(fresh);
                    (difference.values[side], difference.site, difference.was_read) = (value, site, false);
                }
                _ => {}
            }
        }
        // What lies below the frame in which the runs meet again belonged to calls that have returned.
        let returns =
            runs.iter().copied().flatten().filter(|event| event.action(self.actions) == Some(Action::Return));
        let mut tops = BTreeMap::new();
        for left in returns.map(|event| self.stacks.below(event.values[1])) {
            tops.entry(left.start).and_modify(|top: &mut u64| *top = left.end.max(*top)).or_insert(left.end);
        }
        for (address, (differed, writers)) in touched {
            let Some(&Difference { values: [one, other], site, .. }) = self.differences.get(&address) else {
                continue;
            };
            let is_gone = !differed && tops.iter().any(|(&floor, &top)| (floor..top).contains(&address));
            let is_same = self.shifts.are_same(one, other);
            if is_same || is_gone {
                self.differences.remove(&address);
            }
            if is_same && differed {
                let mechanism =
                    if writers == [true; 2] { Mechanism::Overwritten } else { Mechanism::RedundantStatement };
                self.endings.decisive = Some(Fate(mechanism, site));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ACTIONS: [Action; 3] = [Action::Store, Action::Load, Action::Multiply];

    fn event(site: u32, values: [u64; 3]) -> Event {
        Event { site, stack: 0, values }
    }

    /// Both runs store another value at address 64, and then go on with `rest`.
    fn after_a_wrong_store(rest: impl Fn(u64) -> Vec<Event>, is_whole: bool) -> Endings {
        let [one, other] = [1, 2].map(|value| [vec![event(0, [64, value, 0])], rest(value)].concat());
        follow([&one, &other], &ACTIONS, &[], is_whole)
    }

    #[test]
    fn a_value_that_is_stored_over_unread_is_overwritten() {
        let endings = after_a_wrong_store(|value| vec![event(0, [64, 9, value])], true);
        assert_eq!(endings.decisive, Some(Fate(Mechanism::Overwritten, SiteId(0))));
    }

    #[test]
    fn a_product_with_zero_is_decisive_and_a_later_store_is_not() {
        let rest = |value| vec![event(1, [64, value, 0]), event(2, [value, 0, 0]), event(0, [64, 9, value])];
        let endings = after_a_wrong_store(rest, true);
        assert_eq!(endings.decisive, Some(Fate(Mechanism::MultipliedByZero, SiteId(2))));
        assert_eq!(endings.incidental, Some(Fate(Mechanism::Overwritten, SiteId(0))));
    }

    #[test]
    fn an_unread_value_is_unused_only_if_the_runs_are_seen_to_their_ends() {
        let [whole, part] = [true, false].map(|is_whole| after_a_wrong_store(|_| Vec::new(), is_whole));
        assert_eq!(whole.decisive, Some(Fate(Mechanism::UnusedData, SiteId(0))));
        assert!(part.is_open && part.decisive.is_none());
    }
}
