//! The short form of a report whose findings are edits of the source. This file is pure.

use super::Table;

/// What text and Markdown show in place of a report's diagnostics and tables, unless all is asked for.
pub struct Brief {
    /// The most telling come first.
    pub excerpts: Vec<Excerpt>,
    pub tables: Vec<Table>,
}

/// One line of source, with the edits of it that are reported.
pub struct Excerpt {
    /// Its place, in words.
    pub title: String,
    pub source: String,
    pub variants: Vec<Variant>,
}

/// One edit of a line.
pub struct Variant {
    /// The line as it then reads.
    pub source: String,
    /// What is to be said of it, in a line each.
    pub notes: Vec<String>,
}

impl Excerpt {
    /// Gives it as the lines of a diff, each with its sign. A note has a space for one.
    pub fn lines(&self) -> Vec<(char, &str)> {
        let mut lines = vec![('-', &*self.source)];
        for Variant { source, notes } in &self.variants {
            lines.push(('+', source));
            lines.extend(notes.iter().map(|note| (' ', &**note)));
        }
        lines
    }
}
