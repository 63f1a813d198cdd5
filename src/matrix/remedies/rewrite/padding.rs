//! Puts zeroed room after arrays and blocks, so that an access just beyond one meets nothing else.

use super::layout::innermost;
use super::site::{Parsed, Scope, Site, descendants};
use crate::syntax::{Class, Kind, Node, Piece};
use std::collections::HashMap;

/// This is in bytes.
const ROOM: u64 = 256;

/// The declarations of the arrays that can grow. One that is declared twice must keep its size.
fn growing(file: &Parsed) -> Vec<&Node> {
    let variables =
        || descendants(&file.declarations).filter(|node| matches!(node.kind, Kind::Local | Kind::Static));
    let mut declared = HashMap::new();
    for global in file.declarations.iter().filter(|node| node.kind == Kind::Static) {
        *declared.entry(&global.name).or_insert(0) += 1;
    }
    let can_grow = |node: &&Node| {
        let is_plain = !file.is_cxx || innermost(&node.ty).is_number();
        let is_alone = node.kind == Kind::Local || declared.get(&node.name).is_none_or(|&count| count == 1);
        matches!(node.ty.class, Class::Array(_)) && node.ty.size > 0 && is_plain && is_alone
    };
    variables().filter(can_grow).collect()
}

pub fn arrays(file: &Parsed) -> Vec<Site> {
    let site = |array: &&Node| {
        let Node { range, name, ty, .. } = array;
        let words = file.tokens(range);
        let is = |index: usize, text: &str| words.get(index).is_some_and(|word| file.text_of(word) == text);
        let named = (0..words.len()).find(|&at| is(at, name) && is(at + 1, "["))?;
        let mut depth = 0;
        let closing = (named + 1..words.len()).find(|&at| {
            depth += i32::from(is(at, "[")) - i32::from(is(at, "]"));
            depth == 0
        })?;
        let element = ty.element()?.size.max(1);
        let length = ty.size / element + ROOM.div_ceil(element);
        let mut pieces =
            vec![Piece::text(format!("{name}[{length}]")), Piece::Source(words[closing].end..range.end)];
        // An initial value, or static storage, would have zeroed the rest.
        if array.kind == Kind::Local && !(closing..words.len()).any(|at| is(at, "=") || is(at, "{")) {
            let (zeroed, size) = (format!("errflow_{}", words[named].start), ty.size);
            let call = format!("__builtin_memset((char *){name} + {size}, 0, {ROOM})");
            pieces.push(Piece::text(format!(", *{zeroed} = (__typeof__({zeroed})){call}")));
        }
        Some(Site::new(file.spot_of(&words[named])?, words[named].start..range.end, pieces))
    };
    growing(file).iter().filter_map(site).collect()
}

pub fn block(call: &Node, scope: &Scope) -> Option<Site> {
    let template = match (&*call.name, call.arguments().len()) {
        ("malloc", 1) => format!(
            "__extension__({{ errflow_size @n = ($0); char *@p = (char *)__builtin_malloc(@n + {ROOM}); \
             if (@p) __builtin_memset(@p + @n, 0, {ROOM}); (void *)@p; }})"
        ),
        ("calloc", 2) => format!("__builtin_calloc((errflow_size)($0) * ($1) + {ROOM}, 1)"),
        _ => return None,
    };
    Some(scope.site(call, &template, &call.arguments().iter().collect::<Vec<_>>()))
}

/// Each `sizeof` of an array variable keeps its value.
pub fn sizes(file: &Parsed) -> Vec<Site> {
    let site = |node: &Node| {
        let array = node.children.last()?.bare();
        let size = node.measured.as_ref()?.size;
        let is_variable = array.kind == Kind::Reference && matches!(array.ty.class, Class::Array(_));
        let text = Piece::text(format!("((errflow_size){size})"));
        let is_wanted = is_variable && file.text_of(&node.range).starts_with("sizeof");
        is_wanted.then(|| Some(Site::new(file.spot_of(&node.range)?, node.range.clone(), vec![text])))?
    };
    descendants(&file.declarations).filter(|node| node.kind == Kind::SizeOf).filter_map(site).collect()
}
