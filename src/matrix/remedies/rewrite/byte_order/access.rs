//! Rewrites loads and stores that see memory in another width than it has.

use super::super::site::{Scope, Site};
use super::origins::{Origins, member};
use super::shape::Shape;
use crate::syntax::{Class, Kind, Node};

fn without_parentheses(node: &Node) -> &Node {
    node.children.first().filter(|_| node.kind == Kind::Parentheses).map_or(node, without_parentheses)
}

/// A number that is a part of a word is at the mirrored address.
pub fn mirror(place: &Node, origins: &Origins, scope: &Scope) -> Option<Site> {
    let is_place =
        matches!(place.kind, Kind::Subscript | Kind::Member | Kind::Prefix) && place.ty.is_number();
    if !is_place
        || scope.is_addressed
        || member(place, scope.file).is_some_and(|member| member.field.bits.is_some())
    {
        return None;
    }
    let (shapes, size) = (origins.stored(place, scope), place.ty.size);
    let is_wider = |shape: &Shape| {
        matches!(shape, Shape::Record(_)) || matches!(shape, Shape::Words(width) if *width > size)
    };
    let address = match shapes.first().filter(|_| shapes.iter().any(is_wider))? {
        Shape::Words(width) if shapes.len() == 1 => format!("(errflow_size)&($0) ^ {}", width - size),
        _ => format!(
            "__extension__({{ const volatile void *@ = &($0); errflow_mirror(errflow_noted(@), @, {size}); }})"
        ),
    };
    Some(scope.site(place, &format!("(*({} *)({address}))", place.ty.name), &[place]))
}

/// A number that spans several words has its bytes swapped as it is loaded and stored, and a bit-field is moved.
pub fn convert(node: &Node, origins: &Origins, scope: &Scope) -> Option<Site> {
    let is_access =
        node.is_assignment() || node.is_step() || matches!(node.kind, Kind::Implicit | Kind::Compound);
    let place = without_parentheses(node.children.first().filter(|_| is_access)?);
    let shapes = origins.stored(place, scope);
    let &Shape::Words(width) = shapes.first().filter(|_| shapes.len() == 1)? else { return None };
    let value = node.children.get(1);
    // This is what the node makes of the place's old value.
    let changed = |old: &str| match node.kind {
        Kind::Compound => format!("{old} {} ($1)", node.name.trim_end_matches('=')),
        Kind::Prefix | Kind::Postfix => format!("{old} {} 1", &node.name[..1]),
        _ => "$1".into(),
    };
    let ty = place.ty.name;
    if let Some((member, bits)) =
        member(place, scope.file).and_then(|member| Some((member.offset, member.field.bits?)))
    {
        let record = place.children.first().filter(|_| place.ty.is_number())?;
        let is_signed = matches!(place.ty.class, Class::Integer { is_signed: true, .. });
        let field =
            format!("{}, @, {member}, {bits}, {}", Shape::Words(width).view("0"), u8::from(is_signed));
        let promoted = if bits < 32 { "int" } else { ty };
        let old = format!("({promoted})errflow_bits({field})");
        let result = match node.kind {
            Kind::Implicit => old,
            _ => format!("({promoted})errflow_set_bits({field}, {})", changed(&old)),
        };
        let address = if record.ty.element().is_some() { "($0)" } else { "&($0)" };
        let template = format!("__extension__({{ const volatile void *@ = {address}; {result}; }})");
        let mut site = scope.site(node, &template, &[record, value.unwrap_or(record)]);
        site.spot.token = place.name.clone();
        return Some(site);
    }
    if matches!(place.ty.class, Class::Record { .. }) && node.kind == Kind::Implicit && !scope.file.is_cxx {
        let (from, to) = (Shape::Words(width).view("0"), origins.shape(&place.ty, scope.file).view("&@v"));
        let template = format!(
            "__extension__({{ __auto_type @p = &($0); __auto_type @v = *@p; \
             errflow_scatter({to}, &@v, errflow_gather({from}, @p, sizeof @v), sizeof @v); @v; }})"
        );
        return Some(scope.site(node, &template, &[place]));
    }
    if !place.ty.is_number() || place.ty.size <= width {
        return None;
    }
    let swapped = |value: &str, name: &str| {
        format!(
            "__extension__({{ {ty} @{name} = ({value}); errflow_swap(&@{name}, sizeof({ty}), sizeof({ty})); \
             errflow_swap(&@{name}, sizeof({ty}), {width}); @{name}; }})"
        )
    };
    let template = match node.kind {
        Kind::Implicit => swapped("$0", "a"),
        Kind::Binary => format!("($0 = {})", swapped("$1", "a")),
        _ => scope.update(place, &swapped(&changed(&swapped("$0", "a")), "b")),
    };
    Some(scope.site(node, &template, &[place, value.unwrap_or(place)]))
}
