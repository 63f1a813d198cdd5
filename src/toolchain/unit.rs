//! One source file as a plain build compiled it, so that it can be compiled again another way.

use super::arguments::{CommandLine, Input, Language};
use super::plain::Places;
use crate::failure::{OrCannot, Result};
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{collections::BTreeSet, fs};
use xxhash_rust::xxh3::xxh3_64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unit {
    /// The same in every build of one subject with one compiler and one set of flags.
    pub key: u64,
    /// The compiler and its flags, without the source, the output or what to stop at.
    pub words: Vec<OsString>,
    /// Where the compiler ran. Unlike a path, this type keeps any bytes in JSON.
    pub folder: OsString,
    pub source: OsString,
    /// Its `-x`.
    forced: Option<OsString>,
    pub is_cxx: bool,
    pub object: PathBuf,
}

impl Unit {
    pub(super) fn new(
        words: Vec<OsString>,
        source: &Input,
        cxx: bool,
        folder: &Path,
        places: &Places,
    ) -> Result<Self> {
        let text = fs::read(&source.path).or_cannot("read", &source.path)?;
        let call = [&words[..], &[folder.into(), (&source.path).into()]].concat().join("\0".as_ref());
        let call = call.to_string_lossy().replace(&*places.tree.to_string_lossy(), "");
        let key = xxh3_64(call.as_bytes()) ^ xxh3_64(&text);
        // The linker's errors show the name.
        let name = source.path.file_stem().unwrap_or_default().to_string_lossy();
        Ok(Self {
            key,
            words,
            folder: folder.into(),
            source: (&source.path).into(),
            forced: source.forced.clone(),
            is_cxx: source.language() == Language::Cxx || cxx && source.forced.is_none(),
            object: places.objects.join(format!("{name}-{key:016x}.o")),
        })
    }

    /// The command that takes the source as far as `stop`, such as `-c` or `-E`.
    pub fn command(&self, stop: &str, output: &Path) -> Vec<OsString> {
        let mut words = self.words.clone();
        words.extend([stop.into(), "-o".into(), output.into()]);
        words.extend(self.forced.iter().flat_map(|language| ["-x".into(), language.clone()]));
        words.push(self.source.clone());
        words
    }

    /// Absolute.
    pub fn path(&self) -> PathBuf {
        Path::new(&self.folder).join(&self.source)
    }

    /// A file with a line for each header that it includes, if its build was asked for that.
    pub fn header_list(&self) -> PathBuf {
        self.object.with_extension("headers")
    }

    /// Whether a flag lets the compiler reorder or approximate arithmetic.
    pub fn has_fast_math(&self) -> bool {
        CommandLine::parse(&self.words[1..]).fast_math.iter().any(|flag| !flag.starts_with("-ffp-contract"))
    }

    /// The symbols that its object needs from elsewhere.
    pub fn imports(&self) -> BTreeSet<String> {
        use object::{Object, ObjectSymbol};
        let bytes = fs::read(&self.object).unwrap_or_default();
        let Ok(file) = object::File::parse(&*bytes) else { return BTreeSet::new() };
        let needed = file.symbols().filter(|symbol| symbol.is_undefined());
        needed.filter_map(|symbol| Some(symbol.name().ok()?.to_owned())).collect()
    }
}
