//! Tells the functions that give a block with nothing in it yet from others that return `void *`.

use super::walker::Walker;
use crate::llvm::effects::Effect;
use crate::syntax::items::{Form, Identity, Item};

/// Allocators wrap each other no deeper than this.
const DEEPEST: usize = 6;

fn effect(call: &Item) -> Option<Effect> {
    Effect::of(call.name.trim_start_matches("__builtin_"), None)
}

fn parts(item: &Item) -> Vec<&Item> {
    let mut all = Vec::new();
    item.each(&mut |part| all.push(part));
    all
}

impl Walker<'_> {
    pub fn allocates(&self, call: &Item) -> bool {
        self.allocates_within(call, DEEPEST)
    }

    fn allocates_within(&self, call: &Item, depth: usize) -> bool {
        let symbol = call.entity.as_ref().and_then(|entity| entity.symbol.as_ref());
        match symbol.and_then(|symbol| self.definitions.get(symbol)) {
            Some(function) => depth > 0 && self.wraps_an_allocator(&parts(function), depth - 1),
            None => {
                matches!(effect(call), Some(Effect::Allocate { .. } | Effect::Reallocate { .. }))
                    || call.name.trim_start_matches("__builtin_") == "alloca"
            }
        }
    }

    /// Whether a function returns only blocks that it has just allocated, and at most clears them.
    fn wraps_an_allocator(&self, body: &[&Item], depth: usize) -> bool {
        let is_automatic = |item: &&&Item| {
            let is_static = || self.sources.words(&item.span).any(|word| word == "static");
            item.form == Form::Variable && !is_static()
        };
        let locals: Vec<&Identity> = body
            .iter()
            .filter(is_automatic)
            .filter_map(|item| Some(&item.entity.as_ref()?.identity))
            .collect();
        let is_local = |item: &Item| item.named().is_some_and(|name| locals.contains(&name));
        // A local pointer gets only new blocks, so what is computed from such pointers is new too.
        let is_new = |value: &Item| {
            let mut pending = vec![value];
            while let Some(item) = pending.pop() {
                match item.form {
                    Form::Call if item.shape.is_indirect && !self.allocates_within(item, depth) => {
                        return false;
                    }
                    Form::Call | Form::SizeOf => {}
                    Form::Reference | Form::Member | Form::Subscript | Form::Unary | Form::Text => {
                        if item.shape.is_indirect && !is_local(item) {
                            return false;
                        }
                    }
                    _ => pending.extend(item.operands()),
                }
            }
            true
        };
        let is_harmless = |item: &&Item| match item.form {
            _ if item.shape.has_double() && item.shape.is_indirect => false,
            Form::Return => item.operands().all(is_new),
            Form::Variable if item.shape.is_indirect => item.operands().all(is_new),
            Form::Binary => item.sides("=").is_none_or(|[target, value]| !is_local(target) || is_new(value)),
            Form::Loop => parts(item)
                .iter()
                .all(|part| part.form != Form::Subscript && !(part.form == Form::Unary && part.name == "*")),
            Form::Call => {
                let mut given = item.arguments.iter().filter(|it| it.shape.is_indirect).flat_map(parts);
                let only_clears = || item.arguments.get(1).is_some_and(|byte| self.is_zero(byte));
                match effect(item) {
                    Some(Effect::Fill { byte, .. }) => byte.is_none() || only_clears(),
                    Some(Effect::AllocateInto | Effect::Reallocate { .. } | Effect::Free | Effect::Print) => {
                        true
                    }
                    _ => {
                        item.name == "madvise" || !given.any(|part| part.shape.is_indirect && is_local(part))
                    }
                }
            }
            _ => true,
        };
        let allocates = |item: &&Item| {
            item.form == Form::Call
                && (effect(item) == Some(Effect::AllocateInto) || self.allocates_within(item, depth))
        };
        body.iter().any(allocates) && body.iter().all(is_harmless)
    }

    /// Whether an expression is the literal 0, the only byte that makes the same number of a `float` and a `double`.
    pub fn is_zero(&self, item: &Item) -> bool {
        let text = self.sources.rest(&item.uncast().spelling);
        let mut literal =
            text.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"'\\".contains(byte));
        text.starts_with(b"'\\0'") || text.starts_with(b"0") && literal.all(|byte| b"0xXuUlL".contains(byte))
    }
}
