//! Tells the compiler that a pointer may have any address.

use super::site::{Scope, Site};
use crate::syntax::{Class, Kind, Node};

/// `*p` becomes `*(unaligned T *)p`, and so do `p[i]` and `p->m`. Unless it `acts`, only the temporary is added.
pub fn loosen(access: &Node, acts: bool, scope: &Scope) -> Option<Site> {
    let is_access =
        matches!((access.kind, &*access.name), (Kind::Subscript | Kind::Member, _) | (Kind::Prefix, "*"));
    // The `this` of a plain member has no text.
    let pointer = access.children.first().filter(|pointer| is_access && pointer.range != access.range)?;
    let target = scope.file.complete(pointer.ty.element()?);
    let is_member_array =
        matches!(pointer.bare().ty.class, Class::Array(_)) && pointer.bare().kind != Kind::Reference;
    if target.size < 2 || is_member_array || pointer.is_constant() || scope.is_addressed {
        return None;
    }
    let attribute = if acts { "__attribute__((aligned(1)))" } else { "" };
    let template = format!(
        "(__extension__({{ {} @ = ($0); typedef __typeof__(*@) @t {attribute}; (@t *)@; }}))",
        scope.auto()
    );
    Some(scope.site(pointer, &template, &[pointer]))
}
