//! Makes a big-endian program see little-endian bytes, where it looks at memory in two widths.

use super::{Scope, Site};
use crate::syntax::{Class, Kind, Node, Type};

pub fn swap(node: &Node, scope: &Scope) -> Option<Site> {
    match node.kind {
        Kind::Call => transfer(node, scope),
        Kind::Subscript | Kind::Member | Kind::Prefix => {
            // Within an aligned word, the other byte order is the mirrored address.
            let mirror = stored_width(node, scope)?.checked_sub(node.ty.size).filter(|&mirror| mirror > 0)?;
            let address = format!("(__typeof__(sizeof 0))&($0) ^ {mirror}");
            Some(scope.site(node, &format!("(*({} *)({address}))", node.ty.name), &[node]))
        }
        Kind::Implicit if node.children.first().is_some_and(|place| is_over_bytes(place, scope)) => {
            Some(scope.site(node, &swapped("$0", &node.children[0].ty), &[node]))
        }
        Kind::Binary if node.is_assignment() => {
            let (target, value) = node.operands().filter(|(target, _)| is_over_bytes(target, scope))?;
            Some(scope.site(node, &format!("($0 = {})", swapped("$1", &target.ty)), &[target, value]))
        }
        _ => None,
    }
}

fn swapped(value: &str, ty: &Type) -> String {
    format!("__extension__({{ {} @ = ({value}); errflow_swap(&@, sizeof @, sizeof @); @; }})", ty.name)
}

/// Whether a wider number is laid over an array of bytes.
fn is_over_bytes(place: &Node, scope: &Scope) -> bool {
    let is_place = matches!(place.kind, Kind::Subscript | Kind::Prefix | Kind::Parentheses);
    is_place && place.ty.size > 1 && stored_width(place.bare(), scope) == Some(1)
}

/// The size of the numbers that a pointer or an array leads to, before any cast.
fn width_behind(pointer: &Node) -> Option<u64> {
    let mut ty = pointer.uncast().ty.element()?;
    while let Class::Array(element) = &ty.class {
        ty = element;
    }
    ty.is_number().then_some(ty.size)
}

/// The size of the numbers that are really where an access looks, if a cast or a union hides them.
fn stored_width(access: &Node, scope: &Scope) -> Option<u64> {
    let inner = access.children.first().filter(|_| access.ty.is_number())?;
    match (access.kind, &*access.name) {
        (Kind::Subscript, _) | (Kind::Prefix, "*") => cast_from(inner, scope).or_else(|| union_width(access)),
        (Kind::Member, _) => union_width(access),
        _ => None,
    }
}

/// Follows a pointer back to a cast, through arithmetic and through one variable.
fn cast_from(pointer: &Node, scope: &Scope) -> Option<u64> {
    let (pointer, element_size) = (pointer.bare(), pointer.ty.element()?.size);
    let other_width = |value: &Node| width_behind(value).filter(|&width| width != element_size);
    match pointer.kind {
        Kind::Cast => other_width(pointer),
        Kind::Binary | Kind::Postfix | Kind::Prefix => cast_from(pointer.children.first()?, scope),
        Kind::Reference => given_to(scope.function, &pointer.name, &other_width),
        _ => None,
    }
}

fn given_to(node: &Node, variable: &str, test: &impl Fn(&Node) -> Option<u64>) -> Option<u64> {
    let value = match node.operands() {
        Some((target, value)) if node.is_assignment() && target.name == variable => Some(value),
        _ => node.children.last().filter(|_| node.kind == Kind::Local && node.name == variable),
    };
    value.and_then(test).or_else(|| node.children.iter().find_map(|child| given_to(child, variable, test)))
}

/// The widest number in the union that an access goes through.
fn union_width(access: &Node) -> Option<u64> {
    let whole = access.children.first()?.bare();
    match &whole.ty.class {
        Class::Record { is_union: true, fields } => {
            let scalar =
                |ty: &Type| Some(ty.element().unwrap_or(ty)).filter(|ty| ty.is_number()).map(|ty| ty.size);
            fields.iter().filter_map(|field| scalar(&field.ty)).max()
        }
        Class::Record { .. } | Class::Array(_) if whole.kind == Kind::Member => union_width(whole),
        _ => None,
    }
}

/// A copy between two widths, or input or output of words.
fn transfer(call: &Node, scope: &Scope) -> Option<Site> {
    let parts: Vec<_> = call.arguments().iter().collect();
    let width = |index: usize| width_behind(parts[index]).unwrap_or(1);
    let name = call.name.trim_start_matches("__builtin_");
    let template = match (name, parts.len()) {
        ("memcpy" | "memmove", 3) if width(0) != width(1) => format!(
            "void *@p = ($0); __typeof__(sizeof 0) @n = ($2); __builtin_memmove(@p, $1, @n); \
             errflow_swap(@p, @n, {}); errflow_swap(@p, @n, {}); @p;",
            width(1),
            width(0)
        ),
        ("fread", 4) if width(0) > 1 => format!(
            "void *@p = ($0); __typeof__(sizeof 0) @s = ($1), @n = fread(@p, @s, $2, $3); \
             errflow_swap(@p, @s * @n, {}); @n;",
            width(0)
        ),
        ("read", 3) if width(1) > 1 => {
            format!("void *@p = ($1); long @n = read($0, @p, $2); errflow_swap(@p, @n, {}); @n;", width(1))
        }
        ("fwrite", 4) if width(0) > 1 => format!(
            "__typeof__(sizeof 0) @s = ($1), @n = ($2); void *@p = errflow_swapped_copy($0, @s * @n, {}); \
             @n = fwrite(@p, @s, @n, $3); __builtin_free(@p); @n;",
            width(0)
        ),
        ("write", 3) if width(1) > 1 => format!(
            "long @n = ($2); void *@p = errflow_swapped_copy($1, @n, {}); \
             @n = write($0, @p, @n); __builtin_free(@p); @n;",
            width(1)
        ),
        _ => return None,
    };
    Some(scope.site(call, &format!("__extension__({{ {template} }})"), &parts))
}
