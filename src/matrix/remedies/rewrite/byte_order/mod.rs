//! Makes a big-endian program see little-endian bytes, where it looks at memory in two widths.

mod access;
mod origins;
mod shape;
mod transfer;

pub use origins::{Origins, Reach};

use super::layout::{innermost, with_attribute};
use super::site::{Parsed, Scope, Site, fields};
use crate::syntax::{Kind, Node};
use origins::{minds_order, swapped_bits};
use shape::{Shape, punned_width};
use std::collections::BTreeSet;

pub(super) fn sites(file: &Parsed, origins: &Origins) -> Vec<Site> {
    let (mut sites, mut is_skipped) = (Vec::new(), false);
    if origins.reach == Reach::Records {
        sites = records(file);
    }
    file.walk(&mut |node, scope| {
        if std::ptr::eq(node, scope.function) {
            is_skipped = origins.reach == Reach::Function && minds_order(node);
        }
        sites.extend(if is_skipped { None } else { swap(node, origins, &scope) });
    });
    sites
}

fn swap(node: &Node, origins: &Origins, scope: &Scope) -> Option<Site> {
    match (swapped_bits(node), node.arguments()) {
        (Some(bits), [value]) => Some(scope.site(node, &format!("__builtin_bswap{bits}($0)"), &[value])),
        _ if node.kind == Kind::Call => transfer::transfer(node, origins, scope),
        _ => access::convert(node, origins, scope).or_else(|| access::mirror(node, origins, scope)),
    }
}

/// gcc can store a record in either order, initial values and all. What a record holds must go with it.
fn records(file: &Parsed) -> Vec<Site> {
    let (definitions, mut held) = (file.definitions(), BTreeSet::new());
    let first_bit_field = |record: &Node| fields(&record.ty).iter().position(|field| field.bits.is_some());
    let is_chosen = |record: &&Node| punned_width(&record.ty).is_some() || first_bit_field(record).is_some();
    let mut open: Vec<_> = definitions.iter().copied().filter(is_chosen).map(|record| &*record.ty).collect();
    while let Some(ty) = open.pop() {
        held.extend(ty.defined_at);
        open.extend(fields(ty).iter().map(|field| innermost(&field.ty)));
    }
    let site = |record: &&Node| {
        let blamed = &fields(&record.ty)[first_bit_field(record).unwrap_or(0)];
        with_attribute(record, "scalar_storage_order(\"little-endian\")", blamed, file)
    };
    definitions.iter().filter(|record| held.contains(&record.range.start)).filter_map(site).collect()
}

/// Tells the running program what a pointer leads to, before it goes where that cannot be seen.
pub(super) fn notes(file: &Parsed, origins: &Origins) -> Vec<Site> {
    let mut sites = Vec::new();
    file.walk(&mut |node, scope| {
        let is_record =
            |pointer: &Node| pointer.ty.element().is_some_and(|ty| innermost(ty).defined_at.is_some());
        let flows = origins.flows(node, &scope).into_iter().filter(|flow| origins.needs_notes(&flow.holder));
        let is_seen_as_numbers =
            node.kind == Kind::Cast && node.ty.element().is_some_and(|ty| ty.is_number());
        let cast = node.children.last().filter(|pointer| is_seen_as_numbers && is_record(pointer));
        for pointer in flows.map(|flow| flow.value).filter(|value| !is_record(value)).chain(cast) {
            let shapes = origins.pointed(pointer, &scope);
            let base = match shapes.first().filter(|_| shapes.len() == 1 && !pointer.is_constant()) {
                Some(Shape::Words(_) | Shape::Opaque) => "0",
                Some(Shape::Record(_)) if is_record(pointer.uncast()) => "@",
                _ => continue,
            };
            let view = shapes.iter().map(|shape| shape.view(base)).collect::<String>();
            let template =
                format!("__extension__({{ {} @ = ($0); errflow_note(@, {view}); @; }})", scope.auto());
            sites.push(scope.site(pointer, &template, &[pointer]));
        }
    });
    sites
}
