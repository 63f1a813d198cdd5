//! Fills a file's outline from its syntax tree. No I/O.
//!
//! A node is *whole* if its text, widened to the macros that it touches, is that node and no more.
//! Only whole nodes can be wrapped; a token in a macro's argument can still be edited.

mod anchors;
mod arid;
mod expressions;
mod tokens;

use super::outline::{Chain, Operation, Outline, Surroundings, TokenKind};
use crate::mutate::outcome::Mechanism;
use crate::syntax::tokens::{holds, next_token};
use crate::syntax::{Class, Kind, Node, Type};
use std::collections::HashMap;
use std::ops::Range;
use tokens::{absorber, family};

#[derive(Clone, Default)]
struct Context {
    is_whole: bool,
    /// It is `None` where no switch may stand, as in a `constexpr` function.
    surroundings: Option<Surroundings>,
    /// Where the variables declared here go out of scope.
    scope_end: usize,
    absorber: Option<Mechanism>,
    is_minor: bool,
    chain: Option<Chain>,
    /// The comparison that this is a constant operand of.
    comparison: Option<Operation>,
}

struct Walker<'a> {
    outline: &'a mut Outline,
    origin: &'a str,
    /// The end of each variable's scope, by the offset of its declaration.
    scope_ends: HashMap<usize, usize>,
    /// For each scalar that is declared without a value, the parts of the file in which it is known to have one.
    unset: HashMap<usize, Vec<Range<usize>>>,
}

/// `origin` is what the tree calls the file.
pub fn fill(outline: &mut Outline, origin: &str, declarations: &[&Node], mut macros: Vec<Range<usize>>) {
    macros.sort_by_key(|range| (range.start, std::cmp::Reverse(range.end)));
    macros.dedup_by(|inner, outer| inner.start < outer.end);
    outline.macros = macros;
    let mut walker = Walker { outline, origin, scope_ends: HashMap::new(), unset: HashMap::new() };
    declarations
        .iter()
        .for_each(|node| walker.visit(node, &Context { is_whole: true, ..Context::default() }));
    // A macro may use an argument twice.
    outline.tokens.sort_by_key(|token| token.range.start);
    outline.tokens.dedup_by_key(|token| token.range.start);
}

fn is_continuous(ty: &Type) -> bool {
    ty.is_float() || ty.element().is_some_and(is_continuous)
}

/// In a longer list of values, the two at each end stand for all.
const LONG_TABLE: usize = 16;
const LOOPS: [&str; 4] = ["for", "each", "while", "do"];

impl Walker<'_> {
    fn widen(&self, node: &Node) -> Range<usize> {
        let around = |at: usize| self.outline.macro_at(at);
        // A macro may put its arguments in any order.
        let (low, high) = (node.range.start.min(node.range.end), node.range.start.max(node.range.end));
        let last = if high > low { high - 1 } else { high };
        let end = around(last).map_or(high, |range| range.end).min(self.outline.text.len());
        around(low).map_or(low, |range| range.start).min(end)..end
    }

    fn with_semicolon(&self, range: Range<usize>) -> Range<usize> {
        let (text, next) = (&self.outline.text, next_token(&self.outline.text, range.end));
        if text[..range.end].ends_with(b";") || text.get(next) != Some(&b';') {
            range
        } else {
            range.start..next + 1
        }
    }

    fn visit(&mut self, node: &Node, context: &Context) {
        if &*node.origin != self.origin {
            return;
        }
        let (range, mut inner) = (self.widen(node), context.clone());
        match node.kind {
            Kind::Function => {
                let head = range.start
                    ..node.children.last().map_or(range.end, |body| self.widen(body).start).max(range.start);
                let head = self.outline.words(&head);
                let surroundings =
                    Surroundings { function: self.outline.functions.len(), ..Surroundings::default() };
                inner.surroundings =
                    (!head.contains("constexpr") && !head.contains("consteval")).then_some(surroundings);
                self.outline.deducing.extend(head.contains("auto").then(|| range.clone()));
                let omission = self.omission_of_function(node).map(|reason| (range.clone(), reason));
                self.outline.omissions.extend(omission);
                self.outline.functions.push((node.name.clone(), range.clone()));
            }
            Kind::Local | Kind::Static | Kind::Parameter => {
                if context.is_whole && context.scope_end == 0 && node.kind == Kind::Static {
                    self.table(node, &range);
                }
                let is_scalar = node.ty.is_number() || matches!(node.ty.class, Class::Pointer(_));
                let has_value = node.children.iter().any(|child| child.kind != Kind::Other);
                if node.kind == Kind::Local && is_scalar && !has_value {
                    self.unset.insert(node.range.start, Vec::new());
                }
                self.outline.continuous_variables += usize::from(is_continuous(&node.ty));
                self.outline.discrete_variables += usize::from(!is_continuous(&node.ty));
                self.scope_ends
                    .extend((node.kind != Kind::Parameter).then_some((node.range.start, context.scope_end)));
            }
            Kind::Lambda => self.outline.deducing.push(range.clone()),
            Kind::Literal => self.number(node, context),
            Kind::Prefix | Kind::Postfix => self.unary(node, context),
            Kind::Call => inner.is_minor |= node.name.contains("alloc") || node.name == "reserve",
            Kind::Block | Kind::Statement if node.name != "case" && node.name != "label" => {
                let Context { is_whole, surroundings, .. } = *context;
                inner = Context { scope_end: range.end, is_whole, surroundings, ..Context::default() };
                if let Some(inside) = &mut inner.surroundings {
                    inside.can_continue |= LOOPS.contains(&&*node.name);
                    inside.can_break |= inside.can_continue || node.name == "switch";
                }
            }
            _ => {}
        }
        self.boolean(node, &range, context);
        inner.absorber = absorber(node).or(inner.absorber);
        let ranges: Vec<_> = node.children.iter().map(|child| self.widen(child)).collect();
        let is_whole = |index: usize| {
            let part = &ranges[index];
            let overlaps = |other: &Range<usize>| other.start < part.end && part.start < other.end;
            let is_alone =
                ![index.wrapping_sub(1), index + 1].iter().any(|&at| ranges.get(at).is_some_and(overlaps));
            let is_inside =
                !part.is_empty() && holds(&range, part) && (*part != range || node.kind == Kind::Implicit);
            context.is_whole && is_alone && is_inside
        };
        let operation =
            self.binary(node, &ranges, context, ranges.len() == 2 && is_whole(0) && is_whole(1), &mut inner);
        let comparison = operation.filter(|_| family(node) == Some(TokenKind::Comparison));
        for (index, child) in node.children.iter().enumerate() {
            let mut below = Context { is_whole: is_whole(index), ..inner.clone() };
            let is_bound = node.kind != Kind::Subscript
                && self.outline.text.get(next_token(&self.outline.text, ranges[index].end)) == Some(&b']');
            let is_enumerator = node.kind == Kind::Static
                && self.outline.text[range.clone()].starts_with(node.name.as_bytes());
            let is_label = node.kind == Kind::Statement && node.name == "case" && index + 1 < ranges.len();
            let is_filling = node.kind == Kind::List
                && ranges.len() > LONG_TABLE
                && (2..ranges.len() - 2).contains(&index);
            let is_blank = node.kind == Kind::List
                && context.scope_end > 0
                && self.outline.text[ranges[index].clone()] == *b"0";
            let is_null = node.kind == Kind::Implicit
                && child.kind == Kind::Literal
                && matches!(node.ty.class, Class::Pointer(_));
            below.is_minor |= is_null
                || is_filling
                || is_blank
                || is_enumerator
                || is_label
                || is_bound && matches!(node.ty.class, Class::Array(_));
            if let Some(comparison) = &comparison {
                below.comparison = comparison.operands[index].is_constant.then(|| comparison.clone());
            }
            if let Some(surroundings) =
                below.surroundings.filter(|_| below.is_whole && &*child.origin == self.origin)
            {
                let known = self.outline.anchors.len();
                self.anchor(node, index, ranges[index].clone(), surroundings);
                let form = self.outline.anchors[known..].last().map(|anchor| anchor.form);
                self.expression(node, index, ranges[index].clone(), form);
            }
            // The last statement of `({ ... })` is its value, which a switch would lose.
            if child.kind == Kind::Block && matches!(node.kind, Kind::Other | Kind::Implicit) {
                below.surroundings = None;
            }
            self.visit(child, &below);
        }
        if let (Kind::Block, Some(surroundings), true) = (node.kind, inner.surroundings, context.is_whole)
            && !ranges.is_empty()
            && self.outline.text[..range.end].ends_with(b"}")
        {
            self.gap(range.end - 1, surroundings);
        }
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::mutate::source::outline::{Edit, FileId, Form};

    /// Outlines a C file with this text.
    pub fn outline(code: &str) -> Outline {
        let file = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
        std::fs::write(&file, code).unwrap();
        let tree = crate::syntax::parse(file.path(), &["-w"]).unwrap();
        let (origin, declarations) = (file.path().to_str().unwrap(), Vec::from_iter(&tree.declarations));
        let macros = tree.macros.iter().filter(|(name, _)| &**name == origin).map(|(_, range)| range.clone());
        let mut outline = Outline::new("a.c".into(), file.path().into(), code.into());
        fill(&mut outline, origin, &declarations, macros.collect());
        outline
    }

    /// Replaces the last occurrence of `original`.
    pub fn edit(outline: &Outline, original: &str, replacement: &str) -> Edit {
        let start = memchr::memmem::rfind(&outline.text, original.as_bytes()).unwrap();
        Edit { file: FileId(0), range: start..start + original.len(), replacement: replacement.into() }
    }

    #[test]
    fn a_macros_arguments_have_tokens_and_its_body_has_none() {
        let outline = outline("#define TWICE(x) ((x) * 2)\nint f(int a) { return TWICE(a + 7) < 9; }");
        let tokens: Vec<_> = outline.tokens.iter().map(|token| outline.words(&token.range)).collect();
        assert_eq!(tokens, ["+", "7", "<", "9"]);
    }

    #[test]
    fn each_part_of_a_loops_header_has_its_form() {
        let outline = outline("void f(int i) { for (i = 0; i < 3; i++) break; }");
        let form =
            |code| outline.anchors.iter().find(|anchor| outline.words(&anchor.range) == code).unwrap().form;
        assert_eq!(
            ["i = 0", "i < 3", "i++", "break;"].map(form),
            [Form::Effect, Form::Condition, Form::Effect, Form::Statement]
        );
    }
}
