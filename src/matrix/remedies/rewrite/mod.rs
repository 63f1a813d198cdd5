//! Rewrites preprocessed source so that one thing no longer depends on the platform. No I/O.
//!
//! Each rewrite is a list of sites, any of which can be left out. That is how a cause gets its line.

mod arithmetic;
mod byte_order;
mod calls;
mod evaluation;
mod width;

use crate::syntax::{Kind, Node, Piece, Splice, Spliced, Width};
use std::cmp::Reverse;
use std::sync::Arc;

const PRELUDE: &str = include_str!("../../../../runtime/matrix/prelude.h");

/// A change to the source that removes one dependence on the platform.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rewrite {
    /// Each floating-point operation is rounded by itself, and hidden from the optimiser.
    Rounding,
    SignedChar,
    Wrapping,
    LeftToRight,
    /// What has this width has 32 bits.
    Narrow(Width),
    /// Memory that is seen in two widths looks little-endian.
    SwapBytes,
    /// A stub acts only during these calls.
    Calls(&'static [&'static [&'static str]]),
}

/// The place in the user's source that a site comes from.
#[derive(Clone)]
pub struct Spot {
    pub file: Arc<str>,
    pub line: u32,
    pub function: Option<String>,
    /// The operator or the name to mark on the line.
    pub token: String,
}

/// One expression that a rewrite changes.
pub struct Site {
    pub spot: Spot,
    splice: Splice,
}

/// The function that is being searched.
struct Scope<'a> {
    function: &'a Node,
    text: &'a [u8],
    is_cxx: bool,
}

impl Scope<'_> {
    /// In `template`, `$0` to `$9` stand for `parts`, and `@` for a name that is this site's own.
    fn site(&self, node: &Node, template: &str, parts: &[&Node]) -> Site {
        let template = template.replace('@', &format!("errflow_{}_{}_", node.range.start, node.range.end));
        let mut texts = template.split('$');
        let mut pieces = vec![Piece::Text(texts.next().unwrap_or_default().into())];
        for text in texts {
            let part = parts[usize::from(text.as_bytes()[0] - b'0')];
            pieces.extend([Piece::Source(part.range.clone()), Piece::Text(text[1..].into())]);
        }
        self.site_of(node, pieces)
    }

    fn site_of(&self, node: &Node, pieces: Vec<Piece>) -> Site {
        // An expression over several lines is best found by its operator.
        let line = node.operands().map_or(node.line, |(_, right)| right.line);
        let (function, token) = (Some(self.function.name.clone()), node.bare().name.clone());
        Site {
            spot: Spot { file: Arc::clone(&node.file), line, function, token },
            splice: Splice { range: node.range.clone(), pieces },
        }
    }

    fn text_of(&self, node: &Node) -> &[u8] {
        self.text.get(node.range.clone()).unwrap_or_default()
    }
}

impl Rewrite {
    /// The sites in a parsed file. The first that matters is the one to report.
    pub fn sites(self, declarations: &[Node], text: &[u8], is_cxx: bool) -> Vec<Site> {
        let mut sites = Vec::new();
        for node in declarations {
            match node.kind {
                Kind::Function => self.search(node, &Scope { function: node, text, is_cxx }, &mut sites),
                Kind::Other | Kind::Field => sites.extend(self.sites(&node.children, text, is_cxx)),
                _ => {}
            }
        }
        sites.retain(|site| {
            site.splice.range.start < site.splice.range.end && site.splice.range.end <= text.len()
        });
        sites.sort_by_key(|site| (site.splice.range.start, Reverse(site.splice.range.end)));
        if matches!(self, Self::Narrow(_)) {
            // Any later use could cut the excess bits off, but the user wants to know where they arise.
            sites.reverse();
        }
        sites
    }

    fn search(self, node: &Node, scope: &Scope, sites: &mut Vec<Site>) {
        if node.kind == Kind::Static {
            return;
        }
        sites.extend(match self {
            Self::Rounding => arithmetic::rounding(node, scope),
            Self::SignedChar => arithmetic::signed_char(node, scope),
            Self::Wrapping => arithmetic::wrapping(node, scope),
            Self::LeftToRight => evaluation::left_to_right(node, scope),
            Self::Narrow(width) => width::narrow(node, width, scope),
            Self::SwapBytes => byte_order::swap(node, scope),
            Self::Calls(names) => calls::guard(node, names, scope),
        });
        if node.kind != Kind::SizeOf {
            node.children.iter().for_each(|child| self.search(child, scope, sites));
        }
    }
}

/// The text with `sites` rewritten. They may lie within each other.
pub fn apply(text: &[u8], sites: &[Site]) -> Vec<u8> {
    Spliced::new(PRELUDE, text, sites.iter().map(|site| &site.splice).collect()).text
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &[u8] = b"a * b + c";

    fn site(range: std::ops::Range<usize>) -> Site {
        let pieces = vec![Piece::Text("f(".into()), Piece::Source(range.clone()), Piece::Text(")".into())];
        let spot = Spot { file: "a.c".into(), line: 1, function: None, token: String::new() };
        Site { spot, splice: Splice { range, pieces } }
    }

    fn rewritten(sites: &[Site]) -> String {
        let text = String::from_utf8(apply(TEXT, sites)).unwrap();
        text.strip_prefix(PRELUDE).unwrap().split_whitespace().collect()
    }

    #[test]
    fn sites_may_lie_within_each_other() {
        assert_eq!(rewritten(&[site(0..9), site(0..5)]), "f(f(a*b)+c)");
    }

    #[test]
    fn any_site_can_be_left_out() {
        assert_eq!(rewritten(&[site(0..5)]), "f(a*b)+c");
        assert_eq!(rewritten(&[]), "a*b+c");
    }
}
