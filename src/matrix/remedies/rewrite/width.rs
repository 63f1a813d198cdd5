//! Makes a 64-bit program compute as if `long`, `time_t` or pointers had 32 bits, or `wchar_t` 16.

use super::site::{Scope, Site, Spot, integer};
use crate::syntax::{Class, Field, Kind, Node, Type, Width};

pub fn narrow(node: &Node, width: Width, scope: &Scope) -> Option<Site> {
    if node.kind == Kind::SizeOf {
        return narrow_size(node, width, scope);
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

fn narrow_bytes(width: Width) -> u64 {
    if width == Width::WideChar { 2 } else { 4 }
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

fn narrow_size(node: &Node, width: Width, scope: &Scope) -> Option<Site> {
    let measured = node.measured.as_deref()?;
    let inside =
        scope.text_of(node).strip_prefix("sizeof")?.trim_end_matches(|c: char| c == ')' || c.is_whitespace());
    let size = match (&measured.class, width) {
        (_, Width::Pointer) if inside.ends_with('*') => 4,
        _ if inside.ends_with('*') => return None,
        (Class::Array(_), Width::WideChar) if inside.contains("L\"") => measured.size / 2,
        (Class::Other, Width::Long) if inside.matches("long").count() == 1 && !inside.contains("double") => 4,
        _ if first_narrowed(measured, width).is_some() => layout(measured, width).0,
        _ => return None,
    };
    if size == measured.size || scope.sizes_memory(node) {
        return None;
    }
    let mut site = scope.resized(node, size);
    if let Some(Some(field)) = first_narrowed(measured, width).filter(|field| field.is_none_or(is_users)) {
        site.spot = Spot::of_field(field);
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
            let (end, alignment) = fields.iter().fold((0, 1), |(end, alignment): (u64, u64), field| {
                let (size, boundary) = layout(&field.ty, width);
                let bits = field.bits.map_or(8 * size, u64::from);
                // A bit-field goes on where the last one ended, if its word has room.
                let has_room = field.bits.is_some() && end % (8 * boundary) + bits <= 8 * boundary;
                let start = if has_room { end } else { end.next_multiple_of(8 * boundary) };
                (if *is_union { end.max(bits) } else { start + bits }, alignment.max(boundary))
            });
            (end.div_ceil(8).next_multiple_of(alignment), alignment)
        }
        _ if first_narrowed(ty, width).is_some() => (narrow_bytes(width), narrow_bytes(width)),
        // An enum, mostly.
        Class::Other => (4, 4),
        _ => (ty.size, ty.size.max(1)),
    }
}
