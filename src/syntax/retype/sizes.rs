//! Counts of bytes: a block may shrink only together with every size that is given for it.

use super::slots::{SlotId, Value};
use super::walker::Walker;
use crate::syntax::items::{Core, Form, Identity, Item, Shape};
use std::collections::{BTreeMap, BTreeSet};

/// Each `sizeof`, and the variables that hold one.
#[derive(Default)]
pub struct Sizes<'a> {
    /// The initialiser of each variable that has a `sizeof` in it.
    variables: BTreeMap<Identity, &'a Item>,
    /// Each `sizeof` with the slots that it depends on.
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
        // A type that a macro spells is the same word in each of the macro's uses.
        let is_made = self.sources.macro_around(&size.span).is_some();
        let value = measured(size).map(|operand| self.value(operand));
        let value = value.or_else(|| is_made.then(|| self.written(&size.span)).flatten());
        self.sizes.uses.extend(value.map(|value| (size, value.slots)));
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

    /// The same for a block of pointers or of numbers. A `double` has a pointer's size, so programs mix them up unharmed.
    fn size_of(&mut self, count: &'a Item, holds_pointers: bool) -> Option<Value> {
        let is_of_pointers = |size: &Item| {
            if let Some(operand) = measured(size) {
                return Some(operand.shape.pointers > 0);
            }
            let length = self.sources.rest(&size.spelling).iter().position(|&byte| byte == b')')?;
            let written = size.spelling.with(size.spelling.start..size.spelling.start + length);
            let last = self.sources.words(&written).last()?;
            (last == "*" || self.sources.is_double(last, 0)).then_some(last == "*")
        };
        let factors = self.sizes.factors(count, 0)?;
        let mut kinds = factors.into_iter().filter(|it| it.form == Form::SizeOf).filter_map(is_of_pointers);
        kinds.all(|kind| kind == holds_pointers).then(|| self.size(count))?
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
        let holds_pointers = pointers.iter().any(|it| it.shape.pointers > u8::from(it.shape.is_pointer));
        let size = self.size_of(count, holds_pointers);
        if matches!(others, [_, byte] if call.name.ends_with("memset") && !self.is_zero(byte)) {
            let why = "`memset` fills it with bytes that would make another number";
            self.slots.pin(&blocks.slots, why, call);
            pointers.iter().for_each(|pointer| self.escape_record(pointer, why));
        }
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

    /// What a new block's size follows, if the item makes one. A size that is not understood merely stays too large.
    pub fn allocation(&mut self, call: &'a Item, pointer: &Shape) -> Option<Value> {
        let is_new = call.form == Form::Call && call.shape.core == Core::Void && self.allocates(call);
        is_new.then(|| self.block(&call.arguments, pointer, pointer.pointers > 1))
    }

    /// `pointer` leads to the block, whose elements may be pointers in their turn.
    fn block(&mut self, arguments: &'a [Item], pointer: &Shape, holds_pointers: bool) -> Value {
        let mut all = Value::default();
        for argument in arguments {
            let (earlier, shape) = (self.untyped(argument), &argument.uncast().shape);
            // An earlier block is `realloc`'s, and any other pointer is a name or an allocator's state.
            let is_fixed =
                earlier.is_fixed && shape.is_indirect && (shape.has_double() || shape.core == Core::Void);
            let size = self.size_of(argument, holds_pointers).filter(|size| !size.slots.is_empty());
            all = all.and(size.unwrap_or_default()).and(Value { is_fixed, ..earlier });
            if pointer.has_double() {
                let sizes = self.sizes.factors(argument, 0).into_iter().flatten();
                for measured in sizes.filter(|size| size.form == Form::SizeOf).flat_map(|size| &size.children)
                {
                    self.escape_record(measured, "its struct gives its size to a block of another type");
                }
            }
        }
        all
    }

    /// For `posix_memalign((void **)&p, alignment, size)`.
    pub fn allocate_into(&mut self, call: &'a Item) {
        let [target, alignment, _] = &call.arguments[..] else { return };
        let shape = &target.uncast().shape;
        self.value(alignment);
        let block = self.block(&call.arguments[2..], shape, shape.pointers > 2);
        let target = self.untyped(target);
        _ = if shape.has_double() {
            self.slots.tie(block.and(target), call)
        } else {
            self.misfit(block, call)
        };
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
