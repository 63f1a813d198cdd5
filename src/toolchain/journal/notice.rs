//! What a build did that limits or changes the analysis, and that the user should know.

use serde::{Deserialize, Serialize};
use std::fmt;

/// Something about a build that the user should be told.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Notice {
    FastMath { flags: Vec<String> },
    ForeignObjects { paths: Vec<String> },
    ForeignArchive { path: String, members: Vec<String> },
    ForeignLibrary { path: String },
    ReadsExceptionFlags,
}

impl Notice {
    /// Whether a drop-in compiler says it on stderr. The others would recur on nearly every command.
    pub fn is_warning(&self) -> bool {
        matches!(self, Self::FastMath { .. } | Self::ForeignObjects { .. } | Self::ForeignArchive { .. })
    }

    pub fn paths_mut(&mut self) -> &mut [String] {
        match self {
            Self::ForeignObjects { paths } => paths,
            Self::ForeignArchive { path, .. } | Self::ForeignLibrary { path } => std::slice::from_mut(path),
            _ => &mut [],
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
            (Self::FastMath { flags: known }, Self::FastMath { flags: more })
            | (Self::ForeignObjects { paths: known }, Self::ForeignObjects { paths: more }) => {
                known.extend_from_slice(more);
                known.sort();
                known.dedup();
                true
            }
            (this, other) => this == other,
        }
    }
}

fn first_few(names: &[String]) -> String {
    match names.split_at(names.len().min(3)) {
        (shown, []) => shown.join(", "),
        (shown, rest) => format!("{} and {} more", shown.join(", "), rest.len()),
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const UNSEEN: &str = "was not compiled by errflow, so its arithmetic is not analysed; \
                              build it with errflow too, which for Fortran needs code that flang 22 takes";
        match self {
            Self::FastMath { flags } => write!(
                f,
                "compiled with strict arithmetic, without {}; results may differ from a fast-math build",
                flags.join(" ")
            ),
            Self::ForeignObjects { paths } => write!(f, "the code in {} {UNSEEN}", first_few(paths)),
            Self::ForeignLibrary { path } => write!(f, "{path} {UNSEEN}"),
            Self::ReadsExceptionFlags => write!(f, "the program reads floating-point exception flags"),
            Self::ForeignArchive { path, members } => {
                write!(f, "{path} holds code ({}) that {UNSEEN}", first_few(members))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merging_joins_objects_and_drops_repeats() {
        let library = || Notice::ForeignLibrary { path: "libz.so".into() };
        let objects =
            |paths: &str| Notice::ForeignObjects { paths: paths.split(' ').map(Into::into).collect() };
        let merged = Notice::merge([library(), objects("b.o"), library(), objects("a.o"), objects("b.o")]);
        assert_eq!(merged, [objects("a.o b.o"), library()]);
        assert!(objects("a b c d e").to_string().starts_with("the code in a, b, c and 2 more was"));
    }
}
