//! Gives `sizeof` and `offsetof` the values that they have where some types are narrower.

use super::site::{Scope, Site, Spot, fields};
use crate::syntax::{Class, Field, Kind, Node, Type, Width};

/// These are narrow together on a 32-bit target.
const ALL: [Width; 2] = [Width::Long, Width::Pointer];

/// Both are in bytes.
#[derive(Debug, PartialEq)]
struct Layout {
    size: u64,
    alignment: u64,
}

pub fn narrow_bytes(width: Width) -> u64 {
    if width == Width::WideChar { 2 } else { 4 }
}

fn own_width(ty: &Type) -> Option<Width> {
    match ty.class {
        Class::Pointer(_) => Some(Width::Pointer),
        Class::Integer { width, .. } => Some(width),
        _ => None,
    }
}

/// Whether a type holds anything of this width and, in a record, which field does.
fn first_narrowed(ty: &Type, width: Width) -> Option<Option<&Field>> {
    match &ty.class {
        Class::Array(element) => first_narrowed(element, width),
        Class::Record { fields, .. } => {
            fields.iter().find_map(|field| Some(first_narrowed(&field.ty, width)?.or(Some(field))))
        }
        _ => (own_width(ty) == Some(width)).then_some(None),
    }
}

/// The bits that each field of a record takes.
fn places(record: &Type, narrow: &[Width]) -> Vec<std::ops::Range<u64>> {
    let (is_union, mut end) = (matches!(record.class, Class::Record { is_union: true, .. }), 0u64);
    let place = |field: &Field| {
        let Layout { size, alignment } = layout(&field.ty, field.size, narrow);
        let (bits, word) = (field.bits.map_or(8 * size, u64::from), 8 * alignment);
        // A bit-field goes on where the last one ended, if its word has room.
        let has_room = field.bits.is_some_and(|bits| bits > 0) && end % word + bits <= word;
        let start = if has_room { end } else { end.next_multiple_of(word) };
        end = if is_union { 0 } else { start + bits };
        start..start + bits
    };
    fields(record).iter().map(place).collect()
}

/// Each number is aligned to its own size. `size` is the type's on this target, which the tree does not know of an enum.
fn layout(ty: &Type, size: u64, narrow: &[Width]) -> Layout {
    match &ty.class {
        Class::Array(element) => {
            let element_size = if element.size == 0 { 4 } else { element.size };
            let one = layout(element, element_size, narrow);
            Layout { size: size / element_size * one.size, ..one }
        }
        Class::Record { fields, .. } => {
            let alignment =
                fields.iter().map(|field| layout(&field.ty, field.size, narrow).alignment).max().unwrap_or(1);
            let end = places(ty, narrow).into_iter().map(|bits| bits.end).max().unwrap_or(0);
            Layout { size: end.div_ceil(8).next_multiple_of(alignment), alignment }
        }
        _ => {
            let size = own_width(ty).filter(|width| narrow.contains(width)).map_or(size, narrow_bytes);
            Layout { size, alignment: size.max(1) }
        }
    }
}

/// `value` computes the node for a set of narrow widths. If another rewrite has changed the node already, both widths are.
fn site(
    node: &Node,
    ty: &Type,
    width: Width,
    value: impl Fn(&[Width]) -> u64,
    scope: &Scope,
) -> Option<Site> {
    let (field, alone) = (first_narrowed(ty, width)?, [width]);
    let (wide, narrow, narrowest) =
        (value(&[]), value(&alone), value(if ALL.contains(&width) { &ALL } else { &alone }));
    let template = format!("((errflow_size)(($0) == {wide} ? {narrow} : {narrowest}))");
    let mut site =
        (wide != narrowest && !scope.sizes_memory(node)).then(|| scope.site(node, &template, &[node]))?;
    site.spot.token = "sizeof".into();
    if let Some(field) = field.filter(|field| !field.file.starts_with("/usr/")) {
        site.spot = Spot::of_field(field);
    }
    Some(site)
}

pub fn size_of(node: &Node, width: Width, scope: &Scope) -> Option<Site> {
    let measured = node.measured.as_deref()?;
    let inside =
        scope.text_of(node).strip_prefix("sizeof")?.trim_end_matches(|c: char| c == ')' || c.is_whitespace());
    // The tree has no type for one that is spelt out.
    let size = match (&measured.class, width) {
        (_, Width::Pointer) if inside.ends_with('*') => 4,
        _ if inside.ends_with('*') => return None,
        (Class::Array(_), Width::WideChar) if inside.contains("L\"") => measured.size / 2,
        (Class::Other, Width::Long) if inside.matches("long").count() == 1 && !inside.contains("double") => 4,
        // A packed struct has another layout.
        _ if layout(measured, measured.size, &[]).size != measured.size => return None,
        _ => {
            return site(node, measured, width, |narrow| layout(measured, measured.size, narrow).size, scope);
        }
    };
    (!scope.sizes_memory(node)).then(|| scope.resized(node, size))
}

pub fn offset_of(node: &Node, width: Width, scope: &Scope) -> Option<Site> {
    let [record, member] = &node.children[..] else { return None };
    if node.kind != Kind::Implicit || !scope.text_of(node).starts_with("__builtin_offsetof") {
        return None;
    }
    let index = fields(&record.ty).iter().position(|field| field.name == member.name)?;
    site(node, &record.ty, width, |narrow| places(&record.ty, narrow)[index].start / 8, scope)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::Arc;

    fn field(size: u64, width: Width, bits: Option<u32>) -> Field {
        let ty = Arc::new(Type { class: Class::Integer { is_signed: true, width }, size, ..Type::default() });
        Field { name: String::new(), range: 0..0, offset: 0, size, bits, file: "a.c".into(), line: 1, ty }
    }

    #[test]
    fn a_struct_shrinks_with_each_width_and_its_bit_fields_share_a_word() {
        let flag = || field(4, Width::Fixed, Some(3));
        let fields = vec![flag(), flag(), field(8, Width::Long, None), field(8, Width::Pointer, None)];
        let record = Type { class: Class::Record { is_union: false, fields }, ..Type::default() };
        let sizes = [&[][..], &[Width::Long], &ALL].map(|narrow| layout(&record, 24, narrow).size);
        assert_eq!(sizes, [24, 16, 12]);
    }
}
