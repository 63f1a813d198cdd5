//! Reads and writes through `memcpy`, which allows any address and any type behind it. This file is pure.

use super::repairs::Line;
use crate::fix::proposal::Proposal;
use crate::fix::results::Method;
use crate::fix::source::{Function, same};
use crate::patch::Edit;
use crate::syntax::{Class, Kind, Node};

/// The pointer through which a node reaches a number of several bytes.
fn pointer_of(node: &Node) -> Option<&Node> {
    let is_access =
        matches!((node.kind, &*node.name), (Kind::Subscript | Kind::Member, _) | (Kind::Prefix, "*"));
    let pointer = node.children.first().filter(|pointer| is_access && pointer.range != node.range)?;
    let is_wide = node.ty.is_number() && node.ty.size > 1 && !node.ty.is_volatile;
    (is_wide && matches!(pointer.bare().ty.class, Class::Pointer(_))).then_some(pointer)
}

/// The helpers that an access needs, and the edits of the access itself.
fn through_bytes(function: &Function, node: &Node) -> Option<Vec<Edit>> {
    let (source, pointer) = (function.source, pointer_of(node)?);
    let ty = node.ty.spelling();
    let [load, store] = ["load", "store"]
        .map(|verb| source.new_name(&format!("{verb}_{}", ty.trim_end_matches("_t").replace(' ', "_"))));
    // The cast of a misaligned pointer is itself undefined, so the helper gets what was cast.
    let address = match node.kind {
        Kind::Prefix if pointer.uncast().ty.element().is_some() => source.spelling(pointer.uncast())?,
        Kind::Prefix => source.spelling(pointer)?,
        _ => format!("&{}", source.spelling(node)?),
    };
    let has_kin = |other: &Function| {
        other.nodes.iter().any(|it| pointer_of(it).is_some() && it.ty.name == node.ty.name)
    };
    let first = source.functions().find(has_kin)?;
    let lines = |lines: &[&str]| Vec::from_iter(lines.iter().map(|line| first.layout().indent + line));
    let loader = first.helper(
        "Reads from any address, whatever is stored there.",
        &format!("{ty} {load}(const void *from)"),
        &lines(&[&format!("{ty} value;"), "memcpy(&value, from, sizeof value);", "return value;"]),
    );
    let storer = first.helper(
        "Writes to any address, whatever is stored there.",
        &format!("void {store}(void *to, {ty} value)"),
        &lines(&["memcpy(to, &value, sizeof value);"]),
    );
    let user = function.ancestors(node).find(|outer| outer.kind != Kind::Parentheses)?;
    let edits = match user.operands() {
        _ if user.kind == Kind::Implicit => {
            vec![loader, Edit::new(node.range.clone(), format!("{load}({address})"))]
        }
        Some((target, value)) if same(target.bare(), node) && same(function.statement_of(user), user) => {
            let (head, end) = (user.range.start..value.range.start, user.range.end);
            match user.name.strip_suffix('=')? {
                "" => {
                    vec![storer, Edit::new(head, format!("{store}({address}, ")), Edit::insertion(end, ")")]
                }
                operator if user.kind == Kind::Compound && function.is_pure(node) => {
                    let [open, close] = if matches!(value.bare().kind, Kind::Binary | Kind::Choice) {
                        ["(", "))"]
                    } else {
                        ["", ")"]
                    };
                    let text = format!("{store}({address}, {load}({address}) {operator} {open}");
                    vec![loader, storer, Edit::new(head, text), Edit::insertion(end, close)]
                }
                _ => return None,
            }
        }
        _ => return None,
    };
    Some(first.include("string.h").into_iter().chain(edits).collect())
}

pub fn propose(line: &Line) -> Vec<Option<Proposal>> {
    let function = line.function;
    let with = |nodes: &mut dyn Iterator<Item = &Node>| {
        let mut edits: Vec<Edit> = Vec::new();
        for own in nodes.filter_map(|node| through_bytes(function, node)) {
            // An access within another's address stays as it is.
            let is_nested = |edit: &Edit| {
                !edit.range.is_empty()
                    && edits.iter().any(|outer| crate::syntax::tokens::holds(&outer.range, &edit.range))
            };
            if !own.iter().any(is_nested) {
                edits.extend(Vec::from_iter(own.into_iter().filter(|edit| !edits.contains(edit))));
            }
        }
        line.proposal(Method::CopyBytes, "copy the bytes with `memcpy`".into(), edits)
    };
    let is_cast = |node: &&Node| pointer_of(node).is_some_and(|pointer| pointer.bare().kind == Kind::Cast);
    let whole = Line { range: function.node.range.clone(), ..*line };
    vec![with(&mut line.nodes().filter(is_cast)), with(&mut line.nodes()), with(&mut whole.nodes())]
}
