//! Gives one result to operations that C leaves undefined, and that each CPU carries out in its own way.
//!
//! A constant may stand where no statement can, so it gets a plain expression.

use super::site::{Scope, Site, integer};
use crate::syntax::{Class, Kind, Node, Type};

fn is_integer(ty: &Type) -> bool {
    ty.is_number() && !ty.is_float()
}

/// A real wraps around as an integer would, and is 0 beyond 64 bits.
pub fn conversion(node: &Node, scope: &Scope) -> Option<Site> {
    let real = node.children.last().filter(|real| real.ty.is_float() && is_integer(&node.ty))?;
    let function = if real.ty.name == "long double" { "errflow_long_integer" } else { "errflow_integer" };
    let whole = node.ty.name;
    match (node.kind, node.operands()) {
        (Kind::Implicit | Kind::Cast, _) if real.is_constant() => {
            let template = format!(
                "(({whole})(($0) >= 0 && ($0) < 18446744073709551616.0 ? (unsigned long long)($0) \
                 : ($0) < 0 && ($0) >= -9223372036854775808.0 ? (unsigned long long)(long long)($0) : 0))"
            );
            Some(scope.site(node, &template, &[real]))
        }
        (Kind::Implicit | Kind::Cast, _) => {
            Some(scope.site(node, &format!("(({whole}){function}(($0)))"), &[real]))
        }
        (Kind::Compound, Some((target, _))) => {
            let operator = node.name.trim_end_matches('=');
            let value = format!("({whole}){function}($0 {operator} ($1))");
            Some(scope.site(node, &scope.update(target, &value), &[target, real]))
        }
        _ => None,
    }
}

/// A count out of range shifts every bit out.
pub fn shift(node: &Node, scope: &Scope) -> Option<Site> {
    let operator = node.name.get(..2).filter(|operator| ["<<", ">>"].contains(operator))?;
    let (value, count) =
        node.operands().filter(|(value, count)| is_integer(&value.ty) && count.ty.is_number())?;
    let bits = 8 * value.ty.size.max(4);
    if integer(scope.text_of(count.bare())).is_some_and(|count| count < bits) {
        return None;
    }
    let shifted = |value: &str, count: &str| {
        let last = bits - 1;
        format!(
            "((unsigned long long)({count}) < {bits} ? ({value}) {operator} ({count}) : ({value}) {operator} {last} {operator} 1)"
        )
    };
    let promoted = match value.ty.class {
        Class::Integer { .. } if value.ty.size >= 4 => value.ty.name,
        _ => "int",
    };
    let held =
        format!("__extension__({{ {promoted} @v = ($0); long long @n = ($1); {}; }})", shifted("@v", "@n"));
    let template = match node.kind {
        Kind::Compound => scope.update(value, &held),
        _ if node.is_constant() => shifted("$0", "$1"),
        _ => held,
    };
    Some(scope.site(node, &template, &[value, count]))
}
