//! Which parts of the source the user wants mutated.

use super::outline::Outline;
use crate::failure::{Failure, Result};
use crate::mutate::options::Options;
use crate::subject::Harness;
use globset::{Glob, GlobSet, GlobSetBuilder};
use std::collections::HashMap;
use std::ops::Range;

/// The files, functions and changed lines to which the user has limited the mutants.
pub struct Selection {
    files: GlobSet,
    functions: Vec<String>,
    /// The lines of each file that differ from a git revision.
    changed: Option<HashMap<String, Vec<Range<usize>>>>,
}

impl Selection {
    pub fn new(options: &Options, harness: &Harness) -> Result<Self> {
        let mut files = GlobSetBuilder::new();
        let bad = |error| {
            Failure::usage(format!("bad pattern for --files: {error}"))
                .help("write it as for a shell, such as 'src/*.c'")
        };
        for pattern in
            options.files.iter().map(|pattern| pattern.trim_start_matches("./").trim_end_matches('/'))
        {
            for form in [pattern.into(), format!("**/{pattern}"), format!("{pattern}/**")] {
                files.add(Glob::new(&form).map_err(bad)?);
            }
        }
        let changed = options.diff.as_ref().map(|revision| changes(harness, revision)).transpose()?;
        Ok(Self { files: files.build().map_err(bad)?, functions: options.functions.clone(), changed })
    }

    pub fn has_file(&self, name: &str) -> bool {
        (self.files.is_empty() || self.files.is_match(name))
            && self.changed.iter().all(|changed| changed.contains_key(name))
    }

    pub fn has(&self, outline: &Outline, offset: usize) -> bool {
        let is_named =
            |name: &str| self.functions.iter().any(|wanted| wanted.rsplit("::").next() == Some(name));
        let is_changed =
            |lines: &Vec<Range<usize>>| lines.iter().any(|lines| lines.contains(&outline.line_of(offset)));
        (self.functions.is_empty() || outline.function_at(offset).is_some_and(is_named))
            && self.changed.iter().all(|changed| changed.get(&outline.name).is_some_and(is_changed))
    }
}

fn changes(harness: &Harness, revision: &str) -> Result<HashMap<String, Vec<Range<usize>>>> {
    #[rustfmt::skip]
    let words = [
        "git", "--no-optional-locks", "-c", "core.quotePath=false", "diff-index", "--patch", "--relative", "--no-prefix",
        "--no-ext-diff", "--unified=0", "--end-of-options", revision, "--",
    ];
    let patch = harness.tool(&words.map(Into::into), &harness.subject.root).map_err(|failure| {
        Failure::usage(format!("cannot compare with `{revision}`: {}", failure.message))
            .help("name a commit of the subject's git repository")
    })?;
    let (mut changed, mut file) = (HashMap::<String, Vec<_>>::new(), String::new());
    for line in String::from_utf8_lossy(&patch).lines() {
        if let Some(name) = line.strip_prefix("+++ ") {
            file = name.trim_end_matches('\t').into();
        } else if let Some(lines) = hunk(line) {
            changed.entry(file.clone()).or_default().push(lines);
        }
    }
    Ok(changed)
}

/// Reads the range of new lines from a hunk's header, such as `@@ -3,2 +4,5 @@`.
fn hunk(line: &str) -> Option<Range<usize>> {
    let numbers = line.strip_prefix("@@ ")?.split(' ').nth(1)?.strip_prefix('+')?;
    let (start, count) = numbers.split_once(',').unwrap_or((numbers, "1"));
    let start = start.parse().ok()?;
    Some(start..start + count.parse::<usize>().ok()?)
}
