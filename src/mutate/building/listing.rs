//! Reads LLVM's assembly text as functions and variables, each with a hash of its meaning. No I/O.
//!
//! A hash does not depend on the numbers of metadata, attributes, types and string literals, which change
//! with every edit elsewhere in the file.

use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// Types and literals hold each other only so deeply.
const DEEPEST: usize = 64;

/// A function or a variable that a module defines.
#[derive(Serialize, Deserialize)]
pub struct Item {
    pub name: String,
    /// Whether other modules cannot name it.
    pub is_local: bool,
    /// It leaves out the item's own name.
    pub hash: u64,
    /// The functions and variables that it names.
    pub references: Vec<String>,
}

#[derive(Default)]
struct Reader<'a> {
    /// The texts that stand for their names: those of types, attribute groups and literals.
    meanings: HashMap<&'a str, &'a str>,
    resolved: HashMap<&'a str, (u64, Vec<&'a str>)>,
}

/// Gives the length of the name that `text` starts with, with its sign.
fn name_length(text: &str) -> usize {
    match text.as_bytes() {
        [_, b'"', rest @ ..] => memchr::memchr(b'"', rest).map_or(text.len(), |end| end + 3),
        [_, rest @ ..] => {
            1 + rest
                .iter()
                .take_while(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'-'))
                .count()
        }
        [] => 0,
    }
}

fn bare(name: &str) -> String {
    name[1..].trim_matches('"').into()
}

impl<'a> Reader<'a> {
    fn hash(&mut self, text: &'a str, depth: usize, references: &mut Vec<&'a str>) -> u64 {
        let (bytes, mut hash, mut done, mut at) = (text.as_bytes(), 0, 0, 0);
        while at < bytes.len() {
            let length = match bytes[at] {
                b'"' => {
                    at += memchr::memchr(b'"', &bytes[at + 1..]).map_or(1, |end| end + 2);
                    continue;
                }
                b'%' if bytes.get(at + 1).is_some_and(u8::is_ascii_digit) => 0,
                b'!' if bytes.get(at + 1).is_none_or(|next| !next.is_ascii_digit()) => 0,
                b'%' | b'@' | b'#' | b'!' => name_length(&text[at..]),
                _ => 0,
            };
            if length > 0 {
                let name = &text[at..at + length];
                let meaning = self.meaning(name, depth, references);
                hash = xxh3_64_with_seed(&bytes[done..at], hash).wrapping_add(meaning);
                done = at + length;
            }
            at += length.max(1);
        }
        xxh3_64_with_seed(&bytes[done..], hash)
    }

    fn meaning(&mut self, name: &'a str, depth: usize, references: &mut Vec<&'a str>) -> u64 {
        if name.starts_with('!') {
            return 0;
        }
        let Some(&text) = self.meanings.get(name).filter(|_| depth < DEEPEST) else {
            references.extend(name.starts_with('@').then_some(name));
            return xxh3_64(name.as_bytes());
        };
        if !self.resolved.contains_key(name) {
            let mut inner = Vec::new();
            let hash = self.hash(text, depth + 1, &mut inner);
            self.resolved.insert(name, (hash, inner));
        }
        references.extend(&self.resolved[name].1);
        self.resolved[name].0
    }
}

/// Lists what a module defines. Assembly outside any function is an item without a name.
pub fn items(text: &str) -> Vec<Item> {
    let (mut reader, mut found, mut rest) = (Reader::default(), Vec::new(), text);
    while !rest.is_empty() {
        let ending = if rest.starts_with("define ") { "\n}\n" } else { "\n" };
        let length = memchr::memmem::find(rest.as_bytes(), ending.as_bytes())
            .map_or(rest.len(), |end| end + ending.len());
        let part = rest[..length].trim_start_matches("attributes ");
        rest = &rest[length..];
        match part.as_bytes().first() {
            Some(b'%' | b'#' | b'@') => {
                let (name, body) = part.split_at(name_length(part));
                let is_literal = body.starts_with(" = private unnamed_addr constant");
                if !name.starts_with('@') || is_literal {
                    reader.meanings.insert(name, body);
                } else if !body.starts_with(" = extern") {
                    found.push((
                        name,
                        body.starts_with(" = internal") || body.starts_with(" = private"),
                        ["", body],
                    ));
                }
            }
            _ if part.starts_with("define ") => {
                let (head, tail) = part.split_at(part.find('@').unwrap_or(0));
                let (name, body) = tail.split_at(name_length(tail));
                found.push((name, head.contains(" internal ") || head.contains(" private "), [head, body]));
            }
            _ if part.starts_with("module asm") => found.push(("@", true, ["", part])),
            _ => {}
        }
    }
    let item = |(name, is_local, [head, body]): (_, _, [_; 2])| {
        let mut references = Vec::new();
        let hash =
            reader.hash(head, 0, &mut references).rotate_left(1) ^ reader.hash(body, 0, &mut references);
        references.sort_unstable();
        references.dedup();
        Item { name: bare(name), is_local, hash, references: references.into_iter().map(bare).collect() }
    };
    found.into_iter().map(item).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn function(number: u32, literal: &str, field: &str) -> Item {
        let text = format!(
            "%struct.s.{number} = type {{ {field} }}\n@.str.{number} = private unnamed_addr constant [2 x i8] c\"{literal}\"\n\
             define internal void @f() #{number} {{\n  %1 = alloca %struct.s.{number}\n  call void @g(ptr @.str.{number}), !dbg !{number}\n}}\n\
             attributes #{number} = {{ nounwind }}\n"
        );
        items(&text).remove(0)
    }

    #[test]
    fn a_hash_follows_literals_and_types_and_not_their_numbers() {
        let first = function(1, "@a", "i32");
        assert_eq!((&*first.name, first.is_local, &first.references[..]), ("f", true, &["g".to_owned()][..]));
        assert_eq!(first.hash, function(2, "@a", "i32").hash);
        assert!(first.hash != function(1, "@b", "i32").hash && first.hash != function(1, "@a", "i64").hash);
    }
}
