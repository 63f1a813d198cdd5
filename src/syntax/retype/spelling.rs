//! Finds the words that say `double`, through typedefs and macros. libclang has no node for a type as it is spelt.

use super::Project;
use super::bystanders::Bystanders;
use crate::syntax::items::{Identity, Span};
use crate::syntax::tokens;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// A typedef whose type has a `double` in it.
pub struct Alias {
    pub identity: Identity,
    pub span: Span,
    pub is_scalar: bool,
}

/// Where a type gets its `double`s from.
#[derive(Default)]
pub struct Spelling {
    /// Each of these words can be replaced by `float`.
    pub words: BTreeSet<Span>,
    /// These typedefs stand for more than a `double`, so only their definitions can be changed.
    pub aliases: BTreeSet<Identity>,
    /// Whether it follows an expression, as `auto` does.
    pub is_deduced: bool,
}

/// The files that may be edited, with their macros and typedefs.
#[derive(Default)]
pub struct Sources {
    pub files: BTreeMap<Arc<str>, Vec<u8>>,
    /// The outermost uses of macros.
    uses: BTreeSet<Span>,
    /// What follows the name in each definition.
    pub macros: BTreeMap<String, BTreeSet<Span>>,
    pub aliases: BTreeMap<String, Vec<Alias>>,
    double_macros: BTreeSet<String>,
    pub bystanders: Bystanders,
}

impl Sources {
    pub fn new(project: &Project) -> Self {
        let (uses, macros, aliases) = Default::default();
        let (files, double_macros) = (project.files.clone(), project.double_macros.clone());
        let mut sources =
            Self { files, uses, macros, aliases, double_macros, bystanders: Bystanders::new(project) };
        let all: BTreeSet<_> = project.units.iter().flat_map(|unit| &unit.macro_uses).collect();
        for used in all {
            if sources.uses.last().is_none_or(|outer| !outer.holds(used)) {
                sources.uses.insert(used.clone());
            }
        }
        for definition in project.units.iter().flat_map(|unit| &unit.macro_definitions) {
            if let Some(name) = sources.tokens(definition).first() {
                let key = sources.text(name).into();
                sources.macros.entry(key).or_default().insert(name.with(name.end..definition.end));
            }
        }
        sources
    }

    pub fn bytes(&self, span: &Span) -> &[u8] {
        self.files.get(&span.file).and_then(|text| text.get(span.start..span.end)).unwrap_or_default()
    }

    pub fn text(&self, span: &Span) -> &str {
        std::str::from_utf8(self.bytes(span)).unwrap_or_default()
    }

    pub fn tokens(&self, span: &Span) -> Vec<Span> {
        let within = tokens::split(self.bytes(span)).into_iter();
        within.map(|token| span.with(span.start + token.start..span.start + token.end)).collect()
    }

    pub fn words(&self, span: &Span) -> impl Iterator<Item = &str> {
        self.tokens(span).into_iter().map(|token| self.text(&token))
    }

    /// All of a file from a position on.
    pub fn rest(&self, from: &Span) -> &[u8] {
        self.files.get(&from.file).and_then(|text| text.get(from.start..)).unwrap_or_default()
    }

    pub fn is_qualified(&self, name: &Span) -> bool {
        self.bytes(&name.with(0..name.start)).trim_ascii_end().ends_with(b"::")
    }

    /// The use of a macro in which a span starts.
    pub fn macro_around(&self, span: &Span) -> Option<&Span> {
        let before = self.uses.range(..=span.with(span.start..usize::MAX)).next_back()?;
        (before.file == span.file && span.start < before.end).then_some(before)
    }

    /// Each place where a name stands, in code or in a macro's body.
    pub fn uses_of(&self, name: &str) -> Vec<Span> {
        let files =
            self.files.iter().map(|(file, text)| Span { file: Arc::clone(file), start: 0, end: text.len() });
        let all = files.chain(self.macros.values().flatten().cloned()).flat_map(|span| self.tokens(&span));
        all.filter(|token| self.text(token) == name).collect()
    }

    /// Whether a word stands for a `double` and nothing else.
    pub fn is_double(&self, word: &str, depth: usize) -> bool {
        let is_one = |body: &Span| matches!(&self.tokens(body)[..], [only] if self.is_double(self.text(only), depth + 1));
        word == "double"
            || self.double_macros.contains(word)
            || self.aliases.get(word).is_some_and(|all| all.iter().all(|alias| alias.is_scalar))
            || depth < 8 && self.macros.get(word).is_some_and(|bodies| bodies.iter().all(is_one))
    }

    /// Reads a type. One that a macro writes may come from anywhere in that macro or its arguments.
    pub fn spelling(&self, ty: &Span) -> Spelling {
        let whole =
            self.macro_around(ty).map_or(ty.clone(), |used| ty.with(used.start..used.end.max(ty.end)));
        let (mut found, mut pending, mut opened) = (Spelling::default(), vec![whole], BTreeSet::new());
        while let Some(span) = pending.pop() {
            let tokens = self.tokens(&span);
            for (index, token) in tokens.iter().enumerate() {
                let word = self.text(token);
                if index > 0 && self.text(&tokens[index - 1]) == "long" {
                    continue;
                } else if self.is_double(word, 0) {
                    found.words.extend((!self.is_qualified(token)).then(|| token.clone()));
                } else if let Some(aliases) = self.aliases.get(word) {
                    found.aliases.extend(aliases.iter().map(|alias| Arc::clone(&alias.identity)));
                } else if opened.insert(word) {
                    pending.extend(self.macros.get(word).into_iter().flatten().cloned());
                }
                found.is_deduced |=
                    ["auto", "decltype", "typeof", "__typeof__", "__auto_type"].contains(&word);
            }
        }
        found
    }
}
