//! The hash that names an entry, and which compiles can have one. A stale hit would be a wrong result,
//! so a compile whose every input cannot be told has none.

use crate::toolchain::command_line::starts_with_any;
use crate::toolchain::{Unit, is_system};
use memchr::memmem;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::SystemTime;
use std::{env, fs};
use xxhash_rust::xxh3::xxh3_128;

/// With these the compiler reads or writes files that it does not list.
#[rustfmt::skip]
const UNTOLD: &[&str] = &[
    "--coverage", "-coverage", "-ftest-coverage", "-fcoverage", "-fprofile", "-fauto-profile", "-fbranch-probabilities",
    "-gsplit-dwarf", "-save-temps", "--save-temps", "-fstack-usage", "-fcallgraph", "-fdump", "-fopt-info", "-aux-info",
    "-ftime-", "-fsave-optimization", "-foptimization-record", "-serialize-diag", "--serialize-diag", "-fplugin",
    "-fpass-plugin", "-fmodule", "-fprebuilt", "-include-pch", "-ivfsoverlay", "-vfsoverlay", "-specs", "--specs",
    "--config", "-B", "-X", "-mllvm", "-Wa,", "-Wp,-M", "-MJ",
];
/// A text that uses one of these depends on the clock.
const CLOCKS: [&str; 3] = ["__DATE__", "__TIME__", "__TIMESTAMP__"];
/// One with these depends on a file that only the assembler reads.
const FOR_ASSEMBLER: [&str; 2] = [".incbin", ".include "];
/// gcc does not list the files that this asks about.
const PROBING: &str = "__has_include";
#[rustfmt::skip]
const VARIABLES: [&str; 9] = [
    "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "CCC_OVERRIDE_OPTIONS", "COMPILER_PATH", "GCC_EXEC_PREFIX",
    "CLANG_NO_DEFAULT_CONFIG", "LD_LIBRARY_PATH", "LC_ALL",
];

/// The hash that names an entry of the cache. It is built up part by part.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Key(u128);

impl Key {
    pub fn with(self, part: impl AsRef<OsStr>) -> Self {
        self.with_bytes(part.as_ref().as_encoded_bytes())
    }

    pub fn with_bytes(self, bytes: &[u8]) -> Self {
        Self(xxh3_128(&[self.0.to_le_bytes(), xxh3_128(bytes).to_le_bytes()].concat()))
    }

    pub fn with_all(self, words: &[OsString]) -> Self {
        words.iter().fold(self, Self::with)
    }

    /// Stands for a program by its size and time.
    pub fn with_program(self, path: &Path) -> Option<Self> {
        let file = path.metadata().ok()?;
        Some(self.with(format!("{} {} {}", file.len(), file.mtime(), file.mtime_nsec())))
    }

    /// Stands for this build of errflow by its bytes, since each job of a CI may install it anew.
    pub fn of_errflow() -> Option<Self> {
        static KEY: LazyLock<Option<Key>> = LazyLock::new(|| {
            // SAFETY: the kernel lets nobody write to a program that is running.
            let bytes = unsafe { memmap2::Mmap::map(&fs::File::open("/proc/self/exe").ok()?) }.ok()?;
            Some(Key::default().with_bytes(&bytes))
        });
        *KEY
    }

    pub fn name(&self) -> String {
        format!("{:032x}", self.0)
    }

    pub(super) fn is_name(name: &str) -> bool {
        name.len() == 32 && name.bytes().all(|byte| byte.is_ascii_hexdigit())
    }

    /// For the compiler, its flags, the folder and the source's name. `support` is the folder of
    /// errflow's header, whose place does not matter.
    pub fn of_command(unit: &Unit, support: &Path) -> Option<Self> {
        let words = unit.command("-c", "".as_ref());
        let is_untold = |word: &OsString| {
            let word = word.to_string_lossy();
            let value = word.strip_prefix("-f").and_then(|option| Some(option.split_once('=')?.1));
            starts_with_any(&word, UNTOLD) || value.is_some_and(|value| Path::new(value).is_file())
        };
        if words.iter().any(is_untold) || !Path::new(&unit.source).is_file() {
            return None;
        }
        let mut key = Self::default().with_program(words[0].as_ref())?.with(&unit.folder);
        key = words.iter().filter(|word| !Path::new(word).starts_with(support)).fold(key, Self::with);
        key = VARIABLES.iter().fold(key, |key, name| key.with(env::var_os(name).unwrap_or_default()));
        // What a script calls, and what `native` means, only the compiler can say.
        let mut start = [0; 2];
        std::io::Read::read_exact(&mut fs::File::open(&words[0]).ok()?, &mut start).ok()?;
        if start == *b"#!" || words.iter().any(|word| word.as_encoded_bytes().ends_with(b"=native")) {
            let question = unit.command("-S", "/dev/null".as_ref());
            let answer = Command::new(&question[0]).args(&question[1..]).arg("-###").output().ok()?;
            key = key.with_bytes(&answer.status.success().then_some(answer.stderr)?);
        }
        Some(key)
    }

    /// Adds the files that a compile read, none of which may have changed `since` it began.
    pub fn with_inputs(
        self,
        unit: &Unit,
        inputs: &[PathBuf],
        support: &Path,
        is_clang: bool,
        since: SystemTime,
    ) -> Option<Self> {
        let mut names_clock = false;
        let key = inputs.iter().try_fold(self, |key, path| {
            let text = fs::read(path).ok()?;
            let has = |word: &str| memmem::find(&text, word.as_bytes()).is_some();
            let is_precompiled =
                |ending: &&str| Path::new(&[path.as_os_str(), ending.as_ref()].join("".as_ref())).exists();
            names_clock |= CLOCKS.iter().any(|word| has(word));
            let is_doubtful = FOR_ASSEMBLER.iter().any(|word| has(word))
                || !is_system(path)
                    && (!is_clang && has(PROBING) || [".gch", ".pch"].iter().any(is_precompiled))
                || path
                    .metadata()
                    .ok()?
                    .modified()
                    .is_ok_and(|time| time > since && time <= SystemTime::now());
            (!is_doubtful).then(|| key.with(path.strip_prefix(support).unwrap_or(path)).with_bytes(&text))
        });
        key.filter(|_| !names_clock || uses_clock(unit) == Some(false))
    }
}

/// Many a file names the clock only in a comment, or for a kind of build that this is not.
fn uses_clock(unit: &Unit) -> Option<bool> {
    const MARK: &str = "errflow_reads_the_clock";
    let words = unit.command("-E", "-".as_ref());
    let marks = CLOCKS.map(|name| format!("-D{name}={MARK}"));
    let output = Command::new(&words[0])
        .args(&words[1..])
        .arg("-Wno-builtin-macro-redefined")
        .arg("-w")
        .args(marks)
        .output();
    let text = output.ok().filter(|output| output.status.success())?.stdout;
    Some(memmem::find(&text, MARK.as_bytes()).is_some())
}
