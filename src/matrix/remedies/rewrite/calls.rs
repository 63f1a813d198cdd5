//! Tells a stub when the program is in one of the calls that it stands in for.

use super::site::{Scope, Site};
use crate::syntax::{Kind, Node};

/// The clean-up runs after the call, whether or not that has a value.
const GUARDED: &str =
    "__extension__({ int @ __attribute__((cleanup(errflow_leave))) = errflow_enter(); $0; })";

pub fn guard(node: &Node, names: &[&[&str]], scope: &Scope) -> Option<Site> {
    let is_named = |name: &str| names.iter().any(|group| group.contains(&name));
    // `sinf` goes with `sin`.
    let is_wanted =
        is_named(&node.name) || node.ty.is_float() && node.name.strip_suffix('f').is_some_and(is_named);
    (node.kind == Kind::Call && is_wanted).then(|| scope.site(node, GUARDED, &[node]))
}
