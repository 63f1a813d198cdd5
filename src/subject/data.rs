//! The files that a subject's builds and runs may read.

use super::{Subject, scratch};
use crate::failure::{OrCannot, Result};
use crate::paths::{normalise, stays_inside};
use std::path::{Path, PathBuf};
use std::{fs, io::Read};
use xxhash_rust::xxh3::Xxh3;

impl Subject {
    /// The paths that the data sets name, from the subject's folder.
    fn named_data(&self) -> impl Iterator<Item = &Path> {
        self.datasets.iter().flat_map(|dataset| {
            let arguments =
                dataset.arguments.iter().map(Path::new).filter(|path| self.root.join(path).is_file());
            arguments.chain(dataset.inputs.iter().map(PathBuf::as_path))
        })
    }

    /// Copies the folder for a program made of source files. Returns whether it was too large, so
    /// that only what the data sets name is there.
    pub(super) fn copy_data(&self, tree: &Path) -> Result<bool> {
        if scratch::is_small(&self.root) {
            return scratch::copy(&self.root, tree, None).map(|()| false);
        }
        for path in self.named_data().filter(|path| stays_inside(path)) {
            let copy = normalise(&tree.join(path));
            fs::create_dir_all(copy.parent().unwrap_or(tree)).or_cannot("write to", tree)?;
            if !copy.exists() {
                scratch::copy(&self.root.join(path), &copy, None)?;
            }
        }
        Ok(true)
    }

    /// Changes when the recipe does, or a file that the program is made of or is known to read.
    ///
    /// Other files do not count, such as a log of errflow's own output.
    pub fn fingerprint(&self) -> u64 {
        let mut hash = Xxh3::new();
        hash.update(format!("{:?} {:?}", self.recipe, self.outputs).as_bytes());
        let commands = [&self.recipe.build, &self.recipe.run].into_iter().flatten();
        let words: Vec<_> = commands
            .flat_map(|text| text.split(|c: char| c.is_whitespace() || "<>;&|'\"".contains(c)))
            .collect();
        let stdin = self.datasets.iter().flat_map(|dataset| &dataset.stdin);
        let listed = self.recipe.sources.iter().chain(stdin).map(PathBuf::as_path).chain(self.named_data());
        let mentioned = words.iter().map(|word| normalise(&self.root.join(word)));
        // What a command names outside the folder may be a log that it writes.
        let mentioned = mentioned.filter(|path| path.starts_with(&self.root) && path.is_file());
        let mut files: Vec<_> =
            listed.flat_map(|path| files_in(&self.root.join(path))).chain(mentioned).collect();
        if self.recipe.build.is_some() || scratch::is_small(&self.root) {
            files.extend(files_in(&self.root).into_iter().filter(|file| is_program_text(file)));
        }
        files.sort();
        files.dedup();
        for file in files {
            hash.update(file.strip_prefix(&self.root).unwrap_or(&file).as_os_str().as_encoded_bytes());
            let _ = absorb(&file, &mut hash);
        }
        hash.digest()
    }
}

fn files_in(path: &Path) -> Vec<PathBuf> {
    scratch::walk(path).map(|entry| entry.into_path()).filter(|path| path.is_file()).collect()
}

fn is_program_text(file: &Path) -> bool {
    const EXTENSIONS: [&str; 12] =
        ["s", "S", "inc", "def", "in", "am", "ac", "mk", "cmake", "build", "sh", "tcc"];
    const NAMES: [&str; 5] = ["Makefile", "makefile", "GNUmakefile", "CMakeLists.txt", "configure"];
    crate::toolchain::Language::of_file(file) != crate::toolchain::Language::Other
        || file.extension().is_some_and(|own| EXTENSIONS.iter().any(|known| own == *known))
        || NAMES.iter().any(|name| file.ends_with(name))
}

/// By content alone, so that the shards of a campaign agree on any machine.
fn absorb(path: &Path, hash: &mut Xxh3) -> std::io::Result<()> {
    let (mut file, mut buffer) = (fs::File::open(path)?, vec![0; 1 << 16]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(()),
            length => hash.update(&buffer[..length]),
        }
    }
}
