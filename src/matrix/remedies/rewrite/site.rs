//! A parsed file, and the places in it that a rewrite changes. No I/O.

use crate::syntax::{Class, Field, Kind, Node, Piece, Splice, Type, tokens};
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

/// One preprocessed unit, with the user's code in it as a tree.
pub struct Parsed {
    pub text: Vec<u8>,
    pub declarations: Vec<Node>,
    pub is_cxx: bool,
    pub sizes: Sizes,
    /// Each struct and union that the code uses, by where it is defined.
    records: HashMap<usize, Arc<Type>>,
}

/// How many bytes a target's `long` and pointers have.
#[derive(Clone, Copy, Default)]
pub struct Sizes {
    pub long: u64,
    pub pointer: u64,
}

/// The place in the user's source that a site comes from.
#[derive(Clone)]
pub struct Spot {
    pub file: Arc<str>,
    pub line: u32,
    pub function: Option<String>,
    /// The operator or the name to mark on the line.
    pub token: String,
}

/// One expression or declaration that a rewrite changes.
pub struct Site {
    pub spot: Spot,
    pub(super) splice: Splice,
}

/// The function that is being searched.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub function: &'a Node,
    pub file: &'a Parsed,
    /// Whether the node at hand is the operand of `&`.
    pub is_addressed: bool,
}

/// Every node in some trees, each before its children.
pub(super) fn descendants(roots: &[Node]) -> impl Iterator<Item = &Node> {
    let mut open: Vec<_> = roots.iter().rev().collect();
    std::iter::from_fn(move || open.pop().inspect(|node| open.extend(node.children.iter().rev())))
}

/// The value of a number in C's decimal or hexadecimal form.
pub(super) fn integer(literal: &str) -> Option<u64> {
    let text = literal.to_lowercase();
    let digits = text.trim_end_matches(['u', 'l']);
    digits.strip_prefix("0x").map_or(digits.parse(), |hex| u64::from_str_radix(hex, 16)).ok()
}

impl Spot {
    pub(super) fn of_field(field: &Field) -> Self {
        Self { file: Arc::clone(&field.file), line: field.line, function: None, token: field.name.clone() }
    }

    /// Units may reach one header by different paths, so only its name counts.
    pub fn line_key(&self) -> String {
        format!("{}:{}", self.file.rsplit('/').next().unwrap_or_default(), self.line)
    }
}

impl Site {
    pub(super) fn new(spot: Spot, range: Range<usize>, pieces: Vec<Piece>) -> Self {
        Self { spot, splice: Splice { range, pieces } }
    }

    /// Whether it only puts something around its text, which another site may then change.
    pub(super) fn is_wrapper(&self) -> bool {
        self.splice
            .pieces
            .iter()
            .any(|piece| matches!(piece, Piece::Source(part) if *part == self.splice.range))
    }
}

impl Parsed {
    pub fn new(text: Vec<u8>, declarations: Vec<Node>, is_cxx: bool, sizes: Sizes) -> Self {
        let records = descendants(&declarations).filter(|node| matches!(node.ty.class, Class::Record { .. }));
        let records = records.filter_map(|node| Some((node.ty.defined_at?, Arc::clone(&node.ty)))).collect();
        Self { text, declarations, is_cxx, sizes, records }
    }

    pub(super) fn text_of(&self, range: &Range<usize>) -> &str {
        self.text.get(range.clone()).and_then(|bytes| std::str::from_utf8(bytes).ok()).unwrap_or_default()
    }

    /// A type with its fields, which the tree leaves out behind a pointer.
    pub(super) fn complete<'a>(&'a self, ty: &'a Type) -> &'a Type {
        ty.defined_at.and_then(|at| self.records.get(&at)).map_or(ty, |record| record)
    }

    /// The definitions of the user's structs and unions, each once.
    pub(super) fn definitions(&self) -> Vec<&Node> {
        let is_definition = |node: &&Node| {
            node.kind == Kind::Other
                && node.ty.defined_at == Some(node.range.start)
                && !fields(&node.ty).is_empty()
        };
        let mut found: Vec<_> = descendants(&self.declarations).filter(is_definition).collect();
        found.sort_by_key(|node| node.range.start);
        found.dedup_by_key(|node| node.range.start);
        found
    }

    /// Calls `visit` with all that the functions evaluate at run time.
    pub(super) fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Node, Scope<'a>)) {
        fn within<'a>(node: &'a Node, scope: Scope<'a>, visit: &mut impl FnMut(&'a Node, Scope<'a>)) {
            if node.kind == Kind::Static {
                return;
            }
            visit(node, scope);
            let is_addressed = match node.kind {
                Kind::SizeOf => return,
                Kind::Parentheses => scope.is_addressed,
                kind => kind == Kind::Prefix && node.name == "&",
            };
            node.children.iter().for_each(|child| within(child, Scope { is_addressed, ..scope }, visit));
        }
        let mut open: Vec<_> = self.declarations.iter().rev().collect();
        while let Some(node) = open.pop() {
            match node.kind {
                Kind::Function => {
                    within(node, Scope { function: node, file: self, is_addressed: false }, visit)
                }
                Kind::Other | Kind::Field => open.extend(node.children.iter().rev()),
                _ => {}
            }
        }
    }

    /// The tokens in a part of the text.
    pub(super) fn tokens(&self, range: &Range<usize>) -> Vec<Range<usize>> {
        let tokens = tokens::split(self.text.get(range.clone()).unwrap_or_default());
        tokens.into_iter().map(|token| range.start + token.start..range.start + token.end).collect()
    }

    /// The place of a token, by the last line marker before it.
    pub(super) fn spot_of(&self, token: &Range<usize>) -> Option<Spot> {
        let before = &self.text[..token.start];
        let marker = memchr::memmem::rfind(before, b"\n# ")? + 3;
        let mut lines = before[marker..].split(|&byte| byte == b'\n');
        let (number, rest) = std::str::from_utf8(lines.next()?).ok()?.split_once(" \"")?;
        let line = (number.parse::<u32>().ok()? + lines.count() as u32).checked_sub(1)?;
        Some(Spot {
            file: rest.rsplit_once('"')?.0.into(),
            line,
            function: None,
            token: self.text_of(token).into(),
        })
    }
}

pub(super) fn fields(ty: &Type) -> &[Field] {
    match &ty.class {
        Class::Record { fields, .. } => fields,
        _ => &[],
    }
}

impl<'a> Scope<'a> {
    /// In `template`, `$0` to `$9` stand for `parts`, and `@` for a name that is this site's own.
    pub fn site(&self, node: &Node, template: &str, parts: &[&Node]) -> Site {
        let template = template.replace('@', &format!("errflow_{}_{}_", node.range.start, node.range.end));
        let mut texts = template.split('$');
        let mut pieces = vec![Piece::Text(texts.next().unwrap_or_default().into())];
        for text in texts {
            let part = parts[usize::from(text.as_bytes()[0] - b'0')];
            pieces.extend([Piece::Source(part.range.clone()), Piece::Text(text[1..].into())]);
        }
        self.site_of(node, pieces)
    }

    pub fn site_of(&self, node: &Node, pieces: Vec<Piece>) -> Site {
        // An expression over several lines is best found by its operator.
        let line = node.operands().map_or(node.line, |(_, right)| right.line);
        let (function, token) = (Some(self.function.name.clone()), node.bare().name.clone());
        Site::new(Spot { file: Arc::clone(&node.file), line, function, token }, node.range.clone(), pieces)
    }

    pub fn text_of(&self, node: &Node) -> &'a str {
        self.file.text_of(&node.range)
    }

    /// The keyword that gives a variable the type of its value.
    pub fn auto(&self) -> &'static str {
        if self.file.is_cxx { "auto" } else { "__auto_type" }
    }

    /// The template that gives `target`, which is `$0`, a `value` that may use it. Its effects happen once.
    pub fn update(&self, target: &Node, value: &str) -> String {
        match target.has_effects() {
            true => format!(
                "__extension__({{ {} @t = &($0); *@t = {}; }})",
                self.auto(),
                value.replace("$0", "*@t")
            ),
            false => format!("($0 = {value})"),
        }
    }

    /// Whether a `sizeof` tells a function how much memory to handle, for which it needs the true size.
    pub fn sizes_memory(&self, size_of: &Node) -> bool {
        #[rustfmt::skip]
        const HANDLES_MEMORY: [&str; 11] =
            ["alloc", "memset", "memcpy", "memmove", "memcmp", "bzero", "qsort", "bsearch", "fread", "fwrite", "mmap"];
        self.function.contains(&|call: &Node| {
            call.kind == Kind::Call
                && call.range.contains(&size_of.range.start)
                && HANDLES_MEMORY.iter().any(|name| call.name.contains(name))
        })
    }

    /// A site that gives a `sizeof` another value.
    pub fn resized(&self, size_of: &Node, size: u64) -> Site {
        let mut site = self.site(size_of, &format!("((errflow_size){size})"), &[]);
        site.spot.token = "sizeof".into();
        site
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_placed_by_the_marker_before_it() {
        let text = "# 0 \"a.c\"\n# 7 \"inc/b.h\" 1\nint a;\n\nlong b;\n";
        let at = text.find("long").unwrap();
        let spot =
            Parsed::new(text.into(), Vec::new(), false, Sizes::default()).spot_of(&(at..at + 4)).unwrap();
        assert_eq!((spot.line_key(), &*spot.token), ("b.h:9".into(), "long"));
    }
}
