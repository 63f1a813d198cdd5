//! Keeps the declarations of one function or global alike, and pins what code that we cannot see relies on.

use super::Project;
use super::slots::SlotId;
use super::walker::{Function, Walker};
use crate::llvm::effects::Effect;
use crate::syntax::items::{Core, Form, Item, Span};
use crate::syntax::tokens;
use memchr::memmem;
use std::collections::{BTreeMap, BTreeSet};

const EXPORTED: &str = "it is part of a library's interface";

/// The first file that the build does not compile, but that includes the item's header and uses its name.
fn bystander<'a>(project: &'a Project, item: &Item) -> Option<&'a str> {
    let header = item.span.file.rsplit('/').next()?;
    let includes = |text: &[u8]| {
        ['"', '>'].iter().any(|end| memmem::find(text, format!("{header}{end}").as_bytes()).is_some())
    };
    let names =
        |text: &[u8]| tokens::split(text).into_iter().any(|token| &text[token] == item.name.as_bytes());
    project.bystanders.iter().find(|(_, text)| includes(text) && names(text)).map(|(name, _)| &**name)
}

impl<'a> Walker<'a> {
    /// Why code that was not compiled may rely on these declarations of one symbol.
    fn outside_use(project: &Project, declarations: &[&Item]) -> Option<String> {
        let entities = || declarations.iter().filter_map(|item| Some((item, item.entity.as_ref()?)));
        let Some((definition, entity)) = entities().find(|(_, entity)| entity.is_definition) else {
            return Some("it is defined in code that was not compiled, and declared".into());
        };
        if entity.is_external && entity.is_visible && project.library_files.contains(&definition.span.file) {
            return Some(EXPORTED.into());
        }
        let user = declarations.iter().find_map(|item| bystander(project, item))?;
        Some(format!("{user}, which the build does not compile, uses its declaration"))
    }

    pub fn pin_interfaces(&mut self, project: &Project) {
        let (mut functions, mut globals) =
            (BTreeMap::<_, Vec<Function>>::new(), BTreeMap::<_, Vec<_>>::new());
        let symbol = |item: &Item| item.entity.as_ref().and_then(|entity| entity.symbol.clone());
        for function in self.functions.values() {
            functions.entry(symbol(function.item)).or_default().push(function.clone());
        }
        self.globals.iter().for_each(|&item| globals.entry(symbol(item)).or_default().push(item));
        let mut overloads = BTreeMap::<_, Vec<_>>::new();
        for declarations in functions.values() {
            self.join_prototypes(project, declarations);
            let last = &declarations[declarations.len() - 1];
            // C has static functions of one name in several files, and a prototype's symbol shows its types.
            let is_cxx = symbol(last.item).is_some_and(|symbol| symbol.contains('#'));
            let key = (last.scope.clone(), &last.item.name, last.parameters.len());
            overloads.entry(key).or_default().extend(is_cxx.then_some(last));
        }
        for rivals in overloads.into_values().filter(|all| all.len() > 1) {
            for function in rivals {
                let shapes = || function.item.entity.iter().flat_map(|entity| &entity.parameters);
                let doubles =
                    shapes().zip(&function.parameters).filter(|(shape, _)| shape.core == Core::Double);
                let slots: Vec<_> = doubles.filter_map(|(_, slot)| *slot).collect();
                self.slots.pin(&slots, "it tells apart the overloads of the function", function.item);
                // Without such a rival, a float is promoted and finds the same function.
                if shapes().any(|shape| shape.core == Core::Float) {
                    self.overloaded.insert(&function.item.name);
                }
            }
        }
        for declarations in globals.values() {
            let slots: Vec<_> = declarations.iter().filter_map(|item| self.slot_of(item)).collect();
            slots.windows(2).for_each(|pair| self.slots.unite(pair[0], pair[1]));
            if let Some(why) = Self::outside_use(project, declarations) {
                self.slots.pin(&slots, &why, declarations[0]);
                self.escape_record(declarations[0], &why);
            }
        }
        for (identity, &record) in &self.records {
            if record.form == Form::Union {
                self.escaped.push((identity.clone(), "it shares its bytes in the union".into(), record));
            }
        }
    }

    fn join_prototypes(&mut self, project: &Project, declarations: &[Function<'a>]) {
        let first = &declarations[0];
        for other in &declarations[1..] {
            let (ours, theirs) = (first.slots(), other.slots());
            if ours.len() != theirs.len() {
                self.slots.pin(
                    &[&ours[..], &theirs].concat(),
                    "its function is declared in another way",
                    other.item,
                );
            }
            ours.into_iter().zip(theirs).for_each(|(one, other)| self.slots.unite(one, other));
        }
        let items: Vec<_> = declarations.iter().map(|function| function.item).collect();
        let is_virtual = items.iter().flat_map(|item| &item.entity).any(|entity| entity.is_virtual);
        if is_virtual {
            self.slots.pin(&first.slots(), "it belongs to the virtual function", first.item);
        } else if let Some(why) = Self::outside_use(project, &items) {
            self.slots.pin(&first.slots(), &why, first.item);
            let parameters = first.item.children.iter().filter(|child| child.form == Form::Parameter);
            parameters.chain([first.item]).for_each(|item| self.escape_record(item, &why));
        }
    }

    pub fn slot_of(&self, item: &Item) -> Option<SlotId> {
        self.named.get(&item.entity.as_ref()?.identity).copied()
    }

    /// Pins the fields of the structs whose layout matters, and those of the structs in them.
    pub fn pin_escaped_records(&mut self) {
        let mut done = BTreeSet::new();
        while let Some((identity, why, at)) = self.escaped.pop() {
            let Some(record) = self.records.get(&identity).filter(|_| done.insert(identity.clone())) else {
                continue;
            };
            for member in
                record.children.iter().filter(|child| !matches!(child.form, Form::Function | Form::Variable))
            {
                self.slots.pin(self.slot_of(member).as_slice(), &why, at);
                if let Core::Record(inner) = &member.shape.core {
                    self.escaped.push((inner.clone(), why.clone(), at));
                }
            }
        }
    }

    /// Goes by the words of what the preprocessor left out. A use that no compiler would check pins a variable.
    pub fn consider_skipped(&mut self, project: &Project) {
        let all: BTreeSet<_> = project.units.iter().flat_map(|unit| &unit.skipped).collect();
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for (index, slot) in self.slots.all.iter().enumerate() {
            for declared in slot.declared.iter().filter(|declared| !declared.is_result) {
                by_name.entry(declared.name.clone()).or_default().push((index, declared.clone()));
            }
        }
        for skipped in all {
            let around = self.functions.values().find(|function| function.item.span.holds(skipped));
            let (words, mut is_unchecked) = (self.sources.tokens(skipped), false);
            let word = |index: usize| words.get(index).map_or("", |word| self.sources.text(word));
            for (index, token) in words.iter().enumerate() {
                is_unchecked = word(index) != ";" && is_unchecked || Effect::of(word(index), None).is_some();
                for (slot, declared) in by_name.get(word(index)).into_iter().flatten() {
                    let is_field = [".", ">"].contains(&word(index.wrapping_sub(1)));
                    let is_local = around.is_some_and(|function| function.item.name == declared.scope);
                    let is_address = word(index.wrapping_sub(1)) == "&";
                    let is_whole = declared.is_array && word(index + 1) != "[";
                    if (is_local || is_field || declared.scope.is_empty()) && (is_address || is_whole) {
                        let line =
                            tokens::newlines(self.sources.bytes(&Span { start: 0, ..token.clone() })) + 1;
                        let (slot, at) = (&mut self.slots.all[*slot], format!("{}:{line}", token.file));
                        match is_address && !declared.is_array || is_unchecked {
                            true => slot.obstacle.get_or_insert(format!(
                                "code that `#if` leaves out takes its address at {at}"
                            )),
                            false => slot.skipped_use.get_or_insert(at),
                        };
                    }
                }
            }
        }
    }
}
