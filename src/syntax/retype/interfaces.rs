//! Keeps the declarations of one function or global alike, and pins what code that we cannot see relies on.

use super::Project;
use super::slots::SlotId;
use super::walker::{Function, Walker};
use crate::syntax::items::{Core, Form, Item};
use std::collections::{BTreeMap, BTreeSet};

const EXPORTED: &str = "it is part of a library's interface";

fn used_by(bystander: &str) -> String {
    format!("{bystander}, which the build does not compile, uses its declaration")
}

impl<'a> Walker<'a> {
    /// Why code that was not compiled may rely on these declarations of one symbol.
    fn outside_use(&self, project: &Project, declarations: &[&Item]) -> Option<String> {
        let entities = || declarations.iter().filter_map(|item| Some((item, item.entity.as_ref()?)));
        let Some((definition, entity)) = entities().find(|(_, entity)| entity.is_definition) else {
            return Some("it is defined in code that was not compiled, and declared".into());
        };
        if entity.is_external && entity.is_visible && project.library_files.contains(&definition.span.file) {
            return Some(EXPORTED.into());
        }
        let bystanders = &self.sources.bystanders;
        let user = declarations.iter().find_map(|item| bystanders.user(&item.span.file, &item.name));
        user.or_else(|| bystanders.importer(&definition.name).filter(|_| entity.is_external)).map(used_by)
    }

    /// Pins a field or a typedef if a file that is not compiled uses it.
    pub fn pin_if_shared(&mut self, slot: SlotId, item: &Item) {
        if let Some(why) = self.sources.bystanders.user(&item.span.file, &item.name).map(used_by) {
            self.slots.pin(&[slot], &why, item);
        }
    }

    pub fn pin_interfaces(&mut self, project: &Project) {
        let (mut functions, mut globals) =
            (BTreeMap::<_, Vec<Function>>::new(), BTreeMap::<_, Vec<_>>::new());
        let symbol = |item: &Item| item.entity.as_ref().and_then(|entity| entity.symbol.clone());
        for function in self.functions.values() {
            functions.entry(symbol(function.item)).or_default().push(function.clone());
        }
        self.globals.iter().for_each(|&item| globals.entry(symbol(item)).or_default().push(item));
        let (mut overloads, mut namesakes) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
        for declarations in functions.values() {
            self.join_prototypes(project, declarations);
            let last = &declarations[declarations.len() - 1];
            // C has static functions of one name in several files, and a prototype's symbol shows its types.
            let is_cxx = symbol(last.item).is_some_and(|symbol| symbol.contains('#'));
            let key = (last.scope.clone(), &last.item.name, last.parameters.len());
            overloads.entry(key).or_default().extend(is_cxx.then_some(last));
            *namesakes.entry(&*last.item.name).or_insert(0) += usize::from(is_cxx);
        }
        // Without a rival for floats, a float is promoted and finds the same function.
        for function in
            self.functions.values().filter(|function| namesakes.get(&*function.item.name) > Some(&1))
        {
            let mut shapes = function.item.entity.iter().flat_map(|entity| &entity.parameters);
            self.overloaded
                .extend(shapes.any(|shape| shape.core == Core::Float).then_some(&*function.item.name));
        }
        for rivals in overloads.into_values().filter(|all| all.len() > 1) {
            let core = |function: &Function, at: usize| {
                function
                    .item
                    .entity
                    .as_ref()
                    .and_then(|entity| entity.parameters.get(at))
                    .map(|shape| shape.core.clone())
            };
            // A number fits a `float` better than any class, so a rival that takes one there stays a loser.
            let takes_no_class = |at: usize| {
                let is_class =
                    |rival: &&&Function| matches!(core(rival, at), Some(Core::Record(_) | Core::Container));
                rivals.len() - rivals.iter().filter(is_class).count()
            };
            for function in &rivals {
                let decides = |&(at, _): &(usize, _)| {
                    core(function, at) == Some(Core::Double) && takes_no_class(at) > 1
                };
                let doubles = function.parameters.iter().enumerate().filter(decides);
                let slots: Vec<_> = doubles.filter_map(|(_, slot)| *slot).collect();
                self.slots.pin(&slots, "it tells apart the overloads of the function", function.item);
            }
        }
        for declarations in globals.values() {
            let slots: Vec<_> = declarations.iter().filter_map(|item| self.slot_of(item)).collect();
            slots.windows(2).for_each(|pair| self.slots.unite(pair[0], pair[1]));
            if let Some(why) = self.outside_use(project, declarations) {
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
        } else if let Some(why) = self.outside_use(project, &items) {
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
        // A thread's argument comes back as the struct that it was. Any other may be bytes from anywhere.
        for cast in std::mem::take(&mut self.received) {
            if !matches!(&cast.shape.core, Core::Record(record) if self.threaded.contains(record)) {
                self.escape_record(cast, "its struct is read from untyped memory");
            }
        }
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
}
