//! Hashes what a test depends on besides the code that errflow has compiled.

use crate::mutate::testing::suite::Test;
use crate::run::Memo;
use crate::subject::Program;
use crate::toolchain::cache::Key;
use aho_corasick::AhoCorasick;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// These variables steer the C library, the loader or a framework, whose own text is not searched.
const ALWAYS_READ: [&str; 9] = ["PATH", "LANG", "LC_", "LD_", "MALLOC_", "GLIBC_", "OMP_", "GTEST_", "ASAN_"];
/// The build may link code from files with these endings, which errflow has not compiled.
const FOREIGN: [&str; 17] =
    ["s", "asm", "f", "f90", "f95", "rs", "go", "cu", "m", "o", "a", "so", "ld", "lds", "map", "cppm", "ccm"];

/// What is known of one file that a test read.
#[derive(Clone, Default)]
struct Stamp {
    key: Option<Key>,
    /// The variables of the environment whose names are in it.
    variables: BTreeSet<usize>,
}

/// The files and the environment of a build's tests.
pub struct Inputs<'a> {
    program: &'a Program<'a>,
    variables: Vec<(OsString, OsString)>,
    names: Option<AhoCorasick>,
    stamps: Memo<PathBuf, Stamp>,
}

fn is_machines(path: &Path) -> bool {
    ["/usr", "/etc", "/bin", "/sbin", "/lib", "/lib64"].iter().any(|folder| path.starts_with(folder))
}

impl<'a> Inputs<'a> {
    pub fn new(program: &'a Program<'a>) -> Self {
        // A shell sets these anew for each command.
        let is_steady =
            |(name, _): &(OsString, _)| !["_", "SHLVL", "OLDPWD", "PWD"].iter().any(|other| name == other);
        let variables = Vec::from_iter(BTreeMap::from_iter(std::env::vars_os().filter(is_steady)));
        let names = AhoCorasick::new(variables.iter().map(|(name, _)| name.as_encoded_bytes())).ok();
        Self { program, variables, names, stamps: Memo::default() }
    }

    fn stamp(&self, path: &Path) -> Stamp {
        let (program, named) = (self.program, Key::default().with(self.program.relative(path)));
        if is_machines(path) && !path.starts_with(program.tree()) {
            return Stamp { key: named.with_program(path), ..Stamp::default() };
        }
        // What is not there after the build, the test itself has made.
        let is_fleeting = ["/proc", "/sys", "/dev"]
            .iter()
            .any(|folder| path.starts_with(folder) && !path.starts_with(program.tree()));
        let Some(bytes) = (!is_fleeting).then(|| program.read(path).ok()).flatten() else {
            return Stamp::default();
        };
        let found = self.names.iter().flat_map(|names| names.find_overlapping_iter(&bytes));
        let is_word = |at: Option<&u8>| at.is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
        let variables = found
            .filter(|found| !is_word(bytes.get(found.end())))
            .map(|found| found.pattern().as_usize())
            .collect();
        let is_linked =
            program.links().iter().any(|link| link.size == bytes.len() as u64) || program.has_made(path);
        let is_ours = is_linked
            || path.starts_with(program.harness.sandbox.scratch.path()) && !path.starts_with(program.tree());
        Stamp { key: (!is_ours).then(|| named.with_bytes(&bytes)), variables }
    }

    /// Hashes a test's command, the files that it read, and the variables that any of those names.
    pub fn of_test(&self, test: &Test) -> Option<Key> {
        let (mut files, mut named) = (BTreeSet::new(), BTreeSet::new());
        if let Some(stdin) = self.program.stdin_of(&test.start).ok()?.filter(|stdin| stdin.is_file()) {
            files.insert(Key::default().with_bytes(&std::fs::read(stdin).ok()?).name());
        }
        for path in test.baseline.opened.as_ref()?.iter().map(PathBuf::from) {
            let Stamp { key, variables } = self.stamps.get(path.clone(), || self.stamp(&path));
            files.extend(key.map(|key| key.name()));
            named.extend(variables);
        }
        let is_read = |(index, (name, _)): &(usize, &(OsString, OsString))| {
            named.contains(index)
                || ALWAYS_READ.iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes()))
        };
        let command = format!("{:?} {:?}", test.start, self.program.run_command_of(&test.start));
        let key = files.iter().fold(Key::default().with(command), Key::with);
        Some(
            self.variables
                .iter()
                .enumerate()
                .filter(is_read)
                .fold(key, |key, (_, (name, value))| key.with(name).with(value)),
        )
    }

    /// Hashes how the build links, and what it takes from elsewhere.
    pub fn of_build(&self) -> Key {
        let (program, sandbox) = (self.program, &self.program.harness.sandbox);
        let words = program.links().iter().flat_map(|link| &link.words).map(|word| word.to_string_lossy());
        let scratch = sandbox.scratch.path().to_string_lossy();
        let is_flag = |word: &std::borrow::Cow<str>| {
            ["-l", "-f", "-Wl,", "-static"].iter().any(|start| word.starts_with(start))
                && !word.contains(&*scratch)
        };
        let flags: BTreeSet<_> = words.filter(is_flag).collect();
        let is_foreign = |path: &PathBuf| {
            let ending = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
            FOREIGN.contains(&&*ending) && (ending == "a" || !is_machines(path))
        };
        let files = sandbox.files_read.after(0).into_iter().filter(is_foreign);
        let files: BTreeSet<_> = files
            .filter(|path| path.is_file())
            .filter_map(|path| Some(self.stamp(&path).key?.name()))
            .collect();
        files.iter().fold(flags.iter().fold(Key::default(), |key, flag| key.with(&**flag)), Key::with)
    }
}
