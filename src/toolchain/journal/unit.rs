//! One source file as a build compiled it, so that it can be compiled again another way.

use crate::paths::{any_bytes, normalise};
use crate::toolchain::command_line::{CommandLine, Input, Language};
use crate::toolchain::spec::Places;
use serde::{Deserialize, Serialize};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{collections::BTreeSet, fs};
use xxhash_rust::xxh3::xxh3_64;

/// A translation unit that a build compiled, with all that is needed to compile it again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unit {
    /// The same in every build of one subject with one compiler and one set of flags, wherever it lies.
    pub key: u64,
    /// The compiler and its flags, without the source, the output or what to stop at.
    pub words: Vec<OsString>,
    /// Where the compiler ran. Unlike a path, this type keeps any bytes in JSON.
    pub folder: OsString,
    pub source: OsString,
    /// Its `-x`.
    forced: Option<OsString>,
    pub is_cxx: bool,
    /// The build's flags that make warnings errors, or that take that back. `words` may lack them.
    pub strictness: Vec<OsString>,
    /// The flags with which its bitcode is compiled, if the build has kept that.
    pub back_end: Option<Vec<OsString>>,
    #[serde(with = "any_bytes")]
    pub object: PathBuf,
}

impl Unit {
    pub fn new(words: Vec<OsString>, source: &Input, cxx: bool, folder: &Path, places: &Places) -> Self {
        let text =
            if source.path.is_file() { fs::read(&source.path).unwrap_or_default() } else { Vec::new() };
        let call = [&words[..], &[folder.into(), (&source.path).into()]].concat().join("\0".as_ref());
        let without = |call: String, place: &PathBuf| call.replace(&*place.to_string_lossy(), "");
        let call = [&places.support, &places.tree, &places.root]
            .into_iter()
            .fold(call.to_string_lossy().into(), without);
        let key = xxh3_64(call.as_bytes()) ^ xxh3_64(&text);
        // The linker's errors show the name.
        let name = source.path.file_stem().unwrap_or_default().to_string_lossy();
        Self {
            key,
            words,
            folder: folder.into(),
            source: (&source.path).into(),
            forced: source.forced.clone(),
            is_cxx: source.language() == Language::Cxx || cxx && source.forced.is_none(),
            strictness: Vec::new(),
            back_end: None,
            object: places.objects.join(format!("{name}-{key:016x}.o")),
        }
    }

    /// Gives it the key that it has once its source is edited.
    pub fn take_edit(&mut self, old: &[u8], new: &[u8]) {
        self.key ^= xxh3_64(old) ^ xxh3_64(new);
    }

    /// The command that takes the source as far as `stop`, such as `-c` or `-E`.
    pub fn command(&self, stop: &str, output: &Path) -> Vec<OsString> {
        let mut words = self.words.clone();
        words.extend([stop.into(), "-o".into(), output.into()]);
        words.extend(self.forced.iter().flat_map(|language| ["-x".into(), language.clone()]));
        words.push(self.source.clone());
        words
    }

    /// The absolute path of the source.
    pub fn path(&self) -> PathBuf {
        Path::new(&self.folder).join(&self.source)
    }

    /// Where the shim keeps what the front end made.
    pub fn bitcode(&self) -> PathBuf {
        self.object.with_extension("bc")
    }

    /// Where the shim lists the files that the compiler read, with a zero after each.
    pub fn list_of_inputs(&self) -> PathBuf {
        self.object.with_extension("inputs")
    }

    /// The bytes of a [`Self::list_of_inputs`].
    pub fn list(inputs: &[PathBuf]) -> Vec<u8> {
        inputs.iter().flat_map(|input| input.as_os_str().as_bytes().iter().chain(&[0])).copied().collect()
    }

    /// Its source and all that it includes, as absolute paths; `None` if the compiler did not say.
    pub fn inputs(&self) -> Option<Vec<PathBuf>> {
        let list = fs::read(self.list_of_inputs()).ok()?;
        let names = list.split(|&byte| byte == 0).filter(|name| !name.is_empty());
        Some(names.map(|name| normalise(&Path::new(&self.folder).join(OsStr::from_bytes(name)))).collect())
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
