//! Rewrites that take away a compiler's freedom in one operation.

use super::site::{Scope, Site};
use crate::syntax::{Class, Kind, Node};

/// `a * b` becomes `opaque(opaque(a) * opaque(b))`.
pub fn rounding(node: &Node, scope: &Scope) -> Option<Site> {
    let (left, right) = node.operands().filter(|(_, right)| right.ty.is_float() && !node.is_constant())?;
    let opaque =
        |value: &str| format!("__extension__({{ volatile {0} @ = ({value}); ({0})@; }})", right.ty.name);
    let operator = if node.kind == Kind::Compound { node.name.trim_end_matches('=') } else { &node.name };
    let plain = format!("({} {operator} {})", opaque("$0"), opaque("$1"));
    let template = match (node.kind, operator) {
        _ if !left.ty.is_number() => return None,
        (Kind::Binary, "+" | "-" | "*" | "/") => opaque(&plain),
        (Kind::Binary, "<" | "<=" | ">" | ">=" | "==" | "!=") => plain,
        (Kind::Compound, _) if left.has_effects() => format!("($0 {} {})", node.name, opaque("$1")),
        (Kind::Compound, _) => format!("($0 = {})", opaque(&plain)),
        _ => return None,
    };
    Some(scope.site(node, &template, &[left, right]))
}

/// A plain `char` that is widened keeps its sign.
pub fn signed_char(node: &Node, scope: &Scope) -> Option<Site> {
    let widens = matches!(node.kind, Kind::Implicit | Kind::Cast) && node.ty.is_number() && node.ty.size > 1;
    let operand =
        node.children.last().filter(|operand| widens && matches!(operand.ty.class, Class::PlainChar))?;
    Some(scope.site(operand, "((signed char)($0))", &[operand]))
}

/// Signed arithmetic is done unsigned.
pub fn wrapping(node: &Node, scope: &Scope) -> Option<Site> {
    if !matches!(node.ty.class, Class::Integer { is_signed: true, .. })
        || node.ty.size < 4
        || node.is_constant()
    {
        return None;
    }
    let parts: Vec<_> = node.children.iter().collect();
    if !parts.iter().all(|part| matches!(part.ty.class, Class::Integer { .. })) {
        return None;
    }
    let wrapped = |left: &str, operator: &str, right: &str| {
        format!("(({0})((unsigned {0})({left}) {operator} (unsigned {0})({right})))", node.ty.name)
    };
    let can_repeat = parts.first().is_some_and(|target| !target.has_effects());
    let sign = node.name.get(..1)?;
    let stepped = format!("($0 = {})", wrapped("$0", sign, "1"));
    let template = match (node.kind, &*node.name, parts.len()) {
        (Kind::Binary, "+" | "-" | "*", 2) => wrapped("$0", sign, "$1"),
        (Kind::Compound, "+=" | "-=" | "*=", 2) if can_repeat => {
            format!("($0 = {})", wrapped("$0", sign, "$1"))
        }
        (Kind::Prefix, "-", 1) => wrapped("0", "-", "$0"),
        (Kind::Prefix, "++" | "--", 1) if can_repeat => stepped,
        (Kind::Postfix, _, 1) if can_repeat => wrapped(&stepped, if sign == "+" { "-" } else { "+" }, "1"),
        _ => return None,
    };
    Some(scope.site(node, &template, &parts))
}
