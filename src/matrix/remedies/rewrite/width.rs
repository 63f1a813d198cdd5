//! Makes a 64-bit program compute as if `long`, `time_t` or pointers had 32 bits, or `wchar_t` 16.

use super::site::{Scope, Site, integer};
use super::sizes::{narrow_bytes, offset_of, size_of};
use crate::syntax::{Class, Kind, Node, Width};

pub fn narrow(node: &Node, width: Width, scope: &Scope) -> Option<Site> {
    if node.kind == Kind::SizeOf {
        return size_of(node, width, scope);
    } else if let Some(site) = offset_of(node, width, scope) {
        return Some(site);
    }
    // This is how gcc spells LONG_MAX, from which limits.h derives the other limits.
    if width == Width::Long && node.kind == Kind::Literal && scope.text_of(node) == "0x7fffffffffffffffL" {
        return Some(scope.site(node, "0x7fffffffL", &[]));
    }
    if let (Width::WideChar, "wcslen", [text]) = (width, &*node.name, node.arguments()) {
        return Some(scope.site(node, "errflow_utf16_length($0)", &[text]));
    }
    let Class::Integer { is_signed, .. } = node.ty.class else { return None };
    let is_value = match node.kind {
        Kind::Binary => !node.is_assignment(),
        Kind::Prefix => ["-", "~"].contains(&&*node.name),
        // An address that is cut short would crash.
        Kind::Cast => node.children.last().is_some_and(|operand| operand.ty.is_number()),
        Kind::Implicit => true,
        Kind::Call => width == Width::Time && !scope.file.is_cxx,
        _ => false,
    };
    let narrow = match width {
        Width::WideChar => "unsigned short",
        _ if is_signed => "int",
        _ => "unsigned",
    };
    (is_value && node.ty.size == 2 * narrow_bytes(width) && width_of(node, scope) == width)
        .then(|| scope.site(node, &format!("(({})({narrow})($0))", node.ty.name), &[node]))
}

/// Arithmetic forgets typedefs, so an operation's width comes from its operands.
pub fn width_of(node: &Node, scope: &Scope) -> Width {
    let declared = match node.ty.class {
        Class::Integer { width, .. } => width,
        _ => Width::Fixed,
    };
    let operands = match (node.kind, &*node.name) {
        (Kind::Prefix, "*") => return declared,
        (Kind::Implicit, _) if matches!(declared, Width::Time | Width::WideChar) => return declared,
        (Kind::Binary, "<<" | ">>") => &node.children[..node.children.len().min(1)],
        (Kind::Binary | Kind::Prefix | Kind::Parentheses | Kind::Implicit, _) => &node.children,
        // Such a literal is a `long long` where `long` is too short.
        (Kind::Literal, _) if integer(scope.text_of(node)).is_none_or(|value| value > u32::MAX.into()) => {
            return Width::Fixed;
        }
        (Kind::SizeOf, _) => return Width::Pointer,
        _ => return declared,
    };
    // An `int` that is widened to meet a `long` has no say.
    let is_wide = |operand: &&Node| operand.bare().ty.size == 8 && !operand.bare().ty.is_float();
    let widths: Vec<_> = operands.iter().filter(is_wide).map(|operand| width_of(operand, scope)).collect();
    let by_rank = [Width::Fixed, Width::Pointer, Width::Time, Width::Long]
        .into_iter()
        .find(|width| widths.contains(width));
    by_rank.unwrap_or(Width::Fixed)
}
