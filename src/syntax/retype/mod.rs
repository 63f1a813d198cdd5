//! Works out what else must change if a `double` becomes a `float`, in all the code that was compiled,
//! whether it runs or not. These files are pure.
//!
//! Each place whose type has a `double` in it is a slot. Slots that must have one type are united, and one
//! that cannot change is pinned, with the reason. What is not understood pins what it touches.

mod allocators;
mod bystanders;
mod calls;
mod clocks;
mod declarations;
mod edits;
mod expressions;
mod interfaces;
mod printing;
mod sizes;
mod skipped;
mod slots;
mod spelling;
mod templates;
#[cfg(test)]
mod tests;
mod tricks;
mod walker;

pub use edits::{Group, GroupId, Retyping};
pub use slots::Declared;

use super::items::Items;
use spelling::Sources;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use walker::Walker;

/// All the code that a change of type must agree with.
#[derive(Default)]
pub struct Project {
    pub units: Vec<Items>,
    /// The text of each file that may be edited.
    pub files: BTreeMap<Arc<str>, Vec<u8>>,
    /// The macros that the compiler's flags define as `double`.
    pub double_macros: BTreeSet<String>,
    /// The files that are compiled into a library, whose users are unknown.
    pub library_files: BTreeSet<Arc<str>>,
    /// The text of each source and header of the subject that the build does not compile.
    pub bystanders: BTreeMap<String, Vec<u8>>,
}

impl Project {
    pub fn retype(&self) -> Retyping {
        let items = || self.units.iter().flat_map(|unit| &unit.declarations);
        let mut walker = Walker { sources: Sources::new(self), ..Walker::default() };
        items().for_each(|item| item.each(&mut |item| walker.learn_alias(item)));
        for unit in &self.units {
            walker.declare_all(&unit.declarations, None, "");
        }
        walker.learn_templates(items());
        walker.pin_interfaces(self);
        items().for_each(|item| walker.statement(item));
        walker.pin_loose_sizes();
        walker.pin_tricks();
        walker.pin_clocks();
        walker.pin_escaped_records();
        walker.consider_skipped(self);
        Retyping::new(walker)
    }
}
