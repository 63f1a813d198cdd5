//! The first pass, which gives each declaration its slot.

use super::slots::{Declared, Shared, SlotId};
use super::spelling::Alias;
use super::walker::{Function, Walker};
use crate::syntax::items::{Form, Identity, Item, Span};

const UNSPELT: &str = "its type is not spelt out in the subject's own files";

impl<'a> Walker<'a> {
    pub fn learn_alias(&mut self, item: &Item) {
        if let Some(entity) =
            item.entity.as_ref().filter(|_| item.form == Form::Alias && item.shape.has_double())
        {
            let is_scalar = item.shape.is_scalar() && !item.shape.is_reference && !item.shape.is_const;
            let alias = Alias { identity: entity.identity.clone(), span: item.span.clone(), is_scalar };
            self.sources.aliases.entry(item.name.clone()).or_default().push(alias);
        }
    }

    /// `scope` names the function or the struct that the items are in.
    pub fn declare_all(&mut self, items: &'a [Item], parent: Option<&'a Item>, scope: &str) {
        self.declare_within(items, parent, scope, true);
    }

    /// `may_split` is false in the head of a `for`, which has room for only one declaration.
    fn declare_within(&mut self, items: &'a [Item], parent: Option<&'a Item>, scope: &str, may_split: bool) {
        let is_in = |forms: &[Form]| parent.is_some_and(|parent| forms.contains(&parent.form));
        let is_variable = |item: &&Item| matches!(item.form, Form::Variable | Form::Parameter | Form::Field);
        let variables: Vec<_> = items.iter().filter(is_variable).collect();
        // In a statement, libclang starts each name but the first behind the specifiers.
        let are_one =
            |one: &&Item, next: &&Item| is_in(&[Form::Declaration]) || one.span.start == next.span.start;
        for names in variables.chunk_by(are_one) {
            self.declare_variables(names, scope, may_split && names[0].form != Form::Parameter);
        }
        for item in items {
            let is_scope = matches!(item.form, Form::Function | Form::Record | Form::Union);
            let (inner, is_head) =
                (if is_scope { &item.name } else { scope }, is_in(&[Form::Loop, Form::Branch]));
            self.declare_within(
                &item.children,
                Some(item),
                inner,
                !is_head || item.form != Form::Declaration,
            );
            self.declare_within(&item.arguments, Some(item), inner, true);
            let Some(entity) = &item.entity else { continue };
            match item.form {
                Form::Function => self.declare_function(item, scope),
                Form::Record | Form::Union if entity.is_definition && !item.children.is_empty() => {
                    self.declare_record(&entity.identity, item);
                }
                Form::Alias if item.shape.has_double() => {
                    let (slot, mut spelling) =
                        (self.slot_named(&entity.identity), self.sources.spelling(&item.span));
                    spelling.words.retain(|word| self.sources.text(word) != item.name);
                    spelling.aliases.remove(&entity.identity);
                    if !self.spell(slot, spelling) {
                        self.slots.pin(&[slot], UNSPELT, item);
                    }
                    self.pin_if_shared(slot, item);
                }
                Form::Variable if entity.symbol.is_some() => self.globals.push(item),
                _ => {}
            }
        }
    }

    fn declare_record(&mut self, identity: &Identity, record: &'a Item) {
        self.records.insert(identity.clone(), record);
        let fields = || record.children.iter().filter(|child| child.form == Form::Field);
        let numbers = || fields().filter(|field| field.shape.is_scalar() && !field.shape.is_reference);
        let slots: Vec<_> = numbers().filter_map(|field| self.slot_of(field)).collect();
        for entity in numbers().filter_map(|field| field.entity.as_ref()) {
            self.neighbours.insert(entity.identity.clone(), slots.clone());
        }
        for field in fields() {
            self.slot_of(field).into_iter().for_each(|slot| self.pin_if_shared(slot, field));
        }
    }

    fn declare(&mut self, item: &Item, scope: &str) -> Option<SlotId> {
        let slot = self.slot_named(&item.entity.as_ref().filter(|_| item.shape.has_double())?.identity);
        let is_result = item.form == Form::Function;
        let declared = Declared {
            file: item.span.file.clone(),
            line: item.line,
            scope: if is_result { String::new() } else { scope.into() },
            name: item.name.clone(),
            is_result,
            is_array: !item.shape.is_scalar(),
            is_const: item.shape.is_const,
        };
        self.slots.all[slot.0].declared.extend((!item.name.is_empty()).then_some(declared));
        Some(slot)
    }

    /// Gives a slot the words of the type with which `first` starts.
    fn spell_declared(&mut self, slot: SlotId, first: &Item) {
        let end = if first.name.is_empty() { first.span.end } else { first.name_at };
        let spelling = self.sources.spelling(&first.span.with(first.span.start..end));
        if spelling.is_deduced && spelling.words.is_empty() {
            self.deduced.insert(slot);
        } else if !self.spell(slot, spelling) {
            self.slots.pin(&[slot], UNSPELT, first);
        }
    }

    fn declare_variables(&mut self, names: &[&'a Item], scope: &str, may_split: bool) {
        for &variable in names.iter().filter(|name| name.form == Form::Variable && !name.shape.has_double()) {
            self.sizes.learn(variable);
        }
        let slots: Vec<_> = names.iter().filter_map(|name| self.declare(name, scope)).collect();
        let is_plain = may_split && slots.len() == names.len() && slots.len() > 1;
        match is_plain.then(|| self.shared(names, &slots)).flatten() {
            Some(shared) => _ = self.slots.shared.insert(shared.word.clone(), shared),
            None => slots.into_iter().for_each(|slot| self.spell_declared(slot, names[0])),
        }
    }

    /// Describes a declaration of several names, if it is plain enough to be split.
    fn shared(&self, names: &[&Item], slots: &[SlotId]) -> Option<Shared> {
        let (sources, start) = (&self.sources, &names[0].span);
        let is_made =
            |name: &&Item| sources.macro_around(&name.span.with(name.name_at..name.name_at)).is_some();
        let (before, mut depth) = (start.with(start.start..names[0].name_at), 0);
        let is_specifier = |token: &Span| {
            depth += i32::from(sources.text(token) == "<") - i32::from(sources.text(token) == ">");
            depth > 0 || !["*", "&", "("].contains(&sources.text(token))
        };
        let specifiers =
            start.with(start.start..sources.tokens(&before).into_iter().take_while(is_specifier).last()?.end);
        let mut spelling = sources.spelling(&before);
        let word = spelling.words.pop_first().filter(|word| specifiers.holds(word))?;
        let is_one_line = !sources.bytes(&specifiers).contains(&b'\n');
        if !spelling.words.is_empty()
            || !spelling.aliases.is_empty()
            || !is_one_line
            || names.iter().any(is_made)
        {
            return None;
        }
        let comma = |pair: &[&Item]| {
            let between = sources.tokens(&start.with(pair[0].span.end..pair[1].name_at));
            Some(between.into_iter().rfind(|token| sources.text(token) == ",")?.start)
        };
        let others = names.windows(2).zip(&slots[1..]).map(|(pair, &slot)| Some((comma(pair)?, slot)));
        Some(Shared { specifiers, word, first: slots[0], others: others.collect::<Option<_>>()? })
    }

    fn declare_function(&mut self, item: &'a Item, scope: &str) {
        let Some(entity) = &item.entity else { return };
        let result = self.declare(item, scope);
        result.into_iter().for_each(|slot| self.spell_declared(slot, item));
        let parameters = item.children.iter().filter(|child| child.form == Form::Parameter);
        let slot = |parameter: &Item| self.named.get(&parameter.entity.as_ref()?.identity).copied();
        let parameters = parameters.map(slot).collect();
        self.functions
            .insert(entity.identity.clone(), Function { item, scope: scope.into(), parameters, result });
        self.definitions.extend(entity.symbol.clone().filter(|_| entity.is_definition).map(|it| (it, item)));
    }
}
