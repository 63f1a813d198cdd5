//! Rewrites preprocessed source so that one thing no longer depends on the platform. No I/O.
//!
//! Each rewrite is a list of sites, any of which can be left out. That is how a cause gets its line.

mod alignment;
mod arithmetic;
mod byte_order;
mod calls;
mod evaluation;
mod formats;
mod layout;
mod long_double;
mod padding;
mod site;
mod sizes;
mod undefined;
mod width;

pub use byte_order::{Origins, Reach};
pub use site::{Parsed, Site, Sizes, Spot};

use crate::syntax::{Node, Spliced, Width};
use site::Scope;
use std::cmp::Reverse;

const PRELUDE: &str = include_str!("../../../../runtime/matrix/prelude.h");

/// A change to the source that removes one dependence on the platform.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rewrite {
    /// Each floating-point operation is rounded by itself, and hidden from the optimiser.
    Rounding,
    SignedChar,
    Wrapping,
    LeftToRight,
    /// What has this width has half its bits.
    Narrow(Width),
    IntForLong,
    /// Formats fit their arguments, where they would with another size of this width.
    FitFormats(Width),
    /// Memory that is seen in two widths looks little-endian.
    SwapBytes(Reach),
    /// Pointers may have any address. Unless it `acts`, the code changes in the same way to no effect.
    Unaligned {
        acts: bool,
    },
    /// 8-byte members are aligned to 8.
    AlignMembers,
    /// A bit-field without a name aligns its struct.
    AlignUnnamed,
    /// Structs follow gcc's rules instead of Microsoft's.
    GccLayout,
    AsDouble,
    /// A real that is out of range becomes the same integer everywhere.
    Conversions,
    Shifts,
    /// Arrays and blocks have room after them.
    Padding,
    /// A stub acts only during these calls.
    Calls(&'static [&'static [&'static str]]),
}

impl Rewrite {
    /// Whether it changes types, on which all units must agree.
    pub fn changes_types(self) -> bool {
        matches!(
            self,
            Self::IntForLong
                | Self::AlignMembers
                | Self::AlignUnnamed
                | Self::GccLayout
                | Self::SwapBytes(Reach::Records)
        )
    }

    /// How far it follows pointers, if it needs [`Origins`].
    pub fn reach(self) -> Option<Reach> {
        if let Self::SwapBytes(reach) = self { Some(reach) } else { None }
    }

    /// The sites in a parsed file. The first that matters is the one to report.
    pub fn sites(self, file: &Parsed, origins: Option<&Origins>) -> Vec<Site> {
        let mut sites = match self {
            Self::Rounding => search(file, arithmetic::rounding),
            Self::SignedChar => search(file, arithmetic::signed_char),
            Self::Wrapping => search(file, arithmetic::wrapping),
            Self::LeftToRight => search(file, evaluation::left_to_right),
            Self::Narrow(width) => search(file, |node, scope| width::narrow(node, width, scope)),
            Self::IntForLong => layout::int_for_long(file),
            Self::FitFormats(width) => search(file, |node, scope| formats::fit(node, width, scope)),
            Self::SwapBytes(_) => origins.map(|origins| byte_order::sites(file, origins)).unwrap_or_default(),
            Self::Unaligned { acts } => search(file, |node, scope| alignment::loosen(node, acts, scope)),
            Self::AlignMembers => {
                layout::align_members(file).into_iter().chain(search(file, layout::align_of)).collect()
            }
            Self::AlignUnnamed => layout::align_unnamed(file),
            Self::GccLayout => layout::gcc_layout(file),
            Self::AsDouble => search(file, long_double::as_double),
            Self::Conversions => search(file, undefined::conversion),
            Self::Shifts => search(file, undefined::shift),
            Self::Padding => padding::arrays(file).into_iter().chain(search(file, padding::block)).collect(),
            Self::Calls(names) => search(file, |node, scope| calls::guard(node, names, scope)),
        };
        sites.retain(|site| !site.splice.range.is_empty() && site.splice.range.end <= file.text.len());
        sites.sort_by_key(|site| (site.splice.range.start, Reverse(site.splice.range.end)));
        if matches!(self, Self::Narrow(_) | Self::AsDouble) {
            // Any later use could cut the excess bits off, but the user wants to know where they arise.
            sites.reverse();
        }
        sites
    }

    /// The changes that its sites rely on, and that are never left out.
    pub fn supports(self, file: &Parsed, origins: Option<&Origins>) -> Vec<Site> {
        match self {
            Self::IntForLong => search(file, formats::shorten),
            Self::Padding => padding::sizes(file),
            _ => origins.map(|origins| byte_order::notes(file, origins)).unwrap_or_default(),
        }
    }
}

fn search(file: &Parsed, site: impl Fn(&Node, &Scope) -> Option<Site>) -> Vec<Site> {
    let mut sites = Vec::new();
    file.walk(&mut |node, scope| sites.extend(site(node, &scope)));
    sites
}

/// The text with `sites` rewritten. They may lie within each other.
pub fn apply(text: &[u8], sites: &[Site]) -> Vec<u8> {
    let mut sites: Vec<_> = sites.iter().collect();
    // Of two sites of one expression, one that takes it apart would leave no room for the other.
    sites.sort_by_key(|site| !site.is_wrapper());
    Spliced::new(PRELUDE, text, sites.iter().map(|site| &site.splice).collect()).text
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::Piece;

    const TEXT: &[u8] = b"a * b + c";

    fn site(range: std::ops::Range<usize>) -> Site {
        let pieces = vec![Piece::Text("f(".into()), Piece::Source(range.clone()), Piece::Text(")".into())];
        let spot = Spot { file: "a.c".into(), line: 1, function: None, token: String::new() };
        Site::new(spot, range, pieces)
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
    fn a_site_that_takes_an_expression_apart_goes_within_one_that_wraps_it() {
        let apart = Site::new(site(0..5).spot, 0..5, vec![Piece::Source(4..5)]);
        assert_eq!(rewritten(&[apart, site(0..5)]), "f(b)+c");
    }

    #[test]
    fn any_site_can_be_left_out() {
        assert_eq!(rewritten(&[site(0..5)]), "f(a*b)+c");
        assert_eq!(rewritten(&[]), "a*b+c");
    }
}
