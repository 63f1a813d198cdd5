//! Fills a file's outline from its syntax tree. No I/O.
//!
//! A node is *whole* if its text, widened to the macros that it touches, is that node and no more.
//! Only whole nodes can be wrapped; a token in a macro's argument can still be edited.

use super::lexing::{can_repeat, flatten, holds, next_token};
use super::mutant::Mechanism;
use super::outline::{
    Anchor, Chain, Form, Operand, Operation, Outline, Statement, Surroundings, Table, Token, TokenKind,
};
use crate::syntax::{Class, Kind, Node, Type};
use std::collections::HashMap;
use std::ops::Range;

/// Operators that an edit can regroup among, by rising precedence within each family.
const COMPARISONS: [&str; 6] = ["==", "!=", "<", "<=", ">", ">="];
const ARITHMETIC: [&str; 5] = ["+", "-", "*", "/", "%"];

#[derive(Clone, Default)]
struct Context {
    is_whole: bool,
    /// `None` where no switch may stand, as in a `constexpr` function.
    surroundings: Option<Surroundings>,
    /// Where the variables declared here go out of scope.
    scope_end: usize,
    absorber: Option<Mechanism>,
    chain: Option<Chain>,
    /// The comparison that this is a constant operand of.
    comparison: Option<Operation>,
}

struct Walker<'a> {
    outline: &'a mut Outline,
    origin: &'a str,
    /// By where each is declared.
    scope_ends: HashMap<usize, usize>,
}

/// `origin` is what the tree calls the file.
pub fn fill(outline: &mut Outline, origin: &str, declarations: &[&Node], mut macros: Vec<Range<usize>>) {
    macros.sort_by_key(|range| (range.start, std::cmp::Reverse(range.end)));
    macros.dedup_by(|inner, outer| inner.start < outer.end);
    outline.macros = macros;
    let mut walker = Walker { outline, origin, scope_ends: HashMap::new() };
    declarations
        .iter()
        .for_each(|node| walker.visit(node, &Context { is_whole: true, ..Context::default() }));
    // A macro may use an argument twice.
    outline.tokens.sort_by_key(|token| token.range.start);
    outline.tokens.dedup_by_key(|token| token.range.start);
}

fn family(node: &Node) -> Option<TokenKind> {
    match node.kind {
        Kind::Binary if COMPARISONS.contains(&&*node.name) => Some(TokenKind::Comparison),
        Kind::Binary if ARITHMETIC.contains(&&*node.name) => Some(TokenKind::Arithmetic),
        _ => None,
    }
}

fn unconverted(node: &Node) -> &Node {
    node.children.first().filter(|_| node.kind == Kind::Implicit).map_or(node, unconverted)
}

fn is_continuous(ty: &Type) -> bool {
    ty.is_float() || ty.element().is_some_and(is_continuous)
}

/// Whether it holds one of `keywords` outside any statement of `owners`.
fn has_free(node: &Node, keywords: &[&str], owners: &[&str]) -> bool {
    let is = |names: &[&str]| node.kind == Kind::Statement && names.contains(&&*node.name);
    is(keywords) || !is(owners) && node.children.iter().any(|child| has_free(child, keywords, owners))
}

const LOOPS: [&str; 4] = ["for", "each", "while", "do"];

fn absorber(node: &Node) -> Option<Mechanism> {
    let from = node.children.last().map(|child| &child.ty);
    match (node.kind, node.name.trim_end_matches('=')) {
        _ if family(node) == Some(TokenKind::Comparison) => Some(Mechanism::Logic),
        (Kind::Binary | Kind::Compound, "&" | "|" | "&&" | "||" | "%") | (Kind::Prefix, "!") => {
            Some(Mechanism::Logic)
        }
        (Kind::Binary | Kind::Compound, "/" | ">>") => Some(Mechanism::Rounding),
        (Kind::Binary | Kind::Compound, "*") => Some(Mechanism::MultipliedByZero),
        (Kind::Cast | Kind::Implicit, _) if node.ty.is_number() => from
            .filter(|from| {
                from.is_number() && (from.size > node.ty.size || from.is_float() && !node.ty.is_float())
            })
            .map(|_| Mechanism::Rounding),
        _ => None,
    }
}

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
                self.outline.functions.push((node.name.clone(), range.clone()));
            }
            Kind::Local | Kind::Static | Kind::Parameter => {
                if context.is_whole && context.scope_end == 0 && node.kind == Kind::Static {
                    self.table(node, &range);
                }
                self.outline.variables[usize::from(!is_continuous(&node.ty))] += 1;
                self.scope_ends
                    .extend((node.kind != Kind::Parameter).then_some((node.range.start, context.scope_end)));
            }
            Kind::Lambda => self.outline.deducing.push(range.clone()),
            Kind::Literal => self.number(node, context),
            Kind::Prefix if ["-", "+", "*"].contains(&&*node.name) => {
                self.token(node.range.start, &node.name, TokenKind::Unary, None, context);
            }
            Kind::Block | Kind::Statement if node.name != "case" && node.name != "label" => {
                inner = Context {
                    scope_end: range.end,
                    is_whole: context.is_whole,
                    surroundings: context.surroundings,
                    ..Context::default()
                };
                if let Some(own) = &mut inner.surroundings {
                    own.can_continue |= LOOPS.contains(&&*node.name);
                    own.can_break |= own.can_continue || node.name == "switch";
                }
            }
            _ => {}
        }
        inner.absorber = absorber(node).or(inner.absorber);
        let ranges: Vec<_> = node.children.iter().map(|child| self.widen(child)).collect();
        let is_whole = |index: usize| {
            let (own, is_expression) = (&ranges[index], matches!(node.kind, Kind::Implicit));
            let overlaps = |other: Option<&Range<usize>>| {
                other.is_some_and(|other| other.start < own.end && own.start < other.end)
            };
            let is_alone = !overlaps(ranges.get(index + 1))
                && !overlaps(index.checked_sub(1).map(|before| &ranges[before]));
            context.is_whole
                && is_alone
                && !own.is_empty()
                && holds(&range, own)
                && (*own != range || is_expression)
        };
        let operation =
            self.binary(node, &ranges, context, ranges.len() == 2 && is_whole(0) && is_whole(1), &mut inner);
        for (index, child) in node.children.iter().enumerate() {
            let mut own = Context { is_whole: is_whole(index), ..inner.clone() };
            if let Some(operation) =
                operation.as_ref().filter(|_| family(node) == Some(TokenKind::Comparison))
            {
                own.comparison =
                    Some(operation.clone()).filter(|operation| operation.operands[index].is_constant);
            }
            if let Some(surroundings) =
                own.surroundings.filter(|_| own.is_whole && &*child.origin == self.origin)
            {
                self.anchor(node, index, ranges[index].clone(), surroundings);
            }
            // The last statement of `({ ... })` is its value, which a switch would lose.
            if child.kind == Kind::Block && matches!(node.kind, Kind::Other | Kind::Implicit) {
                own.surroundings = None;
            }
            self.visit(child, &own);
        }
        if let (Kind::Block, Some(surroundings), true) = (node.kind, inner.surroundings, context.is_whole)
            && !ranges.is_empty()
            && self.outline.text[..range.end].ends_with(b"}")
        {
            self.gap(range.end - 1, surroundings);
        }
    }

    /// Makes anchors of an array's elements, if each one's index is its place in the list.
    fn table(&mut self, variable: &Node, range: &Range<usize>) {
        let (Class::Array(element), Some(list)) = (&variable.ty.class, variable.children.last()) else {
            return;
        };
        let (text, whole) = (&self.outline.text, self.with_semicolon(range.clone()));
        let ranges: Vec<_> = list.children.iter().map(|child| self.widen(child)).collect();
        let is_scalar = element.is_number() || matches!(element.class, Class::Pointer(_));
        let is_plain = |(child, range): (&Node, &Range<usize>)| {
            (is_scalar || child.kind == Kind::List)
                && text.get(range.start) != Some(&b'[')
                && !child.has_effects()
        };
        let head = self.outline.words(&(range.start..self.widen(list).start.max(range.start)));
        let is_ordinary = !["constexpr", "thread", "inline", "::"].iter().any(|word| head.contains(word));
        if list.kind != Kind::List
            || whole == *range
            || !is_ordinary
            || !list.children.iter().zip(&ranges).all(is_plain)
        {
            return;
        }
        let table = self.outline.tables.len();
        self.outline.tables.push(Table { name: variable.name.clone(), end: whole.end });
        for (index, own) in ranges.iter().enumerate() {
            let is_alone = (index == 0 || ranges[index - 1].end <= own.start)
                && ranges.get(index + 1).is_none_or(|next| own.end <= next.start);
            if is_alone
                && *list.children[index].origin == *self.origin
                && can_repeat(&self.outline.text[own.clone()])
            {
                self.outline.anchors.push(Anchor {
                    range: own.clone(),
                    form: Form::Element(table, index),
                    is_copyable: true,
                });
            }
        }
    }

    fn gap(&mut self, at: usize, surroundings: Surroundings) {
        self.outline.gaps.push((at, surroundings));
        self.outline.anchors.push(Anchor { range: at..at, form: Form::Gap, is_copyable: true });
    }

    fn anchor(&mut self, parent: &Node, index: usize, range: Range<usize>, surroundings: Surroundings) {
        let (node, text) = (&parent.children[index], &self.outline.text);
        let is_last = index + 1 == parent.children.len();
        let (before, after) =
            (text[..range.start].trim_ascii_end().last(), text.get(next_token(text, range.end)));
        let is_expression =
            !matches!(node.kind, Kind::Declaration | Kind::Local | Kind::Block | Kind::Statement);
        let in_header =
            is_expression && !parent.children[..index].iter().any(|other| other.kind == Kind::Local);
        let is_constexpr =
            text[next_token(text, (parent.range.start + 2).min(range.start))..].starts_with(b"constexpr");
        let form = match (parent.kind, &*parent.name) {
            (Kind::Block, _) => Form::Statement,
            (Kind::Function | Kind::Lambda, _) if node.kind == Kind::Block => Form::Statement,
            (Kind::Statement, "if" | "while") if in_header && after == Some(&b')') && !is_constexpr => {
                Form::Condition
            }
            (Kind::Statement, "if") if index > 0 && after != Some(&b')') => Form::Statement,
            (Kind::Statement, "do") => {
                if is_last {
                    Form::Condition
                } else {
                    Form::Statement
                }
            }
            (Kind::Statement, "for") if in_header && !is_last => match (before, after) {
                (Some(b';'), Some(b';')) => Form::Condition,
                (Some(b'('), _) | (_, Some(b')')) => Form::Effect,
                _ => return,
            },
            (Kind::Statement, "for" | "each" | "while" | "case" | "label") if is_last => Form::Statement,
            (Kind::Choice, _) if index > 0 && node.ty.is_number() && !parent.is_constant() => Form::Operand,
            (Kind::Binary, "&&" | "||") if index > 0 && !parent.is_constant() => Form::Operand,
            _ => return,
        };
        if form != Form::Statement {
            let is_copyable = form != Form::Operand && can_repeat(&text[range.clone()]);
            return self.outline.anchors.push(Anchor { range, form, is_copyable });
        }
        if parent.kind == Kind::Block {
            self.gap(range.start, surroundings);
        }
        if node.kind != Kind::Statement || !["case", "label", ";"].contains(&&*node.name) {
            let range = if node.kind == Kind::Block && self.outline.text[range.start] == b'{' {
                range
            } else {
                self.with_semicolon(range)
            };
            self.statement(node, range, surroundings);
        }
    }

    fn statement(&mut self, node: &Node, range: Range<usize>, surroundings: Surroundings) {
        let code = &self.outline.text[range.clone()];
        let has_labels = has_free(node, &["label"], &[]) || has_free(node, &["case"], &["switch"]);
        let is_declaration = node.kind == Kind::Declaration;
        let form = if is_declaration { Form::Declaration } else { Form::Statement };
        let is_copyable = !is_declaration && !has_labels && can_repeat(code);
        let is_bare = node.kind == Kind::Block && code.starts_with(b"{")
            || node.name == "try" && node.kind == Kind::Statement;
        if !is_bare {
            let statement = Statement {
                region: self.region(node, &range),
                surroundings,
                is_declaration,
                is_loop: node.kind == Kind::Statement
                    && LOOPS.contains(&&*node.name)
                    && code.starts_with(node.name.replace("each", "for").as_bytes()),
                has_labels,
                breaks: has_free(node, &["break"], &[&LOOPS[..], &["switch"]].concat()),
                continues: has_free(node, &["continue"], &LOOPS),
                flat: flatten(code),
                range: range.clone(),
            };
            self.outline.statements.push(statement);
        }
        self.outline.anchors.push(Anchor { range, form, is_copyable });
    }

    fn region(&self, node: &Node, statement: &Range<usize>) -> Range<usize> {
        let declared = node.declared_at.filter(|at| !statement.contains(at));
        let own = declared.and_then(|at| Some(at + 1..*self.scope_ends.get(&at)?)).unwrap_or(0..usize::MAX);
        let inner = node.children.iter().map(|child| self.region(child, statement));
        inner.fold(own, |all, one| all.start.max(one.start)..all.end.min(one.end))
    }

    fn token(
        &mut self,
        at: usize,
        spelling: &str,
        kind: TokenKind,
        operation: Option<Operation>,
        context: &Context,
    ) -> bool {
        let (text, range) = (&self.outline.text, at..at + spelling.len());
        // Not the start of `++`, `->`, `<<` or `+=`.
        let goes_on = kind != TokenKind::Number
            && text.get(range.end).is_some_and(|next| {
                *next == b'=' || *next == b'>' || Some(next) == text.get(at) && *next != b'*'
            });
        let is_there = text.get(range.clone()) == Some(spelling.as_bytes()) && !goes_on;
        if is_there {
            self.outline.tokens.push(Token { range, kind, operation, absorber: context.absorber });
        }
        is_there
    }

    fn number(&mut self, node: &Node, context: &Context) {
        let spelling = String::from_utf8_lossy(self.outline.text.get(node.range.clone()).unwrap_or_default())
            .into_owned();
        if spelling.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
            let operation = context.comparison.clone().filter(|_| context.is_whole);
            self.token(node.range.start, &spelling, TokenKind::Number, operation, context);
        }
    }

    /// Records a binary operator's token, and sets the chain for its operands.
    fn binary(
        &mut self,
        node: &Node,
        ranges: &[Range<usize>],
        context: &Context,
        is_whole: bool,
        inner: &mut Context,
    ) -> Option<Operation> {
        let Some((kind, (left, right))) = family(node).zip(node.operands()) else {
            inner.chain = inner.chain.take().filter(|_| node.kind == Kind::Implicit);
            return None;
        };
        let range = ranges[0].start..ranges[1].end;
        let is_kin = |operand: &Node| family(unconverted(operand)) == Some(kind);
        let is_unsafe = |node: &Node| {
            matches!(&*node.name, "/" | "%") && node.kind == Kind::Binary && !node.ty.is_float()
        };
        let starts_chain = (is_kin(left) || is_kin(right)).then(|| Chain {
            range: range.clone(),
            is_harmless: !node.has_effects() && !node.contains(&is_unsafe),
        });
        let chain = context.chain.clone().or(starts_chain);
        inner.chain = chain.clone().filter(|_| is_kin(left) || is_kin(right));
        let at = next_token(&self.outline.text, if is_whole { ranges[0].end } else { left.range.end });
        let is_scalar = |operand: &Node| {
            operand.ty.is_number()
                || kind == TokenKind::Comparison && matches!(operand.ty.class, Class::Pointer(_))
        };
        let operand = |node: &Node, range: &Range<usize>| Operand {
            range: range.clone(),
            is_constant: node.is_constant(),
            is_number: node.ty.is_number(),
        };
        let can_probe = is_whole
            && context.surroundings.is_some()
            && is_scalar(left)
            && is_scalar(right)
            && !node.is_constant();
        let operation = can_probe.then(|| Operation {
            range,
            operator: at..at + node.name.len(),
            operands: [operand(left, &ranges[0]), operand(right, &ranges[1])],
            is_float: node.ty.is_float(),
            chain,
        });
        self.token(at, &node.name, kind, operation.clone(), context).then_some(operation).flatten()
    }
}
