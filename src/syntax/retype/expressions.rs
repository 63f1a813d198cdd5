//! The second pass, which follows each value to where it goes.

use super::slots::{Change, SlotId, Value};
use super::walker::Walker;
use crate::syntax::items::{Core, Form, Item, Shape};

const UNKNOWN: &str = "it is used in a way that errflow cannot follow";
const CAST: &str = "its bytes are read as another type";

impl<'a> Walker<'a> {
    pub fn statement(&mut self, item: &'a Item) {
        match item.form {
            _ if item.is_expression() => _ = self.value(item),
            Form::Function => self.body(item),
            Form::Variable | Form::Parameter | Form::Field => {
                let (target, count) = (self.slot_of(item), item.operands().count());
                for (index, operand) in item.operands().enumerate() {
                    let is_initialiser = operand.shape.has_double() || index + 1 == count;
                    self.give(target.filter(|_| is_initialiser), &item.shape, operand);
                }
            }
            Form::Return => {
                let is_reference = self.result.is_some_and(|slot| self.references.contains(&slot));
                for operand in item.operands() {
                    self.give(self.result, &Shape { is_reference, ..operand.shape.clone() }, operand);
                }
            }
            Form::Loop | Form::Each => {
                let outer = std::mem::replace(&mut self.is_in_loop, true);
                match &item.children[..] {
                    [.., element, range, body] if item.form == Form::Each => {
                        let (all, slot) = (self.value(range), self.slot_of(element));
                        let is_copy = |slot: &SlotId| {
                            element.shape.is_scalar()
                                && !element.shape.is_reference
                                && !self.deduced.contains(slot)
                        };
                        if let Some(slot) = slot.filter(|slot| !is_copy(slot)) {
                            self.slots.tie(all.and(Value::of(slot)), item);
                        }
                        self.statement(body);
                    }
                    parts => parts.iter().for_each(|part| self.statement(part)),
                }
                self.is_in_loop = outer;
            }
            _ => item.children.iter().for_each(|child| self.statement(child)),
        }
    }

    fn body(&mut self, function: &'a Item) {
        let result = self.slot_of(function).filter(|_| function.form == Form::Function);
        self.references.extend(result.filter(|_| function.shape.is_reference));
        let outer = (std::mem::replace(&mut self.result, result), std::mem::take(&mut self.is_in_loop));
        let mut children = function.children.iter();
        while let Some(child) = children.next() {
            match child.form {
                Form::Designator => {
                    children.next().into_iter().for_each(|value| self.initialise(child, value))
                }
                Form::Parameter
                    if function.form == Form::Lambda
                        && (child.shape.is_reference || !child.shape.is_scalar()) =>
                {
                    self.slots.pin(self.slot_of(child).as_slice(), "it is a parameter of the lambda", child);
                }
                _ => self.statement(child),
            }
        }
        (self.result, self.is_in_loop) = outer;
    }

    fn initialise(&mut self, field: &'a Item, value: &'a Item) {
        self.give(self.slot_of(field), &field.shape, value);
    }

    /// Has something of this shape take a value. A `double` converts, and all else must have the same type.
    pub fn give(&mut self, target: Option<SlotId>, shape: &Shape, source: &'a Item) {
        let value = self.operand(source, None);
        let is_deduced = target.is_some_and(|slot| self.deduced.contains(&slot));
        let converts =
            shape.is_scalar() && !shape.is_reference && !is_deduced && source.bare().form != Form::List;
        let target = target.map_or(Value { is_fixed: shape.has_double(), ..Value::default() }, Value::of);
        self.tricks.note_sum(&target.slots, source);
        self.assign(target, value, converts || !source.shape.has_double(), source);
    }

    fn assign(&mut self, target: Value, mut value: Value, converts: bool, at: &'a Item) {
        if value.is_out_of_range {
            self.slots.pin(&target.slots, "it gets a number that a float cannot hold", at);
        }
        self.tricks.note(&target.slots, &value, at);
        self.note_clock(&target.slots, at);
        if converts {
            for addend in std::mem::take(&mut value.addends) {
                self.slots.optional.entry(addend).or_default().slots.extend(&target.slots);
            }
            self.slots.settle(&mut value, &target.slots);
        } else {
            self.slots.tie(target.and(value), at);
        }
    }

    /// A macro that stands for a constant is narrowed where it is used, so its other uses keep their type.
    pub fn operand(&mut self, item: &'a Item, parent: Option<&Item>) -> Value {
        let mut value = self.value(item);
        let is_primary =
            matches!(item.bare().form, Form::Real | Form::Unary) || item.bare().span != item.span;
        let used = self.sources.macro_around(&item.span).filter(|used| {
            let is_all = parent.is_some_and(|parent| !used.holds(&parent.span));
            is_all && used.holds(&item.span) && self.sources.files.contains_key(&used.file)
        });
        if let Some(used) =
            used.filter(|_| is_primary && item.bare().shape.is_scalar() && value.slots.is_empty())
        {
            let change = Change { span: used.with(used.start..used.start), text: "(float)" };
            let is_constant = !value.is_fixed || item.bare().form == Form::Real;
            if is_constant && !value.is_out_of_range && !value.is_trick {
                value = Value::default();
                self.slots.propose(change, &mut value);
            }
        }
        value
    }

    /// Literals take the type of the variables that they meet.
    pub fn arithmetic(&mut self, parts: Vec<Value>, at: &'a Item) -> Value {
        let mut all = parts.into_iter().fold(Value::default(), Value::and);
        all.addends.clear();
        all.slots.sort();
        all.slots.dedup();
        let slots = all.slots.clone();
        self.slots.settle(&mut all, &slots);
        self.tricks.note(&[], &all, at);
        all
    }

    pub fn value(&mut self, item: &'a Item) -> Value {
        let operands: Vec<_> = item.operands().collect();
        let value = match (item.form, &operands[..]) {
            (Form::Reference | Form::Member, _) => self.reference(item),
            (Form::Real, _) => self.literal(item),
            (Form::Call | Form::Construct, _) => self.call(item),
            (Form::Wrapper, &[inner]) => self.convert(item, inner),
            (Form::Cast, &[.., inner]) => self.cast(item, inner),
            (Form::Binary, &[left, right]) => self.binary(item, left, right),
            (Form::Unary, &[field]) if item.name == "&" && field.bare().form == Form::Member => {
                // The address of `x` may be indexed to reach `y` and `z`.
                let slots = field.named().and_then(|name| self.neighbours.get(name)).cloned();
                self.slots.tie(Value { slots: slots.unwrap_or_default(), ..Value::default() }, item);
                self.value(field)
            }
            (Form::Unary | Form::Subscript | Form::Delete, _) => {
                operands.iter().map(|operand| self.value(operand)).fold(Value::default(), Value::and)
            }
            (Form::Choice, &[condition, then, otherwise]) => {
                self.value(condition);
                let both = [then, otherwise].map(|side| self.operand(side, Some(item)));
                let both = self.arithmetic(both.into(), item);
                if item.shape.is_scalar() { both } else { self.slots.tie(both, item) }
            }
            (Form::New, _) => {
                let end =
                    operands.first().map_or(item.span.end, |first| first.span.start.max(item.span.start));
                let ty = item.shape.has_double().then(|| self.written(&item.span.with(item.span.start..end)));
                let parts =
                    operands.iter().map(|operand| self.value(operand)).fold(Value::default(), Value::and);
                let ty = ty.map_or(Value::default(), |ty| ty.unwrap_or_else(Value::fixed));
                self.slots.tie(parts.and(ty), item)
            }
            (Form::List, _) => self.list(item),
            (Form::SizeOf, _) => self.note_size(item),
            (Form::Wrapper | Form::Whole | Form::Text, _) => {
                item.children.iter().for_each(|child| self.statement(child));
                Value::default()
            }
            (Form::Lambda, _) => {
                self.body(item);
                Value::fixed()
            }
            _ => self.unknown(item),
        };
        if item.shape.has_double() { value } else { Value::default() }
    }

    fn unknown(&mut self, item: &'a Item) -> Value {
        for child in &item.children {
            match child.is_expression() {
                true => self.escape(child.bare(), UNKNOWN),
                false => self.statement(child),
            }
        }
        Value::fixed()
    }

    fn reference(&mut self, item: &'a Item) -> Value {
        let object = item.operands().map(|object| self.value(object)).fold(Value::default(), Value::and);
        let Some(entity) = &item.entity else { return Value::fixed() };
        if entity.is_function {
            let slots = self.functions.get(&entity.identity).map(|function| function.slots());
            self.slots.pin(
                &slots.unwrap_or_default(),
                "its function is called through a pointer, which is taken",
                item,
            );
            return Value::fixed();
        }
        self.sizes.note_reference(item);
        match self.slot_of(item) {
            Some(slot) => {
                self.slots.all[slot.0].mentions.insert((item.span.file.clone(), item.line));
                Value::of(slot)
            }
            None if entity.is_in_instance && !object.slots.is_empty() => object,
            None => Value::fixed(),
        }
    }

    fn literal(&mut self, item: &Item) -> Value {
        let (size, text) = (item.number.unwrap_or(1.0).abs(), self.sources.rest(&item.spelling));
        let is_out_of_range = size != 0.0 && !(f32::MIN_POSITIVE.into()..=f32::MAX.into()).contains(&size);
        let is_part = |&(index, byte): &(usize, &u8)| {
            byte.is_ascii_alphanumeric()
                || b".'".contains(byte)
                || b"+-".contains(byte) && index > 0 && b"eEpP".contains(&text[index - 1])
        };
        let end = item.spelling.start + text.iter().enumerate().take_while(is_part).count();
        let is_trick = super::tricks::is_magic(size);
        let is_fixed = is_out_of_range || is_trick || end == item.spelling.start;
        let mut value = Value { is_fixed, is_out_of_range, is_trick, ..Value::default() };
        if !is_fixed && item.shape.is_scalar() {
            self.slots.propose(Change { span: item.spelling.with(end..end), text: "f" }, &mut value);
        }
        value
    }

    fn binary(&mut self, item: &'a Item, left: &'a Item, right: &'a Item) -> Value {
        self.count_elements(item);
        let (target, value) = (self.operand(left, Some(item)), self.operand(right, Some(item)));
        let result = Value { slots: target.slots.clone(), is_fixed: target.is_fixed, ..Value::default() };
        let is_scalar = !left.shape.is_indirect && !right.shape.is_indirect;
        match &*item.name {
            "," => value,
            "=" | "+=" | "-=" | "*=" | "/=" => {
                let adds_to_itself = ["+", "-"]
                    .iter()
                    .filter_map(|sign| right.sides(sign))
                    .any(|[first, _]| first.named() == left.named());
                if self.is_in_loop
                    && left.named().is_some()
                    && is_scalar
                    && (adds_to_itself || ["+=", "-="].contains(&&*item.name))
                {
                    target.slots.iter().for_each(|slot| self.slots.all[slot.0].is_risky = true);
                }
                self.tricks.note_sum(&target.slots, right);
                self.assign(target, value, is_scalar, item);
                result
            }
            _ if is_scalar => {
                let parts = [&target.addends, &target.pending, &value.addends, &value.pending];
                let addends = parts.into_iter().flatten().cloned().collect();
                let mut both = self.arithmetic(vec![target, value], item);
                if ["+", "-"].contains(&&*item.name) {
                    both.addends = addends;
                }
                if self.tricks.takes_back(item, &self.named) {
                    both.is_trick = true;
                    self.tricks.note(&[], &both, item);
                }
                both
            }
            _ => self.slots.tie(target.and(value), item),
        }
    }

    fn cast(&mut self, cast: &'a Item, inner: &'a Item) -> Value {
        let ty = cast.span.with(cast.span.start..inner.span.start.max(cast.span.start));
        let is_made = self.sources.macro_around(&ty).is_some();
        if !is_made && self.sources.bytes(&ty).contains(&b'&') && inner.shape.core != cast.shape.core {
            self.escape(inner.bare(), CAST);
            return Value::fixed();
        }
        let mut value = self.convert(cast, inner);
        if cast.shape.is_scalar() && (is_made || !self.sources.bytes(&ty).contains(&b'&')) {
            let words = self.sources.spelling(&ty).words;
            value.is_fixed |= words.is_empty();
            words.into_iter().for_each(|span| self.slots.propose(Change { span, text: "float" }, &mut value));
            return self.arithmetic(vec![value], cast);
        }
        let ty = cast.shape.has_double().then(|| self.written(&ty).unwrap_or_else(Value::fixed));
        self.slots.tie(value.and(ty.unwrap_or_default()), cast)
    }

    /// Gives the value of `inner` in the type of `outer`.
    fn convert(&mut self, outer: &'a Item, inner: &'a Item) -> Value {
        let (to, from, source) = (&outer.shape, &inner.shape, inner.uncast());
        let is_upcast = outer.form == Form::Wrapper
            && matches!((&to.core, &from.core), (Core::Record(_), Core::Record(_)));
        let is_reinterpreted = match (to.is_indirect, from.is_indirect) {
            (true, true) => to.core != from.core && !is_upcast,
            (true, false) => !from.has_double(),
            (false, true) => outer.form == Form::Cast && to.core != Core::Void && !to.has_double(),
            (false, false) => false,
        };
        if !is_reinterpreted {
            return self.value(inner);
        } else if source.form == Form::Whole {
            return Value::default();
        } else if let Some(block) = self.allocation(source, to) {
            return if to.has_double() { block } else { self.misfit(block, outer) };
        }
        self.escape(inner, CAST);
        if from.core == Core::Void {
            self.received.push(outer);
        } else {
            self.escape_record(outer, CAST);
        }
        Value::fixed()
    }

    fn list(&mut self, list: &'a Item) -> Value {
        let fields = match &list.shape.core {
            Core::Record(record) if !list.shape.is_indirect => {
                self.records.get(record).map(|record| &record.children)
            }
            _ => None,
        };
        let mut fields = fields.into_iter().flatten().filter(|child| child.form == Form::Field);
        let mut all = Value::default();
        for element in list.operands() {
            let (field, element) = match &element.children[..] {
                [.., field, value] if field.form == Form::Designator => (Some(field), value),
                _ => (fields.next(), element),
            };
            // C++ allows no conversion that loses digits between braces.
            let value = self.value(element);
            let target = field.and_then(|field| self.slot_of(field)).map(Value::of);
            match target {
                Some(target) if element.shape.has_double() => self.assign(target, value, false, element),
                _ if list.shape.has_double() => all = all.and(value),
                _ if element.shape.is_scalar() && field.is_some() => {}
                _ => self.slots.pin(&value.slots, UNKNOWN, element),
            }
        }
        all
    }
}
