//! Which parts of the source the user wants mutated.

use super::changes::{Base, Changes};
use super::omission::Omission;
use super::outline::Outline;
use crate::failure::{Failure, Result};
use crate::mutate::options::Options;
use crate::subject::Harness;
use globset::{Glob, GlobSet, GlobSetBuilder};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// One glob of the user's, which also matches within any folder, and all that is in a folder.
struct Pattern<'a> {
    text: &'a str,
    flag: &'static str,
    set: GlobSet,
}

/// What the user has asked for, before the build has shown which files there are.
pub struct Wishes<'a> {
    options: &'a Options,
    root: &'a Path,
    files: Vec<Pattern<'a>>,
    excluded: Vec<Pattern<'a>>,
    pub base: Option<Base<'a>>,
}

/// The files, functions and changed lines to which the mutants are limited.
#[derive(Default)]
pub struct Selection {
    pub files: BTreeSet<String>,
    /// The files that would have been among them.
    pub omitted: BTreeMap<String, Omission>,
    functions: Vec<String>,
    changes: Option<Changes>,
}

impl<'a> Pattern<'a> {
    fn new(text: &'a str, flag: &'static str, root: &Path) -> Result<Self> {
        let bad = |error| {
            Failure::usage(format!("bad pattern for {flag}: {error}"))
                .help("write it as for a shell, such as 'src/*.c'")
        };
        let inner = Path::new(text).strip_prefix(root).ok().and_then(Path::to_str).unwrap_or(text);
        let (mut set, inner) = (GlobSetBuilder::new(), inner.trim_start_matches("./").trim_end_matches('/'));
        for form in [inner.into(), format!("**/{inner}"), format!("{inner}/**"), format!("**/{inner}/**")] {
            set.add(Glob::new(&form).map_err(bad)?);
        }
        Ok(Self { text, flag, set: set.build().map_err(bad)? })
    }

    /// A file that this build leaves out may be in another platform's, so it is enough that one exists.
    fn check(&self, compiled: &BTreeSet<String>, root: &Path) -> Result<()> {
        let entries =
            walkdir::WalkDir::new(root).into_iter().filter_entry(|entry| entry.file_name() != ".git");
        let mut present =
            entries.flatten().filter_map(|entry| Some(entry.path().strip_prefix(root).ok()?.to_owned()));
        if compiled.iter().any(|name| self.set.is_match(name)) || present.any(|name| self.set.is_match(name))
        {
            return Ok(());
        }
        let consequence = if self.flag == "--files" { ", so there is nothing to mutate there" } else { "" };
        Err(Failure::usage(format!("{} '{}' matches no file{consequence}", self.flag, self.text))
            .help("a pattern starts from the subject's folder, as in 'src/*.c'"))
    }
}

impl<'a> Wishes<'a> {
    pub fn new(options: &'a Options, harness: &'a Harness<'a>) -> Result<Self> {
        let root = &harness.subject.root;
        let patterns = |texts: &'a [String], flag| {
            texts.iter().map(|text| Pattern::new(text, flag, root)).collect::<Result<_>>()
        };
        Ok(Self {
            options,
            root,
            files: patterns(&options.files, "--files")?,
            excluded: patterns(&options.exclude, "--exclude")?,
            base: options.diff.as_ref().map(|revision| Base::find(harness, revision)).transpose()?,
        })
    }

    /// Chooses among the `compiled` files. `usual` says which are left out unless the user asks for them.
    pub fn select(
        &self,
        compiled: &BTreeSet<String>,
        usual: impl Fn(&str) -> Option<Omission>,
    ) -> Result<Selection> {
        self.files.iter().chain(&self.excluded).try_for_each(|pattern| pattern.check(compiled, self.root))?;
        let mut selection = Selection { functions: self.options.functions.clone(), ..Selection::default() };
        let mut groups: Vec<Vec<_>> = self
            .files
            .iter()
            .map(|pattern| compiled.iter().filter(|name| pattern.set.is_match(name)).collect())
            .collect();
        groups.extend(self.files.is_empty().then(|| compiled.iter().collect()));
        if groups.iter().all(Vec::is_empty) {
            return Err(Failure::usage("there is nothing to mutate")
                .help("--files must name a file that the build compiles"));
        }
        for group in groups {
            // Whoever names nothing but tests means them.
            let is_meant = group.iter().all(|name| usual(name).is_some());
            for name in group {
                let is_excluded = self.excluded.iter().any(|pattern| pattern.set.is_match(name));
                match is_excluded.then_some(Omission::Excluded).or(usual(name).filter(|_| !is_meant)) {
                    Some(reason) => _ = selection.omitted.insert(name.clone(), reason),
                    None => _ = selection.files.insert(name.clone()),
                }
            }
        }
        selection.omitted.retain(|name, _| !selection.files.contains(name));
        if let Some(base) = &self.base {
            self.check_functions(&selection.files)?;
            let changes = base.changes(selection.files.iter().chain(selection.omitted.keys()))?;
            selection.files.retain(|name| changes.contains_key(name));
            selection.omitted.retain(|name, _| changes.contains_key(name));
            selection.changes = Some(changes);
        }
        Ok(selection)
    }

    /// With `--diff` no mutants mean a pass, which a mistyped name must not get.
    fn check_functions(&self, files: &BTreeSet<String>) -> Result<()> {
        let is_written = |function: &&String| {
            let name = function.rsplit("::").next().unwrap_or(function);
            let pattern = regex::bytes::Regex::new(&format!(r"(?-u:\W){}\s*[(<)]", regex::escape(name)));
            let has = |file: &String| {
                pattern
                    .iter()
                    .any(|pattern| pattern.is_match(&std::fs::read(self.root.join(file)).unwrap_or_default()))
            };
            files.iter().any(has)
        };
        match self.options.functions.iter().find(|function| !is_written(function)) {
            Some(function) => Err(Failure::usage(format!("no file to mutate has a function `{function}`"))
                .help("check --function")),
            None => Ok(()),
        }
    }
}

impl Selection {
    pub fn has(&self, outline: &Outline, offset: usize) -> bool {
        let is_named =
            |name: &str| self.functions.iter().any(|wanted| wanted.rsplit("::").next() == Some(name));
        let is_changed = |changes: &Changes| {
            changes.get(&outline.name).is_some_and(|lines| lines.contains(&outline.line_of(offset)))
        };
        (self.functions.is_empty() || outline.function_at(offset).is_some_and(is_named))
            && self.changes.iter().all(is_changed)
    }
}
