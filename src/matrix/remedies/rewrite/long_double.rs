//! Makes `long double` compute as `double` does, which is the same everywhere.

use super::site::{Scope, Site};
use crate::syntax::{Kind, Node};

fn is_long(node: &Node) -> bool {
    node.ty.name == "long double"
}

pub fn as_double(node: &Node, scope: &Scope) -> Option<Site> {
    // The operation itself is a double's, since rounding twice would depend on the precision between.
    let computed = |operator: &str| format!("(double)($0) {operator} (double)($1)");
    let unfused =
        |operator: &str| format!("__extension__({{ volatile double @ = {}; @; }})", computed(operator));
    match (node.kind, &*node.name, node.operands()) {
        (Kind::Binary, "+" | "-" | "*" | "/", Some((left, right))) if is_long(left) && is_long(right) => {
            let value = if node.is_constant() { computed(&node.name) } else { unfused(&node.name) };
            Some(scope.site(node, &format!("((long double)({value}))"), &[left, right]))
        }
        (Kind::Compound, operator, Some((target, value))) if is_long(value) && target.ty.is_number() => {
            Some(scope.site(
                node,
                &scope.update(target, &unfused(operator.trim_end_matches('='))),
                &[target, value],
            ))
        }
        (Kind::SizeOf, ..) => size(node, scope),
        (Kind::Implicit | Kind::Cast | Kind::Literal | Kind::Call, name, _) if is_long(node) => {
            // In C++ a call may give a reference.
            let is_value =
                node.kind != Kind::Call || !scope.file.is_cxx || name.ends_with('l') || name.ends_with("ld");
            is_value.then(|| scope.site(node, "((long double)(double)($0))", &[node]))
        }
        _ => None,
    }
}

fn size(node: &Node, scope: &Scope) -> Option<Site> {
    let measured = node.measured.as_deref()?;
    let element = measured.element().filter(|element| element.size <= measured.size).unwrap_or(measured);
    let words: String = scope.text_of(node).split_whitespace().collect();
    let is_measured = element.name == "long double" || words == "sizeof(longdouble)";
    (is_measured && !scope.sizes_memory(node))
        .then(|| scope.resized(node, measured.size / element.size.max(1) * 8))
}
