//! What a build did that limits or changes the analysis, and that the user should know.

use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Notice {
    FastMath {
        flags: Vec<String>,
    },
    ForeignObject {
        path: String,
    },
    ForeignArchive {
        path: String,
        members: Vec<String>,
    },
    ForeignLibrary {
        path: String,
    },
    /// Code whose effect the instrumenter cannot follow.
    Unmodelled {
        what: String,
        count: u64,
    },
}

impl Notice {
    /// Whether a drop-in compiler says it on stderr. The others would recur on nearly every command.
    pub fn is_warning(&self) -> bool {
        matches!(self, Self::FastMath { .. } | Self::ForeignObject { .. } | Self::ForeignArchive { .. })
    }

    pub fn path_mut(&mut self) -> Option<&mut String> {
        match self {
            Self::ForeignObject { path }
            | Self::ForeignArchive { path, .. }
            | Self::ForeignLibrary { path } => Some(path),
            _ => None,
        }
    }

    /// Says each thing once, in an order that does not depend on how a parallel build was scheduled.
    pub fn merge(notices: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut merged: Vec<Self> = Vec::new();
        for notice in notices {
            if !merged.iter_mut().any(|earlier| earlier.absorb(&notice)) {
                merged.push(notice);
            }
        }
        merged.sort_by_cached_key(|notice| (!notice.is_warning(), notice.to_string()));
        merged
    }

    fn absorb(&mut self, other: &Self) -> bool {
        match (self, other) {
            (Self::FastMath { flags }, Self::FastMath { flags: more }) => {
                flags.extend_from_slice(more);
                flags.sort();
                flags.dedup();
                true
            }
            (Self::Unmodelled { what, count }, Self::Unmodelled { what: same, count: more })
                if what == same =>
            {
                *count = count.saturating_add(*more);
                true
            }
            (this, other) => this == other,
        }
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const UNSEEN: &str = "not compiled by errflow, so its arithmetic is not analysed";
        const SHOWN: usize = 3;
        match self {
            Self::FastMath { flags } => write!(
                f,
                "compiled with strict arithmetic, without {}; results may differ from a fast-math build",
                flags.join(" ")
            ),
            Self::ForeignObject { path } | Self::ForeignLibrary { path } => {
                write!(f, "{path} was {UNSEEN}; rebuild it with errflow to include it")
            }
            Self::ForeignArchive { path, members } => {
                let mut names = members[..members.len().min(SHOWN)].join(", ");
                if members.len() > SHOWN {
                    names += &format!(" and {} more", members.len() - SHOWN);
                }
                write!(
                    f,
                    "{path} holds code ({names}) that was {UNSEEN}; rebuild it with errflow to include it"
                )
            }
            Self::Unmodelled { what, count } => {
                let places = if *count == 1 { "place" } else { "places" };
                write!(f, "error is not followed through {what} ({count} {places})")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merging_adds_counts_and_drops_repeats() {
        let asm = |count| Notice::Unmodelled { what: "inline assembly".into(), count };
        let object = || Notice::ForeignObject { path: "a.o".into() };
        assert_eq!(Notice::merge([asm(1), object(), asm(2), object()]), [object(), asm(3)]);
    }
}
