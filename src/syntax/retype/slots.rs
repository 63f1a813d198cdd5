//! The places that have a `double` in their type, and what ties them to each other.

use crate::syntax::items::{Item, Span};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// The position of a [`Slot`] among all.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct SlotId(pub usize);

/// The replacement of some bytes, which makes something a `float`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Change {
    pub span: Span,
    pub text: &'static str,
}

/// A variable, a parameter, a field or a function's result.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Declared {
    pub file: Arc<str>,
    pub line: u32,
    /// The function or the struct that it is in. It is empty for a global and for a result.
    pub scope: String,
    pub name: String,
    pub is_result: bool,
    /// Whether it is an array, a pointer or a container.
    pub is_array: bool,
    pub is_const: bool,
}

/// A declaration, a cast, a `sizeof` or a format whose type has a `double` in it.
#[derive(Default)]
pub struct Slot {
    pub declared: Vec<Declared>,
    /// Why it must stay as it is.
    pub obstacle: Option<String>,
    /// Whether rounding is likely to grow in it, as in a sum that a loop adds to.
    pub is_risky: bool,
    /// The files and lines on which it is used.
    pub mentions: BTreeSet<(Arc<str>, u32)>,
    /// Where code that the preprocessor left out uses it, in a way that the compiler would check.
    pub skipped_use: Option<String>,
    parent: Option<SlotId>,
}

/// When a literal, a cast or a function of libm is narrowed. One in a macro has many uses, and all must agree.
#[derive(Default)]
pub struct Condition {
    /// All these must be lowered.
    pub slots: BTreeSet<SlotId>,
    /// How many of its uses stay wide in any case.
    pub wide_uses: usize,
}

/// A declaration of several names, which is split where only some of them change.
pub struct Shared {
    pub specifiers: Span,
    /// The word among them that says `double`.
    pub word: Span,
    pub first: SlotId,
    /// Each further name, by the position of the comma before it.
    pub others: BTreeMap<usize, SlotId>,
}

/// All the slots, and the edits that follow from lowering them.
#[derive(Default)]
pub struct Slots {
    pub all: Vec<Slot>,
    /// What must be changed with each slot.
    pub required: BTreeMap<Change, SlotId>,
    /// What is changed so that arithmetic on `float`s stays in `float`.
    pub optional: BTreeMap<Change, Condition>,
    pub shared: BTreeMap<Span, Shared>,
}

/// What decides the type of an expression.
#[derive(Default)]
pub struct Value {
    /// It becomes a `float` if all these do.
    pub slots: Vec<SlotId>,
    /// Whether it has a part that stays a `double` whatever they do.
    pub is_fixed: bool,
    /// Literals and casts that have met no variable yet.
    pub pending: Vec<Change>,
    /// The literals that its outermost sum adds to variables. They stay wide if what gets the sum does.
    pub addends: Vec<Change>,
    /// Whether it has a literal that no `float` can hold, and one that relies on the precision.
    pub is_out_of_range: bool,
    pub is_trick: bool,
}

impl Value {
    pub fn of(slot: SlotId) -> Self {
        Self { slots: vec![slot], ..Self::default() }
    }

    pub fn fixed() -> Self {
        Self { is_fixed: true, ..Self::default() }
    }

    pub fn and(mut self, other: Self) -> Self {
        self.slots.extend(other.slots);
        self.pending.extend(other.pending);
        self.addends.extend(other.addends);
        self.is_fixed |= other.is_fixed;
        self.is_out_of_range |= other.is_out_of_range;
        self.is_trick |= other.is_trick;
        self
    }
}

impl Slots {
    pub fn add(&mut self) -> SlotId {
        self.all.push(Slot::default());
        SlotId(self.all.len() - 1)
    }

    /// The slot that stands for all that are united with this one.
    pub fn root(&self, mut slot: SlotId) -> SlotId {
        while let Some(parent) = self.all[slot.0].parent {
            slot = parent;
        }
        slot
    }

    pub fn unite(&mut self, one: SlotId, other: SlotId) {
        let [one, other] = [one, other].map(|slot| self.root(slot));
        if one != other {
            self.all[one.max(other).0].parent = Some(one.min(other));
        }
    }

    /// `why` is the start of a sentence about the variable, which ends with the item's position.
    pub fn pin(&mut self, slots: &[SlotId], why: &str, at: &Item) {
        for slot in slots {
            self.all[slot.0].obstacle.get_or_insert_with(|| format!("{why} at {}", at.position()));
        }
    }

    /// Slots that need the same edit can only change together.
    pub fn require(&mut self, slot: SlotId, change: Change) {
        let first = *self.required.entry(change).or_insert(slot);
        self.unite(first, slot);
    }

    /// Notes one use of something that could be narrowed. It stays wide unless it is settled.
    pub fn propose(&mut self, change: Change, value: &mut Value) {
        self.optional.entry(change.clone()).or_default().wide_uses += 1;
        value.pending.push(change);
    }

    /// Has the value's pending changes follow these slots.
    pub fn settle(&mut self, value: &mut Value, slots: &[SlotId]) {
        if slots.is_empty() || value.is_fixed {
            return;
        }
        for change in value.pending.drain(..) {
            let condition = self.optional.entry(change).or_default();
            condition.slots.extend(slots);
            condition.wide_uses -= 1;
        }
    }

    /// Makes all parts of a value have one type, as a pointer or a template's argument demands.
    pub fn tie(&mut self, mut value: Value, at: &Item) -> Value {
        let slots = value.slots.clone();
        slots.windows(2).for_each(|pair| self.unite(pair[0], pair[1]));
        if value.is_fixed {
            self.pin(&slots, "it must have the same type as something that cannot change", at);
        }
        self.settle(&mut value, &slots);
        value
    }
}
