//! Evaluates operands in statements of their own, in the order that keeps the reference's output. This file is pure.

use super::repairs::Line;
use crate::fix::proposal::Proposal;
use crate::fix::results::Method;
use crate::fix::source::{Function, same};
use crate::patch::Edit;
use crate::syntax::{Kind, Node};

/// The operands whose order is open and matters: one at least has effects, and the others could notice.
fn unordered<'a>(function: &Function<'a>, node: &'a Node) -> Option<Vec<&'a Node>> {
    let operands = match node.kind {
        Kind::Call => node.arguments(),
        Kind::Binary if !["&&", "||", ",", "="].contains(&&*node.name) => &node.children,
        _ => return None,
    };
    let is_written =
        |operand: &&Node| operand.ty.is_number() && function.is_separable(operand) && !operand.is_constant();
    let is_affected =
        |operand: &&Node| function.acts(operand) || !function.is_steady(operand, node.range.clone(), None);
    let chosen: Vec<_> = operands.iter().filter(is_written).filter(is_affected).collect();
    (chosen.len() > 1 && chosen.iter().any(|operand| function.acts(operand))).then_some(chosen)
}

/// Whether a node runs exactly once each time that its statement does, and before all else that has an order.
fn is_unconditional(function: &Function, node: &Node, statement: &Node) -> bool {
    let is_barrier = |outer: &Node| {
        matches!(outer.kind, Kind::Choice | Kind::Lambda) || ["&&", "||", ","].contains(&&*outer.name)
    };
    let is_later_declarator = statement.kind == Kind::Declaration && statement.children.len() > 1;
    let is_once = statement.kind != Kind::Statement || ["return", "if", "switch"].contains(&&*statement.name);
    is_once
        && !is_later_declarator
        && (same(node, statement)
            || !function
                .ancestors(node)
                .take_while(|outer| !std::ptr::eq(function.parent(statement).unwrap_or(statement), *outer))
                .any(is_barrier))
}

pub fn propose(line: &Line) -> Vec<Option<Proposal>> {
    let (function, source) = (line.function, line.function.source);
    let mut proposals = Vec::new();
    for (node, operands) in line.nodes().filter_map(|node| Some((node, unordered(function, node)?))) {
        let statement = function.statement_of(node);
        let callee = source
            .function_nodes()
            .into_iter()
            .find(|callee| node.kind == Kind::Call && callee.name == node.name);
        let name = |operand: &Node| {
            let index = node.children.iter().position(|child| same(child, operand)).unwrap_or(0)
                - usize::from(node.kind == Kind::Call);
            let parameter = callee.and_then(|callee| {
                callee.children.iter().filter(|child| child.kind == Kind::Parameter).nth(index)
            });
            let wanted = parameter.map(|it| it.name.clone()).filter(|name| !name.is_empty());
            let wanted = wanted.unwrap_or(if node.kind == Kind::Call {
                format!("argument{}", index + 1)
            } else {
                ["left", "right"][index].into()
            });
            if function.nodes.iter().any(|other| other.name == wanted) {
                source.new_name(&wanted)
            } else {
                wanted
            }
        };
        let declaration = |operand: &&Node| {
            Some(format!(
                "const {} {} = {};",
                operand.ty.spelling(),
                name(operand),
                source.spelling(operand)?
            ))
        };
        let Some(forwards) = operands
            .iter()
            .map(declaration)
            .collect::<Option<Vec<_>>>()
            .filter(|_| is_unconditional(function, node, statement))
        else {
            continue;
        };
        let backwards = forwards.iter().rev().cloned().collect();
        // gcc, which is the reference, takes arguments from the last, and an operator's operands from the first.
        let mut orders = [("left to right", forwards), ("right to left", backwards)];
        orders.rotate_left(usize::from(node.kind == Kind::Call));
        for (order, lines) in orders {
            let mut edits = function.before(statement, &lines);
            edits.extend(operands.iter().map(|operand| Edit::new(operand.range.clone(), name(operand))));
            proposals.push(line.proposal(
                Method::Sequence,
                format!("evaluate the operands from {order} first"),
                edits,
            ));
        }
    }
    proposals
}
