//! Fixes the order of operands that the language leaves to the compiler.

use super::site::{Scope, Site};
use crate::syntax::{Class, Kind, Node, Piece};

/// `f(g(), h())` becomes `({ a = g(); b = h(); f(a, b); })`.
pub fn left_to_right(node: &Node, scope: &Scope) -> Option<Site> {
    let operands: Vec<&Node> = match node.kind {
        Kind::Call if is_ordinary_call(node, scope) => node.arguments().iter().collect(),
        Kind::Binary if !["&&", "||", ",", "="].contains(&&*node.name) => node.children.iter().collect(),
        // Only the right side can be held, and C++ evaluates it first too.
        Kind::Binary if node.is_assignment() => {
            let (target, value) =
                node.operands().filter(|(target, _)| target.bare().kind != Kind::Reference)?;
            return (!scope.file.is_cxx && node.children.iter().any(Node::has_effects) && is_held(value))
                .then(|| hold(node, &[value], scope))
                .filter(|_| !target.is_constant());
        }
        _ => return None,
    };
    // A default argument has no text.
    let is_written = |operand: &&Node| node.range.start <= operand.range.start && !operand.range.is_empty();
    let varying: Vec<_> =
        operands.into_iter().filter(|operand| is_written(operand) && is_held(operand)).collect();
    (varying.len() > 1 && varying.iter().any(|operand| operand.has_effects()))
        .then(|| hold(node, &varying, scope))
}

/// In C++, overloaded operators have an order, and a statement expression would copy an object.
fn is_ordinary_call(call: &Node, scope: &Scope) -> bool {
    let is_builtin = call.name.starts_with("__builtin_");
    let is_special = call.name.starts_with("operator") || matches!(call.ty.class, Class::Record { .. });
    !(is_builtin || scope.file.is_cxx && is_special)
}

fn is_held(operand: &Node) -> bool {
    !operand.is_constant()
}

fn hold(node: &Node, operands: &[&Node], scope: &Scope) -> Site {
    let text = |text: String| Piece::text(text);
    let name = |operand: &Node| format!("errflow_{}_{}", operand.range.start, operand.range.end);
    let (mut pieces, mut use_of, mut done) =
        (vec![text("__extension__({ ".into())], Vec::new(), node.range.start);
    for operand in operands {
        let name = name(operand);
        // What C++ passes by reference has not been read yet, and must not be copied.
        let (opening, value) =
            match (scope.file.is_cxx, operand.kind == Kind::Implicit && operand.ty.is_number()) {
                (false, _) => (format!("__auto_type {name} = ((void)0, "), name),
                (true, true) => (format!("auto {name} = ("), name),
                (true, false) => {
                    (format!("auto &&{name} = ("), format!("static_cast<decltype({name}) &&>({name})"))
                }
            };
        pieces.extend([text(opening), Piece::Source(operand.range.clone()), text("); ".into())]);
        use_of.extend([Piece::Source(done..operand.range.start), text(format!(" {value} "))]);
        done = operand.range.end;
    }
    pieces.extend(use_of.into_iter().chain([Piece::Source(done..node.range.end), text("; })".into())]));
    scope.site_of(node, pieces)
}
