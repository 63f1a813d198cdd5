//! Findings that a team has accepted for now, so that only new ones fail a build.
//!
//! A finding is known by the text of its line and not by its number, so that edits elsewhere leave it known.

use super::Diagnostic;
use crate::failure::{Failure, OrCannot, Result};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::io::Read;
use std::{fs::File, path::Path};

/// Users keep these files, so every earlier version must stay readable.
const FORMAT: u32 = 1;

/// What a baseline knows a finding by.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Identity {
    analysis: String,
    file: String,
    rule: String,
    /// The text of the line, without white space.
    source: String,
    key: String,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    #[serde(flatten)]
    identity: Identity,
    count: usize,
}

#[derive(Deserialize)]
struct Written<Findings> {
    format: u32,
    findings: Findings,
}

/// The findings that have been accepted, and how many of each. The default stands for no baseline.
#[derive(Default)]
pub struct Baseline(Option<BTreeMap<Identity, usize>>);

impl Identity {
    pub fn all(analysis: &str, diagnostic: &Diagnostic) -> Vec<Self> {
        let with_key = |key: &str| Self {
            analysis: analysis.into(),
            file: diagnostic.subject.file.clone(),
            rule: diagnostic.rule.clone(),
            source: diagnostic.subject.source.iter().flat_map(|line| line.split_whitespace()).collect(),
            key: key.into(),
        };
        match &diagnostic.keys[..] {
            [] => vec![with_key("")],
            keys => keys.iter().map(|key| with_key(key)).collect(),
        }
    }
}

/// A name for each diagnostic, which it keeps from run to run. Twins are numbered.
pub(super) fn fingerprints<'a>(analysis: &str, all: impl Iterator<Item = &'a Diagnostic>) -> Vec<String> {
    let mut seen = std::collections::HashMap::new();
    let name = |diagnostic: &Diagnostic| {
        let identity = serde_json::to_vec(&Identity::all(analysis, diagnostic)[0]).unwrap_or_default();
        let hash = xxhash_rust::xxh3::xxh3_64(&identity) >> 16;
        match *seen.entry(hash).and_modify(|count| *count += 1).or_insert(1) {
            1 => format!("{hash:012x}"),
            number => format!("{hash:012x}-{number}"),
        }
    };
    all.map(name).collect()
}

impl Baseline {
    pub const FILE_NAME: &str = "errflow-baseline.json";

    pub fn read(path: &Path) -> Result<Self> {
        let help = |failure: Failure| failure.help("`errflow baseline` writes one from stored results");
        let (file, mut text) =
            (File::open(path).or_cannot("read the baseline", path).map_err(help)?, Vec::new());
        let mut reader = encoding_rs_io::DecodeReaderBytesBuilder::new().strip_bom(true).build(file);
        reader.read_to_end(&mut text).or_cannot("read", path)?;
        let bad = |error| help(Failure::usage(format!("{} is not a baseline: {error}", path.display())));
        let format =
            serde_json::from_slice::<Written<Option<serde::de::IgnoredAny>>>(&text).map_err(bad)?.format;
        if format > FORMAT {
            let message = format!("{} was written by a newer errflow, in format {format}", path.display());
            return Err(Failure::usage(message).help("upgrade errflow"));
        }
        let mut counts = BTreeMap::<_, usize>::new();
        for entry in serde_json::from_slice::<Written<Vec<Entry>>>(&text).map_err(bad)?.findings {
            let count = counts.entry(entry.identity).or_default();
            *count = count.saturating_add(entry.count);
        }
        Ok(Self(Some(counts)))
    }

    pub fn is_given(&self) -> bool {
        self.0.is_some()
    }

    /// Replaces what it has of one analysis, and says how many findings that now is.
    pub fn accept(&mut self, analysis: &str, diagnostics: &[Diagnostic]) -> usize {
        let counts = self.0.get_or_insert_default();
        counts.retain(|identity, _| identity.analysis != analysis);
        let findings = diagnostics.iter().filter(|diagnostic| diagnostic.is_finding());
        for identity in findings.clone().flat_map(|diagnostic| Identity::all(analysis, diagnostic)) {
            *counts.entry(identity).or_default() += 1;
        }
        findings.count()
    }

    /// One finding on each line, in order, so that version control shows what changed.
    pub fn text(&self) -> String {
        let line = |(identity, &count): (&Identity, _)| {
            format!("\n{}", serde_json::json!(Entry { identity: identity.clone(), count }))
        };
        let lines = self.0.iter().flatten().map(line).collect::<Vec<_>>().join(",");
        let text = format!("{{\"format\":{FORMAT},\"findings\":[{lines}\n]}}\n");
        super::printing::escape_json(&text, super::printing::steers)
    }

    /// Marks the findings that it has. Each of its entries excuses only as many as it counts.
    pub fn sift(&self, analysis: &str, diagnostics: impl IntoIterator<Item = Diagnostic>) -> Vec<Diagnostic> {
        let Some(mut left) = self.0.clone() else { return diagnostics.into_iter().collect() };
        let mark = |diagnostic: Diagnostic| {
            let mut take = |identity: &Identity| {
                left.get_mut(identity).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
            };
            let is_known =
                diagnostic.is_finding() && Identity::all(analysis, &diagnostic).iter().all(&mut take);
            Diagnostic { is_known, ..diagnostic }
        };
        let mut all: Vec<_> = diagnostics.into_iter().map(mark).collect();
        all.sort_by_key(|diagnostic| diagnostic.is_known);
        all
    }
}
