//! Finds the user's templates that handle the bytes of what they are given.
//!
//! libclang shows a template's body only before its types are known, so this goes by its words.

use super::walker::Walker;
use crate::llvm::effects::Effect;
use crate::syntax::items::{Form, Item};
use std::collections::BTreeSet;

/// These give the bytes of a value, or keep it with a note of its type.
pub const TYPE_BOUND: [&str; 8] = [
    "reinterpret_cast",
    "bit_cast",
    "union",
    "as_bytes",
    "as_writable_bytes",
    "any_cast",
    "make_any",
    "typeid",
];
/// What a call of a lambda is named.
pub const LAMBDA: &str = "operator()";

fn handles_bytes(words: &[&str]) -> bool {
    use Effect::*;
    let is_raw = |word: &&str| {
        let effect = Effect::of(word, None);
        TYPE_BOUND.contains(word)
            || matches!(
                effect,
                Some(Copy { .. } | ReadBytes | ReadElements | Scan | Map | Sort | Write { .. })
            )
    };
    let is_cast = |words: &[&str]| matches!(words, ["char" | "void" | "uint8_t" | "byte", "*", ")" | ">"]);
    words.iter().any(is_raw) || words.windows(3).any(is_cast)
}

impl<'a> Walker<'a> {
    /// Notes the names of such templates, and of the templates that use them.
    pub fn learn_templates(&mut self, items: impl Iterator<Item = &'a Item>) {
        let (sources, mut templates, mut seen) = (&self.sources, Vec::new(), BTreeSet::new());
        for item in items {
            item.each(&mut |outer| {
                let is_declaration = matches!(outer.form, Form::Function | Form::Record | Form::Union);
                if outer.form == Form::Lambda && sources.words(&outer.span).any(|word| word == "auto") {
                    templates.push((LAMBDA, &outer.span));
                } else if is_declaration && sources.rest(&outer.span).starts_with(b"template") {
                    outer.each(&mut |inner| {
                        let is_new = inner.form == Form::Function && seen.insert(&inner.span);
                        templates.extend(is_new.then_some((&*inner.name, &inner.span)));
                    });
                }
            });
        }
        // A constructor is named with its class's parameters.
        let bare = |name: &'a str| {
            name.split_once('<').filter(|_| !name.starts_with("operator")).map_or(name, |it| it.0)
        };
        let mut open: Vec<(_, Vec<_>)> =
            templates.into_iter().map(|(name, span)| (bare(name), sources.words(span).collect())).collect();
        let mut found = BTreeSet::new();
        loop {
            let calls_one = |words: &[&str]| {
                words.windows(2).any(|pair| found.contains(pair[0]) && ["(", "<"].contains(&pair[1]))
            };
            let more: Vec<_> =
                open.extract_if(.., |(_, words)| handles_bytes(words) || calls_one(words)).collect();
            if more.is_empty() {
                break;
            }
            found.extend(more.into_iter().map(|(name, _)| name));
        }
        self.raw_templates = found;
    }
}
