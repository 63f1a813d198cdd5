//! Makes a 64-bit program compute as if `long`, or pointers, had 32 bits.

use super::{Scope, Site, Spot};
use crate::syntax::{Class, Field, Kind, Node, Type, Width};
use std::sync::Arc;

/// These need the true size of what they handle.
#[rustfmt::skip]
const HANDLES_MEMORY: [&str; 11] =
    ["alloc", "memset", "memcpy", "memmove", "memcmp", "bzero", "qsort", "bsearch", "fread", "fwrite", "mmap"];

pub fn narrow(node: &Node, width: Width, scope: &Scope) -> Option<Site> {
    if node.kind == Kind::SizeOf {
        return narrow_size(node, width, scope);
    }
    // This is how gcc spells LONG_MAX, from which limits.h derives the other limits.
    if width == Width::Long && node.kind == Kind::Literal && scope.text_of(node) == b"0x7fffffffffffffffL" {
        return Some(scope.site(node, "0x7fffffffL", &[]));
    }
    let Class::Integer { is_signed, .. } = node.ty.class else { return None };
    let is_value = match node.kind {
        Kind::Binary => !node.is_assignment(),
        Kind::Prefix => ["-", "~"].contains(&&*node.name),
        // An address that is cut short would crash.
        Kind::Cast => node.children.last().is_some_and(|operand| operand.ty.is_number()),
        Kind::Implicit => true,
        _ => false,
    };
    let narrow = if is_signed { "int" } else { "unsigned" };
    (is_value && node.ty.size == 8 && width_of(node, scope) == width)
        .then(|| scope.site(node, &format!("(({})({narrow})($0))", node.ty.name), &[node]))
}

/// Arithmetic forgets typedefs, so an operation's width comes from its operands.
fn width_of(node: &Node, scope: &Scope) -> Width {
    let declared = match node.ty.class {
        Class::Integer { width, .. } => width,
        _ => Width::Fixed,
    };
    let operands = match (node.kind, &*node.name) {
        (Kind::Prefix, "*") => return declared,
        (Kind::Binary, "<<" | ">>") => &node.children[..node.children.len().min(1)],
        (Kind::Binary | Kind::Prefix | Kind::Parentheses | Kind::Implicit, _) => &node.children,
        (Kind::Literal, _) if needs_64_bits(scope.text_of(node)) => return Width::Fixed,
        (Kind::SizeOf, _) => return Width::Pointer,
        _ => return declared,
    };
    // An `int` that is widened to meet a `long` has no say.
    let is_wide = |operand: &&Node| operand.bare().ty.size == 8 && !operand.bare().ty.is_float();
    let widths: Vec<_> = operands.iter().filter(is_wide).map(|operand| width_of(operand, scope)).collect();
    let by_rank =
        [Width::Fixed, Width::Pointer, Width::Long].into_iter().find(|width| widths.contains(width));
    by_rank.unwrap_or(Width::Fixed)
}

/// Such a literal is a `long long` where `long` is too short.
fn needs_64_bits(literal: &[u8]) -> bool {
    let text = String::from_utf8_lossy(literal).to_lowercase();
    let digits = text.trim_end_matches(['u', 'l']);
    digits.strip_prefix("0x").map_or(digits.parse(), |hex| u32::from_str_radix(hex, 16)).is_err()
}

fn narrow_size(node: &Node, width: Width, scope: &Scope) -> Option<Site> {
    let measured = node.measured.as_deref()?;
    let text = String::from_utf8_lossy(scope.text_of(node));
    let inside = text.strip_prefix("sizeof")?.trim_end_matches(|c: char| c == ')' || c.is_whitespace());
    let size = match (&measured.class, width) {
        (_, Width::Pointer) if inside.ends_with('*') => 4,
        (_, Width::Long) if inside.ends_with('*') => return None,
        (Class::Other, Width::Long) if inside.matches("long").count() == 1 && !inside.contains("double") => 4,
        _ if first_narrowed(measured, width).is_some() => layout(measured, width).0,
        _ => return None,
    };
    let is_argument = |call: &Node| {
        call.kind == Kind::Call
            && call.range.contains(&node.range.start)
            && HANDLES_MEMORY.iter().any(|name| call.name.contains(name))
    };
    if size == measured.size || scope.function.contains(&is_argument) {
        return None;
    }
    let mut site = scope.site(node, &format!("((__typeof__(sizeof 0)){size})"), &[]);
    site.spot.token = "sizeof".into();
    if let Some(Some(field)) = first_narrowed(measured, width).filter(|field| field.is_none_or(is_users)) {
        site.spot =
            Spot { file: Arc::clone(&field.file), line: field.line, function: None, token: String::new() };
    }
    Some(site)
}

fn is_users(field: &Field) -> bool {
    !field.file.starts_with("/usr/")
}

/// Whether a type holds anything of this width and, in a record, which field does.
fn first_narrowed(ty: &Type, width: Width) -> Option<Option<&Field>> {
    match &ty.class {
        Class::Pointer(_) => (width == Width::Pointer).then_some(None),
        Class::Integer { width: declared, .. } => (*declared == width).then_some(None),
        Class::Array(element) => first_narrowed(element, width),
        Class::Record { fields, .. } => {
            fields.iter().find_map(|field| Some(first_narrowed(&field.ty, width)?.or(Some(field))))
        }
        _ => None,
    }
}

/// Size and alignment, with each member aligned to its own size.
fn layout(ty: &Type, width: Width) -> (u64, u64) {
    match &ty.class {
        Class::Array(element) => {
            let (size, alignment) = layout(element, width);
            (ty.size / element.size.max(1) * size, alignment)
        }
        Class::Record { is_union, fields } => {
            let (size, alignment) = fields.iter().fold((0, 1), |(end, alignment): (u64, u64), field| {
                let (size, boundary) = layout(&field.ty, width);
                (
                    if *is_union { end.max(size) } else { end.next_multiple_of(boundary) + size },
                    alignment.max(boundary),
                )
            });
            (size.next_multiple_of(alignment), alignment)
        }
        _ if first_narrowed(ty, width).is_some() => (4, 4),
        // An enum, mostly.
        Class::Other => (4, 4),
        _ => (ty.size, ty.size.max(1)),
    }
}
