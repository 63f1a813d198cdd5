//! Recognises a statement that adds to a sum in a loop.

use crate::fix::source::Function;
use crate::syntax::{Kind, Node};

/// `sum += term`, `sum -= term`, or the same spelt out.
#[derive(Clone, Copy)]
pub struct Accumulation<'a> {
    pub statement: &'a Node,
    pub sum: &'a Node,
    pub term: &'a Node,
    pub is_subtracted: bool,
    pub innermost_loop: &'a Node,
}

impl<'a> Accumulation<'a> {
    pub fn of(function: &Function<'a>, statement: &'a Node) -> Option<Self> {
        let source = function.source;
        let (sum, value) = statement.operands().filter(|_| source.has_plain_operator(statement))?;
        let (operator, term) = match &*statement.name {
            "+=" | "-=" => (&statement.name[..1], value),
            "=" => {
                let (left, right) =
                    value.bare().operands().filter(|_| source.has_plain_operator(value.bare()))?;
                let is_sum = |side: &Node| source.spelling(side) == source.spelling(sum);
                match &*value.bare().name {
                    name @ ("+" | "-") if is_sum(left) => (name, right),
                    "+" if is_sum(right) => ("+", left),
                    _ => return None,
                }
            }
            _ => return None,
        };
        // Its value must not be used. The step of a `for` is as good as a statement.
        let parent = function.parent(statement)?;
        let is_step = |node: &Node| node.kind == Kind::Statement && node.name == "for";
        let is_alone = std::ptr::eq(function.statement_of(statement), statement)
            || is_step(parent)
            || parent.name == "," && function.parent(parent).is_some_and(is_step);
        let is_plain = sum.ty.is_float() && function.is_pure(sum) && function.is_separable(statement);
        let innermost_loop = function.loops_around(statement).next().filter(|_| is_alone && is_plain)?;
        Some(Self { statement, sum, term, is_subtracted: operator == "-", innermost_loop })
    }
}

/// The three parts of the head of a `for`, if it has them all.
pub fn head_of(statement: &Node) -> Option<[&Node; 3]> {
    match &statement.children[..] {
        [start, test, step, _] if statement.name == "for" => Some([start, test, step]),
        _ => None,
    }
}

/// Whether a node is a literal zero.
pub fn is_zero(function: &Function, node: &Node) -> bool {
    let text = function.source.spelling(node.bare()).unwrap_or_default();
    node.bare().kind == Kind::Literal
        && crate::syntax::tokens::evaluate(&text).is_some_and(|(value, _)| value == 0.0)
}
