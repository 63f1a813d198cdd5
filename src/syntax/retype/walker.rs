//! What the passes over the code share.

use super::printing::Printed;
use super::sizes::Sizes;
use super::slots::{Change, SlotId, Slots, Value};
use super::spelling::{Sources, Spelling};
use super::tricks::Tricks;
use crate::syntax::items::{Core, Identity, Item, Span};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// One declaration of a function.
#[derive(Clone)]
pub struct Function<'a> {
    pub item: &'a Item,
    /// The function or the struct that it is in.
    pub scope: String,
    /// A parameter without a `double` has no slot.
    pub parameters: Vec<Option<SlotId>>,
    pub result: Option<SlotId>,
}

/// The state of the walk over all the code.
#[derive(Default)]
pub struct Walker<'a> {
    pub sources: Sources,
    pub slots: Slots,
    /// The slot of each variable, field, typedef and function's result.
    pub named: BTreeMap<Identity, SlotId>,
    /// The slots whose type follows their initialiser's.
    pub deduced: BTreeSet<SlotId>,
    /// The results that are references.
    pub references: BTreeSet<SlotId>,
    pub functions: BTreeMap<Identity, Function<'a>>,
    /// The names of the functions that have an overload for floats.
    pub overloaded: BTreeSet<&'a str>,
    pub globals: Vec<&'a Item>,
    /// Each struct's definition.
    pub records: BTreeMap<Identity, &'a Item>,
    /// The structs whose layout something depends on, each with why and where.
    pub escaped: Vec<(Identity, String, &'a Item)>,
    /// The structs that a thread is started with, and the casts by which a struct comes from a `void *`.
    pub threaded: BTreeSet<Identity>,
    pub received: Vec<&'a Item>,
    /// The slots of the `double`s that share a struct with each field that is one.
    pub neighbours: BTreeMap<Identity, Vec<SlotId>>,
    /// Each function's definition, by its symbol.
    pub definitions: BTreeMap<Arc<str>, &'a Item>,
    /// The names of the templates that handle the bytes of their arguments.
    pub raw_templates: BTreeSet<&'a str>,
    pub printed: BTreeMap<Span, Printed>,
    /// The slots that are given a clock's reading, each with where it is read.
    pub clocks: Vec<(SlotId, &'a Item)>,
    pub sizes: Sizes<'a>,
    pub tricks: Tricks<'a>,
    /// What a `return` gives its value to.
    pub result: Option<SlotId>,
    pub is_in_loop: bool,
}

impl Function<'_> {
    pub fn slots(&self) -> Vec<SlotId> {
        self.parameters.iter().chain([&self.result]).flatten().copied().collect()
    }
}

impl<'a> Walker<'a> {
    pub fn slot_named(&mut self, identity: &Identity) -> SlotId {
        *self.named.entry(identity.clone()).or_insert_with(|| self.slots.add())
    }

    /// Has a slot change these words, and returns whether there are any.
    pub fn spell(&mut self, slot: SlotId, spelling: Spelling) -> bool {
        for alias in &spelling.aliases {
            let alias = self.slot_named(alias);
            self.slots.unite(slot, alias);
        }
        let is_spelt = !spelling.words.is_empty() || !spelling.aliases.is_empty();
        spelling.words.into_iter().for_each(|span| self.slots.require(slot, Change { span, text: "float" }));
        is_spelt
    }

    /// The slot of a type that an expression names, if it can be changed.
    pub fn written(&mut self, ty: &Span) -> Option<Value> {
        let slot = self.slots.add();
        self.spell(slot, self.sources.spelling(ty)).then(|| Value::of(slot))
    }

    /// Evaluates something that goes where its layout matters, and so must keep it.
    pub fn escape(&mut self, item: &'a Item, why: &str) {
        let value = self.value(item);
        self.slots.pin(&value.slots, why, item);
        self.escape_record(item, why);
    }

    pub fn escape_record(&mut self, item: &'a Item, why: &str) {
        if let Core::Record(record) = &item.shape.core {
            self.escaped.push((record.clone(), why.into(), item));
        }
    }
}
