//! One parsed file, and the ways around its tree. This file is pure.

use crate::fix::results::Place;
use crate::patch::Position;
use crate::syntax::tokens::{self, holds};
use crate::syntax::{Kind, Node, Tree};
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

/// A file of the user's.
pub struct Source {
    /// Its name from the subject's folder.
    pub name: String,
    pub text: Arc<[u8]>,
    pub tree: Tree,
    pub is_cxx: bool,
}

/// A function's definition, in which each node knows its parent.
pub struct Function<'a> {
    pub source: &'a Source,
    pub node: &'a Node,
    /// All that is in it, each node before its children.
    pub nodes: Vec<&'a Node>,
    parents: HashMap<*const Node, &'a Node>,
}

/// Whether two references are to the very same node.
pub fn same(one: &Node, other: &Node) -> bool {
    std::ptr::eq(one, other)
}

impl Source {
    pub fn new(name: &str, text: Vec<u8>, tree: Tree, is_cxx: bool) -> Self {
        Self { name: name.into(), text: text.into(), tree, is_cxx }
    }

    /// It is empty for a range that makes no sense, as one within a macro may not.
    pub fn bytes(&self, range: Range<usize>) -> &[u8] {
        self.text.get(range).unwrap_or_default()
    }

    /// A node's text on one line, without comments.
    pub fn spelling(&self, node: &Node) -> Option<String> {
        tokens::flatten(self.bytes(node.range.clone())).filter(|text| !text.is_empty())
    }

    pub fn place(&self, offset: usize) -> Place {
        let (Position { line, column }, range) = (Position::of(&self.text, offset), self.line_around(offset));
        let source = Some(String::from_utf8_lossy(self.bytes(range)).trim_end().into());
        Place { file: self.name.clone(), line, column, source }
    }

    pub fn offset(&self, place: &Place) -> Option<usize> {
        Position { line: place.line, column: place.column }.offset(&self.text)
    }

    /// The bytes of the line, with its end.
    pub fn line_around(&self, offset: usize) -> Range<usize> {
        let start = memchr::memrchr(b'\n', &self.text[..offset]).map_or(0, |end| end + 1);
        start..memchr::memchr(b'\n', &self.text[offset..]).map_or(self.text.len(), |end| offset + end + 1)
    }

    /// The functions that it declares or defines, outside other functions.
    pub fn function_nodes(&self) -> Vec<&Node> {
        fn collect<'a>(nodes: &'a [Node], origin: &str, found: &mut Vec<&'a Node>) {
            for node in nodes.iter().filter(|node| *node.origin == *origin) {
                match node.kind {
                    Kind::Function => found.push(node),
                    Kind::Other => collect(&node.children, origin, found),
                    _ => {}
                }
            }
        }
        let mut found = Vec::new();
        if let Some(first) = self.tree.declarations.first() {
            collect(&self.tree.declarations, &first.origin, &mut found);
        }
        found
    }

    pub fn functions(&self) -> impl Iterator<Item = Function<'_>> {
        self.function_nodes()
            .into_iter()
            .filter(|node| body_of(node).is_some())
            .map(|node| Function::new(self, node))
    }

    /// The function that has any of these bytes.
    pub fn function_at(&self, range: Range<usize>) -> Option<Function<'_>> {
        let has = |node: &&Node| {
            node.range.start < range.end && range.start < node.range.end && body_of(node).is_some()
        };
        self.function_nodes().into_iter().find(has).map(|node| Function::new(self, node))
    }

    /// Whether a node is one macro's use and nothing else, or is made by one.
    pub fn is_macro(&self, node: &Node) -> bool {
        self.tree
            .macros
            .iter()
            .any(|(_, range)| range.start == node.range.start && node.range.end <= range.end)
    }

    /// Whether the operator between two operands stands in the text, and not in a macro.
    pub fn has_plain_operator(&self, node: &Node) -> bool {
        node.operands().is_some_and(|(left, right)| {
            tokens::flatten(self.bytes(left.range.end..right.range.start))
                .is_some_and(|text| text.trim() == node.name)
        })
    }
}

fn body_of(function: &Node) -> Option<&Node> {
    function.children.last().filter(|last| last.kind == Kind::Block)
}

impl<'a> Function<'a> {
    fn new(source: &'a Source, node: &'a Node) -> Self {
        let (mut nodes, mut parents, mut open) = (Vec::new(), HashMap::new(), vec![node]);
        while let Some(next) = open.pop() {
            nodes.push(next);
            // What an `#include` within the function brings has the bytes of another file.
            for child in next.children.iter().rev().filter(|child| child.origin == node.origin) {
                parents.insert(std::ptr::from_ref(child), next);
                open.push(child);
            }
        }
        Self { source, node, nodes, parents }
    }

    pub fn body(&self) -> &'a Node {
        body_of(self.node).unwrap_or(self.node)
    }

    pub fn parent(&self, node: &Node) -> Option<&'a Node> {
        self.parents.get(&std::ptr::from_ref(node)).copied()
    }

    /// From its parent outwards.
    pub fn ancestors(&self, node: &Node) -> impl Iterator<Item = &'a Node> {
        std::iter::successors(self.parent(node), |node| self.parent(node))
    }

    /// The first ancestor that is neither parentheses nor an implicit conversion.
    pub fn user(&self, node: &Node) -> Option<&'a Node> {
        self.ancestors(node).find(|node| !matches!(node.kind, Kind::Implicit | Kind::Parentheses))
    }

    /// The nodes whose text lies within these bytes.
    pub fn within(&self, range: Range<usize>) -> impl Iterator<Item = &'a Node> {
        self.nodes.iter().copied().filter(move |node| holds(&range, &node.range))
    }

    /// The operation or the call whose sign or name stands at an offset.
    pub fn operation_at(&self, offset: usize) -> Option<&'a Node> {
        let is_operation = |node: &Node| {
            matches!(
                node.kind,
                Kind::Binary
                    | Kind::Compound
                    | Kind::Call
                    | Kind::Cast
                    | Kind::Prefix
                    | Kind::Statement
                    | Kind::Local
            )
        };
        let around =
            self.nodes.iter().rev().filter(|node| node.range.contains(&offset) && is_operation(node));
        around.min_by_key(|node| node.range.len()).copied()
    }

    /// The whole statement that a node is in. For one in the head of a loop or an `if`, that is the loop or the `if`.
    pub fn statement_of(&self, node: &'a Node) -> &'a Node {
        let is_whole =
            |node: &&Node| self.parent(node).is_none_or(|parent| self.is_substatement(parent, node));
        [node].into_iter().chain(self.ancestors(node)).find(is_whole).unwrap_or(node)
    }

    fn is_substatement(&self, parent: &Node, node: &Node) -> bool {
        let is = |child: Option<&Node>| child.is_some_and(|child| same(child, node));
        match (parent.kind, &*parent.name) {
            (Kind::Block, _) => true,
            (Kind::Statement, "do") => is(parent.children.first()),
            (Kind::Statement, "if") => {
                let before = self.source.bytes(0..node.range.start).trim_ascii_end();
                is(parent.children.last()) || !is(parent.children.first()) && before.ends_with(b")")
            }
            (Kind::Statement, "for" | "each" | "while" | "switch" | "case" | "label") => {
                is(parent.children.last())
            }
            _ => false,
        }
    }

    pub fn is_in_block(&self, statement: &Node) -> bool {
        self.parent(statement).is_some_and(|parent| parent.kind == Kind::Block)
    }

    /// The loops around a node, from the innermost outwards.
    pub fn loops_around(&self, node: &Node) -> impl Iterator<Item = &'a Node> {
        let is_loop = |node: &&Node| {
            node.kind == Kind::Statement && ["for", "each", "while", "do"].contains(&&*node.name)
        };
        self.ancestors(node).take_while(|node| node.kind != Kind::Lambda).filter(is_loop)
    }

    /// Whether a node's text is all of it and nothing else, so that it can be copied or replaced.
    pub fn is_separable(&self, node: &Node) -> bool {
        let ends = |range: &Range<usize>| {
            let is_edge = range.start == node.range.start || range.end == node.range.end;
            is_edge
                || holds(&node.range, range)
                || !holds(range, &node.range) && range.start < node.range.end && node.range.start < range.end
        };
        let is_inside =
            |inner: &Node| same(inner, node) || self.ancestors(inner).any(|outer| same(outer, node));
        let is_whole = |range: &Range<usize>| {
            holds(&node.range, range)
                && self.within(range.clone()).filter(|inner| inner.children.is_empty()).all(is_inside)
        };
        // A macro that repeats its argument makes several nodes of one text.
        let copies = self
            .nodes
            .iter()
            .filter(|other| other.range == node.range && other.kind == node.kind && other.name == node.name);
        let macros = self.source.tree.macros.iter().map(|(_, range)| range);
        !node.range.is_empty()
            && macros.filter(|range| ends(range)).all(is_whole)
            && (self.source.is_macro(node) || node.kind == Kind::Implicit || copies.count() == 1)
    }
}
