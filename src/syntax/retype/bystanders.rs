//! The subject's files that the build does not compile, and what they rely on, as far as their words show.

use super::Project;
use crate::syntax::tokens;
use crate::toolchain::Language;
use regex::bytes::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

static INCLUDE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)^\s*#\s*include\s*["<](?:[^">\n]*/)?([^">\n]+)"#).expect("the pattern is valid")
});

/// One such file.
struct Bystander {
    name: String,
    /// The last parts of the names of the files that it includes, through others too.
    includes: BTreeSet<Vec<u8>>,
    words: BTreeSet<Vec<u8>>,
    /// The words of its own prototypes and `extern` declarations, without their parameters.
    imports: BTreeSet<Vec<u8>>,
}

/// All of them.
#[derive(Default)]
pub struct Bystanders(Vec<Bystander>);

fn base_name(file: &str) -> &[u8] {
    file.rsplit('/').next().unwrap_or(file).as_bytes()
}

fn includes(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    INCLUDE.captures_iter(text).filter_map(|found| Some(found.get(1)?.as_bytes()))
}

fn imports(words: &[&[u8]]) -> BTreeSet<Vec<u8>> {
    let is_import = |statement: &&[&[u8]]| match statement {
        [b"extern", .., b";"] => true,
        [b"double" | b"void" | b"int" | b"const", .., b")", b";"] => !statement.contains(&&b"="[..]),
        _ => false,
    };
    let statements = words.split_inclusive(|word| matches!(*word, b";" | b"{" | b"}")).filter(is_import);
    statements
        .flat_map(|all| all.iter().take_while(|word| **word != b"("))
        .map(|word| word.to_vec())
        .collect()
}

impl Bystanders {
    pub fn new(project: &Project) -> Self {
        let mut headers = BTreeMap::<_, Vec<_>>::new();
        let compiled = project.files.iter().map(|(name, text)| (&**name, text));
        for (name, text) in compiled.chain(project.bystanders.iter().map(|(name, text)| (&**name, text))) {
            headers.entry(base_name(name)).or_default().extend(includes(text));
        }
        let read = |(name, text): (&String, &Vec<u8>)| {
            let (mut reached, mut pending) = (BTreeSet::new(), includes(text).collect::<Vec<_>>());
            while let Some(header) = pending.pop() {
                if reached.insert(header.to_vec()) {
                    pending.extend(headers.get(header).into_iter().flatten());
                }
            }
            let words: Vec<_> = tokens::split(text).into_iter().map(|token| &text[token]).collect();
            let (imports, words) = (imports(&words), BTreeSet::from_iter(words));
            let words = words.into_iter().map(Vec::from).collect();
            Bystander { name: name.clone(), includes: reached, words, imports }
        };
        let is_source = |(name, _): &(&String, _)| Language::of_file(name.as_ref()) != Language::Header;
        Self(project.bystanders.iter().filter(is_source).map(read).collect())
    }

    /// The first that includes a file and uses a name from it.
    pub fn user(&self, file: &str, name: &str) -> Option<&str> {
        let uses =
            |it: &&Bystander| it.includes.contains(base_name(file)) && it.words.contains(name.as_bytes());
        self.0.iter().find(uses).map(|it| &*it.name)
    }

    /// The first that declares a function or a global for itself.
    pub fn importer(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|it| it.imports.contains(name.as_bytes())).map(|it| &*it.name)
    }
}
