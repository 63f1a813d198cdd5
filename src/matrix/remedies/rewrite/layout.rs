//! Rewrites declarations, so that types have the layout that they have elsewhere.

use super::site::{Parsed, Scope, Site, Spot, descendants, fields, integer};
use crate::syntax::{Class, Field, Kind, Node, Piece, Type};
use std::ops::Range;

/// Old programs declare these themselves, and must go on agreeing with the system's headers.
const RETURN_LONG: [&str; 10] =
    ["atol", "strtol", "strtoul", "ftell", "lseek", "time", "clock", "random", "lrand48", "labs"];

/// What an array holds in the end, or else the type itself.
pub fn innermost(ty: &Type) -> &Type {
    match &ty.class {
        Class::Array(element) => innermost(element),
        _ => ty,
    }
}

/// Puts an attribute after the keyword of a struct or a union.
pub fn with_attribute(record: &Node, attribute: &str, blamed: &Field, file: &Parsed) -> Option<Site> {
    let keyword = ["struct", "union", "class"]
        .into_iter()
        .find(|word| file.text_of(&record.range).starts_with(word))?;
    let text = Piece::text(format!("{keyword} __attribute__(({attribute}))"));
    Some(Site::new(
        Spot::of_field(blamed),
        record.range.start..record.range.start + keyword.len(),
        vec![text],
    ))
}

pub fn align_members(file: &Parsed) -> Vec<Site> {
    let is_packed = |record: &&Node| {
        // The attribute may follow the closing brace.
        let after =
            file.text[record.range.end.min(file.text.len())..].iter().take_while(|&&byte| byte != b';');
        file.text_of(&(record.range.start..record.range.end + after.count())).contains("packed")
    };
    let is_wide = |field: &&Field| {
        field.bits.is_none() && innermost(&field.ty).is_number() && innermost(&field.ty).size == 8
    };
    let records = file.definitions().into_iter().filter(|record| !is_packed(record));
    let mut wide: Vec<_> = records.flat_map(|record| fields(&record.ty)).filter(is_wide).collect();
    // The members of one declaration start together.
    wide.dedup_by_key(|field| field.range.start);
    let site = |field: &Field| {
        let pieces = vec![Piece::text("__attribute__((aligned(8))) "), Piece::Source(field.range.clone())];
        Site::new(Spot::of_field(field), field.range.clone(), pieces)
    };
    wide.into_iter().map(site).collect()
}

/// `alignof` tells what a member of the type would get.
pub fn align_of(node: &Node, scope: &Scope) -> Option<Site> {
    let words: String = scope.text_of(node).split_whitespace().collect();
    let asked = words
        .strip_prefix("_Alignof(")
        .or(words.strip_prefix("alignof("))
        .filter(|_| node.kind == Kind::SizeOf)?;
    let is_named = node.children.last().is_some_and(|named| named.ty.is_number() && named.ty.size == 8);
    let is_wide = is_named || ["double)", "longlong)", "unsignedlonglong)"].contains(&asked);
    is_wide.then(|| scope.site(node, "((errflow_size)8)", &[]))
}

/// On Arm, the type of a bit-field without a name counts for the alignment of its struct.
pub fn align_unnamed(file: &Parsed) -> Vec<Site> {
    let site = |record: &Node| {
        let unnamed = fields(&record.ty).iter().filter(|field| field.bits.is_some() && field.name.is_empty());
        let widest = unnamed.max_by_key(|field| field.size)?;
        with_attribute(record, &format!("aligned({})", widest.size), widest, file)
    };
    file.definitions().into_iter().filter_map(site).collect()
}

/// Microsoft's rules start a new word wherever the size of the bit-fields' type changes.
pub fn gcc_layout(file: &Parsed) -> Vec<Site> {
    let site = |record: &Node| {
        let all = fields(&record.ty);
        let change = all
            .windows(2)
            .find(|pair| pair.iter().all(|field| field.bits.is_some()) && pair[0].size != pair[1].size);
        let blamed =
            change.map(|pair| &pair[1]).or(all.iter().find(|field| field.bits.is_some())).or(all.first())?;
        with_attribute(record, "gcc_struct", blamed, file)
    };
    file.definitions().into_iter().filter_map(site).collect()
}

/// Each `long` becomes an `int`, and each literal that an `int` can hold loses its `L`.
pub fn int_for_long(file: &Parsed) -> Vec<Site> {
    let replace = |range: Range<usize>, text: &str| {
        Some(Site::new(file.spot_of(&range)?, range, vec![Piece::text(text)]))
    };
    let is_borrowed = |node: &&Node| node.kind == Kind::Function && RETURN_LONG.contains(&&*node.name);
    let borrowed: Vec<_> =
        descendants(&file.declarations).filter(is_borrowed).map(|node| &node.range).collect();
    let mut sites = Vec::new();
    for Node { range, .. } in &file.declarations {
        let words = file.tokens(range);
        let is_specifier = |word: &Range<usize>| {
            ["long", "int", "signed", "unsigned", "double", "const", "volatile"].contains(&file.text_of(word))
        };
        for specifiers in words.split(|word| !is_specifier(word)) {
            let named = |name| specifiers.iter().filter(move |word| file.text_of(word) == name);
            let is_plain = named("long").count() == 1 && named("double").count() == 0;
            let long = named("long")
                .find(|long| is_plain && !borrowed.iter().any(|range| range.contains(&long.start)));
            sites.extend(
                long.and_then(|long| {
                    replace(long.clone(), if named("int").count() > 0 { "" } else { "int" })
                }),
            );
        }
    }
    for literal in descendants(&file.declarations).filter(|node| node.kind == Kind::Literal) {
        let text = file.text_of(&literal.range);
        if text.matches(['l', 'L']).count() == 1
            && integer(text).is_some_and(|value| value <= u32::MAX.into())
        {
            sites.extend(replace(literal.range.clone(), &text.replace(['l', 'L'], "")));
        }
    }
    sites
}
