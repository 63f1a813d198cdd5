//! What the numbers on a tape stand for in the source. Each compiled file brings its part. This file is pure.

use crate::approx::abi::{Kind, Node, PlaceKey};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// What `--function` puts before a name: for the function that calls it, and for that one's variables.
pub const DRIVER: &str = "errflow_call_";
pub const OWN_PREFIX: &str = "errflow_";

/// What sort of thing a place is.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Nature {
    /// A number, or all the elements of an array or of one field.
    Number,
    Pointer,
    /// A `const` number, whose uses the compiler may have folded.
    Constant,
    /// What a function returns that is not defined in the caller's file.
    Result,
    /// A real that one of the user's functions returns.
    Return,
    Function,
    Block,
    /// The part of a line that is in one block of code, if it reads a real.
    Line,
    #[default]
    Hidden,
}

/// The name that gives a place its type. For what a pointer points to, it is the pointer's.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Declaration {
    pub file: PathBuf,
    pub line: u32,
    pub name: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "PlaceKey")]
struct StoredKey(u64);

/// A variable, a function or a block of the source, about which a run keeps counts.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Place {
    /// The same in every build, and for each copy that a header makes.
    #[serde(with = "StoredKey")]
    pub key: PlaceKey,
    pub nature: Nature,
    /// Such as `x`, `p.x` and `m->data[]`.
    pub name: String,
    /// The struct variable that it is a field of.
    pub whole: Option<String>,
    pub function: String,
    pub file: PathBuf,
    pub line: u32,
    pub declaration: Declaration,
    /// Whether it is the elements of an array, a block or a container.
    pub is_array: bool,
    pub kind: u8,
    pub sign: u8,
}

impl Place {
    /// Its name as `--inject-into` takes it, such as `solve:x`.
    pub fn full_name(&self) -> String {
        qualified(&self.function, &self.name)
    }

    pub fn is_region(&self) -> bool {
        matches!(self.nature, Nature::Function | Nature::Block)
    }

    pub fn is_real(&self) -> bool {
        Kind::of(self.kind).is_real()
    }
}

/// Puts a function's name before that of its variable. A global has no function.
pub fn qualified(function: &str, name: &str) -> String {
    if function.is_empty() { name.into() } else { format!("{function}:{name}") }
}

/// The position of a [`Place`] in its table, which an assignment's node has for its site.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct PlaceId(pub u32);

/// The position of a [`Site`] in its table. 0 stands for none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SiteId(pub u32);

/// One of the directions in which a branch can go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Way {
    pub site: SiteId,
    /// Counts the branch's ways in the order of [`Site::chances`].
    pub index: usize,
}

/// A position in the source at which the program branches, calls or uses a value.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Site {
    /// An index into the table's files.
    pub file: usize,
    pub line: u32,
    pub column: u32,
    /// What is called there.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub callee: String,
    /// How likely each way is: true and false, or a switch's default and then its cases.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub chances: Vec<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cases: Option<Vec<u64>>,
}

impl Site {
    /// The way that a branch goes on this value.
    pub fn way(&self, value: u64) -> usize {
        match &self.cases {
            Some(cases) => cases.iter().position(|&case| case == value).map_or(0, |index| index + 1),
            None => usize::from(value == 0),
        }
    }

    pub fn chance(&self, way: usize) -> f64 {
        self.chances.get(way).copied().unwrap_or(0.5)
    }

    pub fn ways(&self) -> usize {
        self.cases.as_ref().map_or(2, |cases| cases.len() + 1)
    }
}

/// The files, places and sites that a tape refers to by number.
#[derive(Default, Serialize, Deserialize)]
pub struct Table {
    pub files: Vec<PathBuf>,
    pub places: Vec<Place>,
    pub sites: Vec<Site>,
}

impl Table {
    /// Joins a process's units. Place 0 and site 0 stand for none.
    pub fn parse(lines: &[u8]) -> Option<Self> {
        let mut all = Self {
            files: vec![PathBuf::new()],
            places: vec![Place::default()],
            sites: vec![Site::default()],
        };
        for unit in serde_json::Deserializer::from_slice(lines).into_iter::<Self>() {
            let (unit, first_file) = (unit.ok()?, all.files.len());
            all.sites
                .extend(unit.sites.into_iter().map(|site| Site { file: first_file + site.file, ..site }));
            all.files.extend(unit.files);
            all.places.extend(unit.places);
        }
        Some(all)
    }

    /// The way that a decision on the tape went.
    pub fn way_of(&self, node: &Node) -> Way {
        Way { site: SiteId(node.site), index: self.site(SiteId(node.site)).way(node.value) }
    }

    pub fn site(&self, site: SiteId) -> &Site {
        self.sites.get(site.0 as usize).unwrap_or(&self.sites[0])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sites_keep_their_files_when_units_are_joined() {
        let unit = |file: &str| {
            let unit = Table { files: vec![file.into()], places: Vec::new(), sites: vec![Site::default()] };
            serde_json::to_string(&unit).unwrap() + "\n"
        };
        let table = Table::parse((unit("a.c") + &unit("b.c")).as_bytes()).unwrap();
        let files = [1, 2, 99].map(|site| table.files[table.site(SiteId(site)).file].to_str().unwrap());
        assert_eq!(files, ["a.c", "b.c", ""]);
        assert!(Table::parse(b"{").is_none());
    }

    #[test]
    fn the_first_way_is_true_or_the_default() {
        assert_eq!([1, 0].map(|value| Site::default().way(value)), [0, 1]);
        let switch = Site { cases: Some(vec![5, 9]), ..Site::default() };
        assert_eq!([7, 5, 9].map(|value| switch.way(value)), [0, 1, 2]);
    }
}
