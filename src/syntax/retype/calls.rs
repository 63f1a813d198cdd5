//! What calls demand of their arguments: the user's functions, templates, libm, formats and raw memory.

use super::slots::{Change, Declared, Value};
use super::templates::{LAMBDA, TYPE_BOUND};
use super::walker::Walker;
use crate::llvm::effects::{Effect, MathFunction, Model};
use crate::syntax::items::{Core, Entity, Form, Item, Shape, Span};
use regex::bytes::Regex;
use std::sync::LazyLock;

/// These static members of `std::numeric_limits` depend on the type.
const LIMITS: [&str; 4] = ["max", "min", "lowest", "denorm_min"];

/// A conversion of `scanf`, with its `*` and with the `l` that asks for a `double`.
static CONVERSION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"%%|%(\*)?[0-9]*(?:(l)[aefgAEFG]|[a-zA-Z]*\[\^?\]?[^\]]*\]|.)").expect("the pattern is valid")
});

/// Whether an item is of a struct or a class whose name passes a test.
fn is_record(item: &Item, test: impl Fn(&str) -> bool) -> bool {
    matches!(&item.shape.core, Core::Record(identity) if identity.rsplit(':').next().is_some_and(test))
}

impl<'a> Walker<'a> {
    pub fn call(&mut self, call: &'a Item) -> Value {
        let callee = call.operands().next().map(Item::bare);
        let Some(entity) = call.entity.as_ref().filter(|entity| entity.is_function) else {
            callee.into_iter().for_each(|pointer| _ = self.value(pointer));
            // libclang names no callee where C++ leaves out a copy.
            return match &call.arguments[..] {
                [copied] if callee.is_none() => self.value(copied),
                _ => self.foreign(call, &[]),
            };
        };
        let object =
            callee.filter(|callee| callee.form == Form::Member).and_then(|callee| callee.operands().next());
        // An operator that is a member has its object as its first argument.
        let skipped =
            usize::from(call.name.starts_with("operator") && call.arguments.len() > entity.parameters.len());
        let (object, arguments) = (object.or(call.arguments[..skipped].first()), &call.arguments[skipped..]);
        let is_own = self.functions.contains_key(&entity.identity);
        let owner = object.map(|object| self.value(object)).unwrap_or_default();
        let is_typed = object.is_none_or(|object| object.shape.has_double());
        let is_generic = entity.is_instance || entity.is_in_instance;
        let is_raw = (is_own || call.name == LAMBDA) && self.raw_templates.contains(&*call.name)
            || TYPE_BOUND.contains(&&*call.name)
            || object.into_iter().chain([call]).any(|holder| is_record(holder, |name| name == "any"));
        if is_generic && is_raw {
            let why = format!("the template `{}` depends on its exact type", call.name);
            self.slots.pin(&owner.slots, &why, call);
            object.into_iter().for_each(|object| self.escape_record(object, &why));
            arguments.iter().for_each(|argument| self.escape(argument, &why));
            self.escape_record(call, &why);
            let declared = self.functions.get(&entity.identity).map(|function| function.slots());
            self.slots.pin(&declared.unwrap_or_default(), &why, call);
            return Value::fixed();
        }
        // A library's archive has an operator for each type too, but writes its bytes.
        if let ([stream, number], "operator<<" | "operator>>" | "operator&") =
            (&call.arguments[..], &*call.name)
            && !is_own
            && number.shape.has_double()
            && is_record(stream.bare(), |name| !name.starts_with("basic_"))
        {
            self.escape(number, &format!("it chooses among the overloads of `{}`", call.name));
        }
        if !is_own
            && object.is_none()
            && call.form == Form::Call
            && let Some(value) = self.library(call, entity)
        {
            return value;
        } else if !(is_own || entity.is_instance || entity.is_in_instance && is_typed) {
            return self.foreign(call, &entity.parameters);
        }
        // This is what the template's parameters stand for.
        let name = call
            .span
            .with(call.span.start..arguments.first().map_or(call.span.end, |first| first.span.start));
        let is_named = object.is_none() && !call.name.starts_with("operator") && call.shape.has_double();
        let is_plain = self.sources.macro_around(&name).is_none() || self.sources.tokens(&name).len() <= 2;
        let mut common =
            owner.and((is_named && is_plain).then(|| self.written(&name)).flatten().unwrap_or_default());
        let function = self.functions.get(&entity.identity).cloned();
        let has_range =
            arguments.iter().any(|argument| argument.shape.has_double() && !argument.shape.is_scalar());
        let (mut converted, mut has_own_type) = (Vec::new(), false);
        for (index, argument) in arguments.iter().enumerate() {
            let shape = entity.parameters.get(index).unwrap_or(&argument.shape);
            let is_copied = shape.is_scalar() && (shape.is_const || !shape.is_reference);
            match function.as_ref().and_then(|function| *function.parameters.get(index)?) {
                _ if self.overloaded.contains(&*call.name) && shape.core == Core::Double => {
                    self.escape(argument, &format!("it chooses among the overloads of `{}`", call.name));
                }
                Some(slot) => self.give(Some(slot), shape, argument),
                None if index >= entity.parameters.len() => self.pass_out(call, argument, None),
                None if !shape.has_double() => _ = self.value(argument),
                None if is_copied && !entity.is_instance => {
                    converted.push(self.operand(argument, Some(call)))
                }
                // The start of `std::accumulate` has a type of its own, and keeps the sum wide.
                None if is_copied && has_range && !call.name.starts_with("operator") => {
                    has_own_type = true;
                    self.value(argument);
                }
                None => common = common.and(self.operand(argument, Some(call))),
            }
        }
        let common = self.slots.tie(common, call);
        converted.iter_mut().for_each(|value| self.slots.settle(value, &common.slots));
        match function.and_then(|function| function.result) {
            Some(result) => Value::of(result),
            None if call.form == Form::Construct => common,
            None if common.slots.is_empty() || has_own_type && call.shape.is_scalar() => Value::fixed(),
            None => common,
        }
    }

    /// Gives `None` for a function of which nothing is known.
    fn library(&mut self, call: &'a Item, entity: &Entity) -> Option<Value> {
        let name = call.name.trim_start_matches("__builtin_");
        if entity.is_in_instance && call.arguments.is_empty() && call.shape.is_scalar() {
            return Some(Value {
                is_out_of_range: LIMITS.contains(&name),
                is_trick: name == "epsilon",
                ..Value::fixed()
            });
        } else if let Some(value) = self.math(call, name, entity) {
            return Some(value);
        }
        match (Effect::of(name, Some(call.arguments.len())), name) {
            (Some(Effect::Scan), _) => self.scan(call, entity.parameters.len()),
            (Some(Effect::Copy { .. } | Effect::Fill { .. }), _) | (_, "memcmp") => self.raw_memory(call),
            (Some(Effect::AllocateInto), _) => self.allocate_into(call),
            (Some(Effect::Free), _) => call.arguments.iter().for_each(|block| _ = self.untyped(block)),
            (_, "pthread_create") => {
                let Core::Record(record) = &call.arguments.last()?.uncast().shape.core else { return None };
                self.threaded.insert(record.clone());
                call.arguments.iter().for_each(|argument| _ = self.untyped(argument));
            }
            _ if name.starts_with("errflow_mark_") || name.starts_with("klee_") => {}
            _ => return None,
        }
        Some(Value::fixed())
    }

    fn math(&mut self, call: &'a Item, name: &str, entity: &Entity) -> Option<Value> {
        let function = MathFunction::named(if name == "abs" { "fabs" } else { name })?;
        let is_plain =
            entity.parameters.iter().all(|shape| !shape.is_indirect && shape.core != Core::Container);
        if !call.shape.is_scalar() || !is_plain {
            return None;
        }
        let arguments = call.arguments.iter().map(|argument| self.operand(argument, Some(call))).collect();
        let mut value = self.arithmetic(arguments, call);
        let at = &call.operands().next()?.bare().spelling;
        let is_spelt = self.sources.rest(at).starts_with(name.as_bytes());
        // `fma(a, b, -p)` and `nextafter` are about the last bits of their type.
        value.is_trick |= function.model == Model::Shifted
            || function.model == Model::Fused && call.arguments.last()?.bare().name == "-";
        if name != "abs" && !self.sources.is_qualified(at) {
            value.is_fixed |= !is_spelt;
            let end = at.start + name.len();
            self.slots.propose(Change { span: at.with(end..end), text: "f" }, &mut value);
        }
        let mut is_constant = true;
        call.arguments
            .iter()
            .for_each(|argument| argument.each(&mut |part| is_constant &= part.named().is_none()));
        if value.slots.is_empty() && !value.is_fixed && !is_constant {
            self.set_apart(call, &value);
        }
        Some(self.arithmetic(vec![value], call))
    }

    /// A call such as `sin(0.01 * i)` may need a `double` even where its result does not, so it is a choice of its own.
    fn set_apart(&mut self, call: &Item, value: &Value) {
        let (file, line, name) = (call.span.file.clone(), call.line, call.name.clone());
        let slot = self.slot_named(&format!("{file}:{line}:{name}()").into());
        let declared = Declared {
            file,
            line,
            scope: String::new(),
            name,
            is_result: true,
            is_array: false,
            is_const: true,
        };
        let entry = &mut self.slots.all[slot.0];
        entry.mentions.insert((declared.file.clone(), line));
        entry.declared.push(declared);
        entry.is_risky = true;
        for change in &value.pending {
            self.slots.optional.entry(change.clone()).or_default().slots.insert(slot);
        }
    }

    /// `fixed` counts the parameters, of which the format is the last.
    fn scan(&mut self, call: &'a Item, fixed: usize) {
        let format = call.arguments.get(fixed.wrapping_sub(1)).map(Item::bare).filter(|format| {
            let is_text = |token: &Span| self.sources.bytes(token).starts_with(b"\"");
            let is_plain = self.sources.tokens(&format.span).iter().all(is_text);
            format.form == Form::Text && is_plain && !self.sources.bytes(&format.span).contains(&b'$')
        });
        let letters = format.into_iter().flat_map(|format| {
            let all = CONVERSION.captures_iter(self.sources.bytes(&format.span));
            let stored = all.filter(|found| &found[0] != b"%%" && found.get(1).is_none());
            stored.map(|found| {
                Some(format.span.start + found.get(2)?.start()).map(|at| format.span.with(at..at + 1))
            })
        });
        let mut letters = letters.collect::<Vec<_>>().into_iter();
        for (index, argument) in call.arguments.iter().enumerate() {
            // One conversion fills one field, whatever its neighbours are.
            let is_address = argument.bare().form == Form::Unary && argument.bare().name == "&";
            let value =
                self.value(argument.bare().operands().next().filter(|_| is_address).unwrap_or(argument));
            match (index >= fixed).then(|| letters.next()).flatten().flatten() {
                Some(span) if argument.shape.has_double() => {
                    let slot = self.slots.add();
                    self.slots.require(slot, Change { span, text: "" });
                    self.slots.tie(value.and(Value::of(slot)), call);
                }
                _ => self.slots.pin(&value.slots, "it is read with a format that cannot be changed", call),
            }
        }
    }

    fn foreign(&mut self, call: &'a Item, parameters: &[Shape]) -> Value {
        let skipped =
            usize::from(call.name.starts_with("operator") && call.arguments.len() > parameters.len());
        for (index, argument) in call.arguments.iter().enumerate().skip(skipped) {
            self.pass_out(call, argument, parameters.get(index - skipped));
        }
        Value::fixed()
    }

    /// Gives an argument to a function whose parameter cannot change.
    fn pass_out(&mut self, call: &'a Item, argument: &'a Item, parameter: Option<&Shape>) {
        let is_written = parameter.is_some_and(|shape| shape.is_reference && !shape.is_const);
        // A stream has an overload for each type, and the compiler writes a struct's copies itself.
        let adapts = call.name == "operator>>" || call.name == "operator=" || call.form == Form::Construct;
        let is_record = matches!(argument.shape.core, Core::Record(_));
        if argument.shape.is_scalar() && !is_written
            || adapts && !argument.shape.is_indirect && (is_record || argument.shape.is_scalar())
        {
            let value = self.value(argument);
            return self.note_printed(call, argument, value);
        }
        let is_io = matches!(
            Effect::of(&call.name, None),
            Some(Effect::Write { .. } | Effect::ReadBytes | Effect::ReadElements)
        );
        let why = match &*call.name {
            "" => "it is passed through a pointer to a function".into(),
            name if is_io => format!("`{name}` transfers its bytes as they are"),
            name => format!("it is passed to `{name}`, whose parameter cannot change,"),
        };
        let source = argument.uncast();
        self.escape(
            if source.shape.is_indirect && !argument.shape.has_double() { source } else { argument },
            &why,
        );
    }
}
