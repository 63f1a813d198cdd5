//! Counts of bytes: a block may shrink only together with every size that is given for it.

use super::slots::{SlotId, Value};
use super::walker::Walker;
use crate::llvm::effects::Effect;
use crate::syntax::items::{Core, Form, Identity, Item};
use std::collections::{BTreeMap, BTreeSet};

/// Each `sizeof`, and the variables that hold one.
#[derive(Default)]
pub struct Sizes<'a> {
    /// The initialiser of each variable that has a `sizeof` in it.
    variables: BTreeMap<Identity, &'a Item>,
    /// Each `sizeof` of an expression with the slots that it depends on.
    uses: Vec<(&'a Item, Vec<SlotId>)>,
    /// Each use of one of those variables.
    references: Vec<&'a Item>,
    /// The slots that each variable is a size of.
    measured: BTreeMap<Identity, Vec<SlotId>>,
    /// The uses that are known to give the size of a block.
    understood: BTreeSet<*const Item>,
}

impl<'a> Sizes<'a> {
    pub fn learn(&mut self, variable: &'a Item) {
        let (Some(entity), Some(value)) = (&variable.entity, variable.operands().next_back()) else { return };
        if !variable.shape.is_indirect && self.factors(value, 0).is_some() {
            self.variables.insert(entity.identity.clone(), value);
        }
    }

    pub fn note_reference(&mut self, item: &'a Item) {
        self.references.extend(item.named().filter(|name| self.variables.contains_key(*name)).map(|_| item));
    }

    /// The `sizeof`s to which a count of bytes is proportional, and the variables on the way to them.
    fn factors(&self, count: &'a Item, depth: usize) -> Option<Vec<&'a Item>> {
        let count = Some(count.uncast()).filter(|_| depth < 16)?;
        let both = |sides: [&'a Item; 2]| sides.map(|side| self.factors(side, depth + 1));
        if let Some(sides) = count.sides("*") {
            let [left, right] = both(sides);
            left.xor(right)
        } else if let Some(sides) = count.sides("+").or(count.sides("-")) {
            let [left, right] = both(sides);
            Some([left?, right?].concat())
        } else if let Some(name) = count.named() {
            Some([self.factors(self.variables.get(name)?, depth + 1)?, vec![count]].concat())
        } else {
            (count.form == Form::SizeOf).then(|| vec![count])
        }
    }
}

/// The expression that a `sizeof` measures, unless it is a type.
fn measured(size: &Item) -> Option<&Item> {
    size.operands()
        .next_back()
        .filter(|operand| operand.span.end == size.span.end || operand.shape.has_double())
}

impl<'a> Walker<'a> {
    pub fn note_size(&mut self, size: &'a Item) -> Value {
        let slots = measured(size).map(|operand| self.value(operand).slots);
        self.sizes.uses.extend(slots.map(|slots| (size, slots)));
        Value::default()
    }

    /// What a count of bytes is a multiple of, or `None` if that does not show.
    fn size(&mut self, count: &'a Item) -> Option<Value> {
        let (factors, mut all) = (self.sizes.factors(count, 0)?, Value::default());
        for &size in factors.iter().filter(|factor| factor.form == Form::SizeOf) {
            let is_other = measured(size).is_some_and(|operand| !operand.shape.has_double());
            let value =
                measured(size).map(|operand| self.value(operand)).or_else(|| self.written(&size.span));
            all = all.and(value.filter(|_| !is_other).unwrap_or_else(Value::fixed));
        }
        for factor in factors {
            self.sizes.understood.insert(factor);
            if let Some(name) = factor.named() {
                self.sizes.measured.entry(name.clone()).or_default().extend(&all.slots);
            }
        }
        Some(all)
    }

    /// Keeps `sizeof a / sizeof(double)` the number of elements.
    pub fn count_elements(&mut self, item: &'a Item) {
        if let Some(sides) =
            item.sides("/").filter(|sides| sides.iter().all(|side| side.bare().form == Form::SizeOf))
        {
            let both = sides.into_iter().filter_map(|side| self.size(side)).collect::<Vec<_>>();
            self.slots.tie(both.into_iter().fold(Value::default(), Value::and), item);
        }
    }

    /// The value of a pointer that is passed as `void *`.
    pub fn untyped(&mut self, mut pointer: &'a Item) -> Value {
        while let Some(inner) = pointer.operands().next_back()
            && matches!(pointer.form, Form::Cast | Form::Wrapper)
            && pointer.shape.core == Core::Void
        {
            pointer = inner;
        }
        let value = self.value(pointer);
        Value {
            is_fixed: value.is_fixed || pointer.shape.is_indirect && !pointer.shape.has_double(),
            ..value
        }
    }

    /// For `memcpy`, `memset` and their kin, whose last argument counts bytes.
    pub fn raw_memory(&mut self, call: &'a Item) {
        let Some((count, others)) = call.arguments.split_last() else { return };
        let blocks = others.iter().map(|argument| self.untyped(argument)).fold(Value::default(), Value::and);
        let pointers: Vec<_> =
            others.iter().map(Item::uncast).filter(|pointer| pointer.shape.is_indirect).collect();
        let mut is_of_records = false;
        count.each(&mut |part| {
            is_of_records |=
                part.shape.core == pointers.first().map_or(Core::Void, |first| first.shape.core.clone())
        });
        let size = self.size(count);
        let why = format!("`{}` gets a number of bytes that errflow cannot adjust", call.name);
        if !is_of_records
            || size.is_none()
            || pointers.iter().any(|other| other.shape.core != pointers[0].shape.core)
        {
            pointers.iter().for_each(|pointer| self.escape_record(pointer, &why));
        }
        self.value(count);
        match size {
            Some(size) => _ = self.slots.tie(blocks.and(size), call),
            None => self.slots.pin(&blocks.slots, &why, call),
        }
    }

    /// Whether a function gives a block that holds nothing yet.
    fn allocates(&self, name: &str) -> bool {
        let (mut pending, mut seen, mut allocates) = (vec![name], BTreeSet::new(), false);
        while let Some(name) = pending.pop() {
            match Effect::of(name.trim_start_matches("__builtin_"), None) {
                Some(Effect::Allocate { .. } | Effect::AllocateInto | Effect::Reallocate { .. }) => {
                    allocates = true
                }
                Some(Effect::Copy { .. } | Effect::Map | Effect::ReadBytes | Effect::ReadElements) => {
                    return false;
                }
                _ if seen.insert(name) => {
                    pending.extend(self.callees.get(name).into_iter().flatten().copied())
                }
                _ => {}
            }
            allocates |= name.trim_start_matches("__builtin_") == "alloca";
        }
        allocates
    }

    /// What a new block's size follows, if the item makes one. A size that is not understood merely stays too large.
    pub fn allocation(&mut self, call: &'a Item) -> Option<Value> {
        (call.form == Form::Call && call.shape.core == Core::Void && self.allocates(&call.name))
            .then(|| self.block(call))
    }

    fn block(&mut self, call: &'a Item) -> Value {
        let mut all = Value::default();
        for argument in &call.arguments {
            let earlier = self.untyped(argument);
            let size = self.size(argument).filter(|size| !size.slots.is_empty());
            all = all.and(size.unwrap_or_default()).and(Value { is_fixed: false, ..earlier });
        }
        all
    }

    /// For `posix_memalign((void **)&p, …)`.
    pub fn allocate_into(&mut self, call: &'a Item) {
        let block = self.block(call);
        let is_direct = call.arguments.first().is_some_and(|first| first.uncast().shape.has_double());
        _ = if is_direct { self.slots.tie(block, call) } else { self.misfit(block, call) };
    }

    /// A block that is not kept as `double`s must keep its size.
    pub fn misfit(&mut self, block: Value, at: &Item) -> Value {
        self.slots.pin(&block.slots, "it gives its size to a block of another type", at);
        Value::default()
    }

    /// A size that goes anywhere else would change with the type.
    pub fn pin_loose_sizes(&mut self) {
        let Sizes { uses, references, measured, understood, .. } = &self.sizes;
        let references = references.iter().filter_map(|&item| Some((item, measured.get(item.named()?)?)));
        for (item, slots) in uses.iter().map(|(item, slots)| (*item, slots)).chain(references) {
            if !understood.contains(&std::ptr::from_ref(item)) {
                self.slots.pin(slots, "its size is used", item);
            }
        }
    }
}
