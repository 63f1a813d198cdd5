//! The code that `#if` leaves out, of which only the words are known.

use super::Project;
use super::slots::{Declared, SlotId};
use super::walker::Walker;
use crate::llvm::effects::Effect;
use crate::syntax::items::Span;
use crate::syntax::tokens;
use std::collections::{BTreeMap, BTreeSet};

/// Whether the name that follows these words has its address taken, as `x` has in `&x` and in `&all[i]->x`.
fn is_addressed(mut before: &[&str]) -> bool {
    while let [owner @ .., "."] | [owner @ .., "-", ">"] = before {
        before = owner;
        while let [.., "]"] = before {
            before = &before[..before.iter().rposition(|word| *word == "[").unwrap_or(0)];
        }
        before = before.split_last().map_or(&[], |(_, rest)| rest);
    }
    matches!(before, [.., "&"]) && !matches!(before, [.., "&", "&"])
}

impl Walker<'_> {
    /// A use that no compiler would check pins a variable, and one that it would is noted.
    pub fn consider_skipped(&mut self, project: &Project) {
        let all: BTreeSet<_> = project.units.iter().flat_map(|unit| &unit.skipped).collect();
        let mut variables = BTreeMap::<String, Vec<(SlotId, Declared)>>::new();
        for (index, slot) in self.slots.all.iter().enumerate() {
            for declared in slot.declared.iter().filter(|declared| !declared.is_result) {
                variables.entry(declared.name.clone()).or_default().push((SlotId(index), declared.clone()));
            }
        }
        let mut signatures = BTreeMap::<&str, Vec<SlotId>>::new();
        for function in self.functions.values() {
            signatures.entry(&function.item.name).or_default().extend(function.slots());
        }
        for skipped in all {
            let around = self.functions.values().find(|function| function.item.span.holds(skipped));
            let (spans, mut is_unchecked) = (self.sources.tokens(skipped), false);
            let words: Vec<_> = spans.iter().map(|span| self.sources.text(span)).collect();
            for (index, (&word, span)) in words.iter().zip(&spans).enumerate() {
                let (before, next) = (&words[..index], words.get(index + 1).copied());
                let at = || {
                    let line = tokens::newlines(self.sources.bytes(&Span { start: 0, ..span.clone() })) + 1;
                    format!("{}:{line}", span.file)
                };
                is_unchecked = word != ";" && is_unchecked || Effect::of(word, None).is_some();
                // Another definition or declaration of a function would have to change with this one.
                if matches!(before, [.., "void" | "double" | "int" | "*"])
                    && next == Some("(")
                    && around.is_none()
                {
                    for slot in signatures.get(word).into_iter().flatten() {
                        self.slots.all[slot.0].skipped_use.get_or_insert_with(at);
                    }
                }
                for (slot, declared) in variables.get(word).into_iter().flatten() {
                    let is_local = around.is_some_and(|function| function.item.name == declared.scope);
                    let is_visible =
                        is_local || matches!(before, [.., "." | ">"]) || declared.scope.is_empty();
                    let (is_address, is_whole) =
                        (is_addressed(before), declared.is_array && next != Some("["));
                    let slot = &mut self.slots.all[slot.0];
                    if !is_visible || !is_address && !is_whole {
                        continue;
                    } else if is_address && !declared.is_array || is_unchecked {
                        let why = || format!("code that `#if` leaves out takes its address at {}", at());
                        slot.obstacle.get_or_insert_with(why);
                    } else {
                        slot.skipped_use.get_or_insert_with(at);
                    }
                }
            }
        }
    }
}
