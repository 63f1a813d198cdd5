//! Recognises a statement that adds to a sum in a loop.

use crate::fix::source::Function;
use crate::syntax::tokens::holds;
use crate::syntax::{Kind, Node};

/// `sum += term`, `sum -= term`, or the same spelt out, where more terms may follow.
#[derive(Clone, Copy)]
pub struct Accumulation<'a> {
    pub statement: &'a Node,
    pub sum: &'a Node,
    pub term: &'a Node,
    pub is_subtracted: bool,
    /// The operation that takes in `term`.
    first: &'a Node,
    pub innermost_loop: &'a Node,
}

fn is_sum_or_difference(node: &Node) -> bool {
    node.kind == Kind::Binary && matches!(&*node.name, "+" | "-")
}

impl<'a> Accumulation<'a> {
    pub fn of(function: &Function<'a>, statement: &'a Node) -> Option<Self> {
        let source = function.source;
        let (sum, value) = statement.operands().filter(|_| source.has_plain_operator(statement))?;
        let is_sum = |side: &Node| source.spelling(side) == source.spelling(sum);
        let (first, term) = match &*statement.name {
            "+=" | "-=" => (statement, value),
            "=" => {
                let adds = |node: &&Node| is_sum_or_difference(node) && source.has_plain_operator(node);
                let inner = |node: &&'a Node| Some(node.operands()?.0.bare()).filter(adds);
                let step = |node: &'a Node| match node.operands()? {
                    (left, right) if is_sum(left) => Some((node, right)),
                    (left, right) if is_sum(right) && node.name == "+" => Some((node, left)),
                    _ => None,
                };
                std::iter::successors(Some(value.bare()).filter(adds), inner).find_map(step)?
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
        Some(Self { statement, sum, term, is_subtracted: first.name.starts_with('-'), first, innermost_loop })
    }

    /// Gives the terms after the first, each with whether it is subtracted.
    pub fn later_terms(&self, function: &Function<'a>) -> Vec<(bool, &'a Node)> {
        let is_inside =
            |outer: &&Node| outer.range != self.statement.range && holds(&self.statement.range, &outer.range);
        let later =
            function.ancestors(self.first).take_while(is_inside).filter(|outer| is_sum_or_difference(outer));
        later.filter_map(|outer| Some((outer.name == "-", outer.operands()?.1))).collect()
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
