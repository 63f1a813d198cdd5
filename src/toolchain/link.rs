//! One link of a plain build, so that it can be made again with other objects.

use super::arguments::CommandLine;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    /// The whole command. A later `-o` overrides its own.
    pub words: Vec<OsString>,
    pub folder: OsString,
    /// Of what it made.
    pub hash: u64,
    pub size: u64,
}

impl Link {
    /// What it made, unless that is a library.
    pub fn executable(&self) -> Option<PathBuf> {
        let output =
            self.words.windows(2).rfind(|pair| pair[0] == "-o").map_or("a.out".as_ref(), |pair| &*pair[1]);
        let is_library = self.words.iter().any(|word| word == "-shared" || word == "-r");
        (!is_library).then(|| crate::paths::normalise(&Path::new(&self.folder).join(output)))
    }

    /// The files that it names, and the archives that `-l` finds under `-L`, each with its word's place.
    pub fn inputs(&self) -> Vec<(usize, PathBuf)> {
        let (line, folder) = (CommandLine::verbatim(&self.words[1..]), Path::new(&self.folder));
        let resolve = |word: &OsString| match word.to_str().and_then(|word| word.strip_prefix("-l")) {
            Some(name) => {
                let candidates = line.values("-L").into_iter().flat_map(|path| {
                    ["so", "a"].map(|extension| folder.join(path).join(format!("lib{name}.{extension}")))
                });
                candidates.into_iter().find(|file| file.is_file())
            }
            None => line.inputs().any(|input| input.path == *word).then(|| folder.join(word)),
        };
        self.words
            .iter()
            .enumerate()
            .skip(1)
            .filter_map(|(index, word)| Some((index, resolve(word)?)))
            .collect()
    }
}
