//! Operators and numbers, and the operations that show whether an edit of one infects.

use super::{Context, Walker};
use crate::mutate::outcome::Mechanism;
use crate::mutate::source::outline::{ARITHMETIC, COMPARISONS, Chain, Operand, Operation, Token, TokenKind};
use crate::syntax::tokens::next_token;
use crate::syntax::{Class, Kind, Node};
use std::ops::Range;

/// An edit can regroup the operators of its own family, and no others.
pub fn family(node: &Node) -> Option<TokenKind> {
    match node.kind {
        Kind::Binary if COMPARISONS.contains(&&*node.name) => Some(TokenKind::Comparison),
        Kind::Binary if ARITHMETIC.contains(&&*node.name) => Some(TokenKind::Arithmetic),
        _ => None,
    }
}

/// Gives the kind of an operator whose mutants are taken to infect whenever they run.
fn unprobed_kind(node: &Node) -> Option<TokenKind> {
    match (node.kind, &*node.name) {
        (Kind::Compound, _) => Some(TokenKind::Compound),
        (_, "&&" | "||") => Some(TokenKind::Logical),
        (_, "&" | "|" | "^") => Some(TokenKind::Bitwise),
        // In a template it may as well be a stream's.
        (_, "<<" | ">>") if node.ty.is_number() => Some(TokenKind::Shift),
        _ => None,
    }
}

/// Whether an expression can be evaluated twice. libclang does not say what an atomic operation or `va_arg`
/// is, so whatever is neither known nor a plain conversion is taken to have an effect.
pub fn is_pure(node: &Node) -> bool {
    let is_obscure = |node: &Node| match (node.kind, &node.children[..]) {
        (Kind::Implicit, [inner]) => {
            inner.range != node.range || node.ty.is_number() && inner.ty.element().is_some()
        }
        (Kind::Implicit | Kind::Other, children) => !children.is_empty(),
        (kind, _) => matches!(kind, Kind::Block | Kind::Lambda),
    };
    !node.has_effects() && !node.contains(&is_obscure)
}

fn unconverted(node: &Node) -> &Node {
    node.children.first().filter(|_| node.kind == Kind::Implicit).map_or(node, unconverted)
}

pub fn absorber(node: &Node) -> Option<Mechanism> {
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
    pub(super) fn token(
        &mut self,
        at: usize,
        spelling: &str,
        kind: TokenKind,
        operation: Option<Operation>,
        context: &Context,
    ) -> bool {
        let (text, range) = (&self.outline.text, at..at + spelling.len());
        // Not the start of `++`, `->`, `<<` or `+=`.
        let goes_on = spelling.len() == 1
            && !matches!(kind, TokenKind::Number | TokenKind::Not)
            && text.get(range.end).is_some_and(|next| {
                *next == b'=' || *next == b'>' || Some(next) == text.get(at) && *next != b'*'
            });
        let is_there = text.get(range.clone()) == Some(spelling.as_bytes()) && !goes_on;
        if is_there {
            self.outline.tokens.push(Token {
                range,
                kind,
                operation,
                absorber: context.absorber,
                is_minor: context.is_minor,
            });
        }
        is_there
    }

    pub(super) fn number(&mut self, node: &Node, context: &Context) {
        let spelling = String::from_utf8_lossy(self.outline.text.get(node.range.clone()).unwrap_or_default())
            .into_owned();
        if spelling.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
            let operation = context.comparison.clone().filter(|_| context.is_whole);
            self.token(node.range.start, &spelling, TokenKind::Number, operation, context);
        }
    }

    pub(super) fn unary(&mut self, node: &Node, context: &Context) {
        let kind = match &*node.name {
            "-" | "+" | "*" => TokenKind::Unary,
            "!" => TokenKind::Not,
            "~" => TokenKind::Bitwise,
            "++" | "--" => TokenKind::Step,
            _ => return,
        };
        let at = if node.kind == Kind::Prefix { node.range.start } else { node.range.end.saturating_sub(2) };
        // The sign is part of a constant, whose number has mutants already.
        let is_minor = context.is_minor || kind == TokenKind::Unary && node.is_constant();
        self.token(at, &node.name, kind, None, &Context { is_minor, ..context.clone() });
    }

    /// In C these two are often macros, and so `range` is widened.
    pub(super) fn boolean(&mut self, node: &Node, range: &Range<usize>, context: &Context) {
        let is_it =
            |word: &&str| node.children.is_empty() && self.outline.text[range.clone()] == *word.as_bytes();
        if let Some(word) = ["true", "false"].into_iter().find(is_it) {
            self.token(range.start, word, TokenKind::Boolean, None, context);
        }
    }

    /// Records a binary operator's token, and sets the chain for its operands.
    pub(super) fn binary(
        &mut self,
        node: &Node,
        ranges: &[Range<usize>],
        context: &Context,
        is_whole: bool,
        inner: &mut Context,
    ) -> Option<Operation> {
        let Some((kind, (left, right))) = family(node).zip(node.operands()) else {
            if let Some((kind, (left, _))) = unprobed_kind(node).zip(node.operands()) {
                let at =
                    next_token(&self.outline.text, if is_whole { ranges[0].end } else { left.range.end });
                self.token(at, &node.name, kind, None, context);
            }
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
            is_harmless: is_pure(node) && !node.contains(&is_unsafe),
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
