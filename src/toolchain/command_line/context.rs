//! The flags of a build that a driver needs too, to include one of its files and link with its libraries.

use super::{CommandLine, Flag, Goal, Item, Language, starts_with_any};
use crate::paths::normalise;
use serde::{Deserialize, Serialize};
use std::ffi::{OsStr, OsString};
use std::path::Path;

const SEARCHES: [&str; 4] = ["-I", "-isystem", "-iquote", "-idirafter"];
/// An older standard than the default is left out, since the including code may need more.
const AS_THEY_ARE: [&str; 7] = ["-D", "-U", "-m", "-std=c2", "-std=gnu2", "-std=c++2", "-std=gnu++2"];

/// The flags with which a build compiled one source, so that it can be parsed in the same way.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Context {
    /// All paths are absolute.
    source: OsString,
    flags: Vec<OsString>,
    folders: Vec<OsString>,
}

impl Context {
    /// `folder` is where the compiler runs.
    pub fn new(line: &CommandLine, source: &Path, folder: &Path) -> Self {
        let absolute = |path: &Path| normalise(&folder.join(path)).into_os_string();
        let mut context = Self { source: absolute(source), flags: Vec::new(), folders: Vec::new() };
        for flag @ Flag { word, value, .. } in line.flags() {
            if let Some((name, path)) = SEARCHES.iter().find_map(|name| Some((name, flag.value_of(name)?))) {
                context.flags.extend([name.into(), absolute(path.as_ref())]);
                context.folders.push(absolute(path.as_ref()));
            } else if let Some(file) = value.as_ref().filter(|_| word == "-include") {
                let is_here = folder.join(file).is_file();
                context
                    .flags
                    .extend([word.clone(), if is_here { absolute(file.as_ref()) } else { file.clone() }]);
            } else if starts_with_any(&word.to_string_lossy(), &AS_THEY_ARE) {
                context.flags.extend([word].into_iter().chain(value).cloned());
            }
        }
        context
    }

    /// A file that the build did not compile, such as a header, gets every folder as a last resort.
    pub fn flags_for(all: &[Self], file: Option<&Path>) -> Vec<OsString> {
        let file = file.map(|file| file.canonicalize().unwrap_or(file.into()));
        if let Some(context) = all.iter().find(|context| Some(Path::new(&context.source)) == file.as_deref())
        {
            return context.flags.clone();
        }
        let mut seen = std::collections::BTreeSet::new();
        let folders = all.iter().flat_map(|context| &context.folders).filter(|folder| seen.insert(*folder));
        folders.flat_map(|folder| ["-idirafter".into(), folder.clone()]).collect()
    }
}

/// What a program must be linked with, to use what this command makes. Each flag is one word.
pub fn needs(line: &CommandLine, folder: &Path) -> Vec<OsString> {
    let joined = |name: &str, value: &OsStr| [name.as_ref(), value].join("".as_ref());
    let need = |item: &Item| match item {
        Item::Input(input) if input.is_fortran() => Some("-lgfortran".into()),
        Item::Input(input) => (input.language() == Language::Cxx).then(|| "-lstdc++".into()),
        Item::Flag(flag) if flag.word == "-fopenmp" => Some(flag.word.clone()),
        Item::Flag(_) if line.goal() != Goal::Link => None,
        Item::Flag(flag) => match flag.value_of("-L") {
            Some(path) => Some(joined("-L", folder.join(path).as_os_str())),
            None => flag.value_of("-l").map(|name| joined("-l", name)),
        },
    };
    line.items.iter().filter_map(need).collect()
}
