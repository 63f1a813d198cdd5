//! Finds arithmetic that relies on the precision of a `double`, so that all its variables keep it.

use super::slots::{SlotId, Value};
use super::walker::Walker;
use crate::syntax::items::{Identity, Item};
use crate::syntax::tokens;
use std::collections::{BTreeMap, BTreeSet};

const TRICK: &str = "it takes part in arithmetic that relies on the exact precision";

/// One operation or assignment.
struct Step<'a> {
    targets: Vec<SlotId>,
    operands: Vec<SlotId>,
    is_trick: bool,
    item: &'a Item,
}

/// What is known of the arithmetic so far.
#[derive(Default)]
pub struct Tricks<'a> {
    steps: Vec<Step<'a>>,
    /// The variables whose sum or difference each slot has been given.
    sums: BTreeMap<SlotId, BTreeSet<&'a Identity>>,
}

/// Whether a literal is the epsilon, one that rounds by being added, or one that splits a number in halves.
pub fn is_magic(size: f64) -> bool {
    let powers = |range: std::ops::RangeInclusive<i32>| range.map(|exponent| 2f64.powi(exponent));
    powers(-53..=-52).chain(powers(52..=53)).any(|power| size == power)
        || powers(24..=60).any(|power| size == 1.5 * power)
        || powers(24..=36).any(|power| size == power + 1.0)
}

impl<'a> Tricks<'a> {
    pub fn note(&mut self, targets: &[SlotId], value: &Value, item: &'a Item) {
        if value.is_trick || !value.slots.is_empty() {
            self.steps.push(Step {
                targets: targets.into(),
                operands: value.slots.clone(),
                is_trick: value.is_trick,
                item,
            });
        }
    }

    /// Each slot that gets a value, with a slot that the value is computed from.
    pub fn flows(&self) -> impl Iterator<Item = [SlotId; 2]> {
        self.steps.iter().flat_map(|step| {
            step.targets
                .iter()
                .flat_map(|&target| step.operands.iter().map(move |&operand| [target, operand]))
        })
    }

    pub fn note_sum(&mut self, targets: &[SlotId], source: &'a Item) {
        if let (&[target], Some(sides)) = (targets, source.sides("+")) {
            self.sums.entry(target).or_default().extend(sides.iter().filter_map(|side| side.named()));
        }
    }

    /// Whether an operation takes from a sum what was added to it, as Kahan's and Dekker's do to find the rounding.
    pub fn takes_back(&self, item: &Item, slots: &BTreeMap<Identity, SlotId>) -> bool {
        let undoes = |sum: &Item, part: &Item| {
            let Some(part) = part.named() else { return false };
            let stored =
                sum.named().filter(|&name| name != part).and_then(|name| self.sums.get(slots.get(name)?));
            stored.is_some_and(|parts| parts.contains(part) && parts.len() > 1)
                || sum.sides("+").is_some_and(|sides| sides.iter().any(|side| side.named() == Some(part)))
        };
        item.sides("-").is_some_and(|[left, right]| undoes(left, right) || undoes(right, left))
    }
}

impl Walker<'_> {
    pub fn pin_tricks(&mut self) {
        let steps = &self.tricks.steps;
        // What holds a magic number, or the rounding that a trick found, makes a trick of each of its uses.
        let tricky = steps.iter().filter(|step| step.is_trick);
        let carriers: BTreeSet<_> = tricky
            .flat_map(|step| &step.targets)
            .filter(|slot| !self.slots.all[slot.0].declared.iter().any(|declared| declared.is_array))
            .collect();
        for step in steps
            .iter()
            .filter(|step| step.is_trick || step.operands.iter().any(|slot| carriers.contains(slot)))
        {
            self.slots.pin(&[&step.targets[..], &step.operands].concat(), TRICK, step.item);
        }
        for (file, text) in &self.sources.files {
            let words = tokens::split(text).into_iter();
            let marks = words.filter(|word| {
                [&b"errflow_trick_begin"[..], b"errflow_trick_end"].contains(&&text[word.clone()])
            });
            let lines: Vec<_> = marks.map(|mark| tokens::newlines(&text[..mark.start]) as u32 + 1).collect();
            for pair in lines.chunks_exact(2) {
                let is_marked = |step: &&Step| {
                    step.item.span.file == *file && (pair[0]..=pair[1]).contains(&step.item.line)
                };
                for step in steps.iter().filter(is_marked) {
                    self.slots.pin(&[&step.targets[..], &step.operands].concat(), TRICK, step.item);
                }
            }
        }
    }
}
