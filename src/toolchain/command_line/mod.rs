//! Parses a compiler's command line into inputs and classified flags. No I/O.

pub mod context;
pub mod headers;
pub mod response;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The language of an input, as far as errflow tells them apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    C,
    Cxx,
    Header,
    Fortran,
    Rust,
    /// Assembly, objects, libraries and whatever else clang handles without us.
    Other,
}

impl Language {
    pub fn of_file(path: &Path) -> Self {
        match path.extension().and_then(OsStr::to_str).unwrap_or("") {
            "c" | "i" => Self::C,
            "cc" | "cp" | "cpp" | "cxx" | "c++" | "C" | "CC" | "CPP" | "CXX" | "C++" | "ii" => Self::Cxx,
            "h" | "hh" | "hpp" | "hxx" | "H" => Self::Header,
            "f" | "for" | "ftn" | "fpp" | "f77" | "f90" | "f95" | "f03" | "f08" | "f18" => Self::Fortran,
            "F" | "FOR" | "FTN" | "FPP" | "F77" | "F90" | "F95" | "F03" | "F08" | "F18" => Self::Fortran,
            "rs" => Self::Rust,
            _ => Self::Other,
        }
    }

    fn named(name: &OsStr) -> Self {
        match name.to_str().unwrap_or("") {
            "c" | "cpp-output" => Self::C,
            "c++" | "c++-cpp-output" => Self::Cxx,
            "f77" | "f95" | "f77-cpp-input" | "f95-cpp-input" => Self::Fortran,
            name if name.ends_with("-header") => Self::Header,
            _ => Self::Other,
        }
    }
}

/// A file that a compiler's command line names as an input.
#[derive(Clone, Debug, PartialEq)]
pub struct Input {
    pub path: PathBuf,
    /// The `-x` in force.
    pub forced: Option<OsString>,
}

impl Input {
    pub fn language(&self) -> Language {
        self.forced.as_deref().map_or_else(|| Language::of_file(&self.path), Language::named)
    }

    pub fn is_source(&self) -> bool {
        matches!(self.language(), Language::C | Language::Cxx)
    }

    pub fn is_fortran(&self) -> bool {
        self.language() == Language::Fortran
    }

    /// Whether it is the interface of a C++ module.
    pub fn is_module(&self) -> bool {
        let by_name = || {
            self.path
                .extension()
                .is_some_and(|ending| ["cppm", "ccm", "cxxm", "c++m"].iter().any(|known| ending == *known))
        };
        self.forced.as_ref().map_or_else(by_name, |language| language == "c++-module")
    }

    pub fn push_to(&self, command: &mut Vec<OsString>) {
        match &self.forced {
            Some(language) => {
                command.extend([
                    "-x".into(),
                    language.clone(),
                    (&self.path).into(),
                    "-x".into(),
                    "none".into(),
                ]);
            }
            None => command.push((&self.path).into()),
        }
    }
}

/// The step that needs a flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Preprocessing, parsing and their by-products.
    Front,
    Link,
    Every,
}

/// One option on a compiler's command line, with its value.
#[derive(Clone, Debug, PartialEq)]
pub struct Flag {
    pub word: OsString,
    /// The next word, for a flag that takes one.
    pub value: Option<OsString>,
    pub step: Step,
}

impl Flag {
    pub fn is_about_dependencies(&self) -> bool {
        starts_with_any(&self.word.to_string_lossy(), &["-M", "-Wp,-M"])
    }

    /// The value of the option `name`, whether joined to it or separate.
    pub fn value_of(&self, name: &str) -> Option<&OsStr> {
        match self.word.as_bytes().strip_prefix(name.as_bytes())? {
            [] => self.value.as_deref(),
            joined => Some(OsStr::from_bytes(joined)),
        }
    }
}

/// One input or one flag of a compiler's command line.
#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    Input(Input),
    Flag(Flag),
}

/// What a call of the compiler is meant to produce.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// A question about the compiler, or a command line that clang will refuse.
    Query,
    /// Preprocessed text, dependencies, a syntax check or a precompiled header.
    Preprocess,
    /// Assembly or IR, which we would not see again.
    Text,
    Objects,
    Link,
}

/// A compiler's command line, parsed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CommandLine {
    /// In their first order, which matters to the linker.
    pub items: Vec<Item>,
    pub output: Option<PathBuf>,
    /// The fast-math flags that were taken out.
    pub fast_math: Vec<String>,
    /// A last flag that lacks its value.
    pub incomplete: Option<String>,
}

#[rustfmt::skip]
const TAKES_VALUE: &[&str] = &[
    "-o", "--output", "-x", "--language", "-D", "-U", "-I", "-L", "-l", "-A", "-B", "-F", "-T", "-u", "-e", "-z",
    "-MF", "-MT", "-MQ", "-MJ", "-include", "-include-pch", "-imacros", "-idirafter", "-iprefix", "-iquote",
    "-isystem", "-isystem-after", "-isysroot", "-iwithprefix", "-iwithprefixbefore", "-iwithsysroot",
    "-imultilib", "-ivfsoverlay", "-cxx-isystem", "-Xclang", "-Xlinker", "-Xassembler", "-Xpreprocessor",
    "-Xanalyzer", "-mllvm", "-target", "-arch", "-rpath", "--param", "--sysroot", "--config", "--std",
    "--stdlib", "--rtlib", "--include", "--include-directory", "--define-macro", "--undefine-macro",
    "--library-directory", "--for-linker", "-resource-dir", "-serialize-diagnostics",
    "--serialize-diagnostics", "-dumpdir", "-dumpbase", "-fdebug-compilation-dir", "-dependency-file",
    "-dependency-dot", "-stdlib++-isystem", "-vfsoverlay", "-Xclangas", "-Xopenmp-target", "-Xarch_host",
    "-Xarch_device", "-mthread-model", "-meabi", "-G", "-iframework", "-fmodules-user-build-path",
    "-module-dependency-dir", "-gen-cdb-fragment-path", "-ccc-install-dir", "-ccc-gcc-name", "--analyzer-output",
    "-J", "-module", "-module-dir", "-fintrinsic-modules-path",
];

#[rustfmt::skip]
const FAST_MATH: &[&str] = &[
    "-ffast-math", "-funsafe-math-optimizations", "-fassociative-math", "-freciprocal-math",
    "-ffinite-math-only", "-fno-honor-nans", "-fno-honor-infinities", "-fno-honor-infinites",
    "-fno-signed-zeros", "-fapprox-func", "-fcx-limited-range", "-fcomplex-arithmetic=basic",
    "-ffp-model=fast", "-ffp-model=aggressive", "-mdaz-ftz",
];

/// Flags that would hide source positions from the instrumenter, or leave bitcode for the linker.
#[rustfmt::skip]
const DROPPED_PREFIXES: &[&str] = &[
    "-flto", "-ffat-lto-objects", "-fno-fat-lto-objects", "-fuse-linker-plugin", "-fwhole-program-vtables",
    "-fvirtual-function-elimination", "-fdebug-prefix-map=", "-fdebug-compilation-dir",
    "-ffile-compilation-dir", "-gno-column-info", "-save-temps", "--save-temps",
];

pub fn starts_with_any(word: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| word.starts_with(prefix))
}

/// Whether a word is an `-O` flag.
pub fn sets_optimisation(word: &OsStr) -> bool {
    word.as_bytes().strip_prefix(b"-O").is_some_and(|level| {
        level.iter().all(u8::is_ascii_digit) || matches!(level, b"s" | b"z" | b"g" | b"fast")
    })
}

/// `Some` for a fast-math flag, holding the strict flag that replaces it, if any.
fn strict_form(word: &str) -> Option<Option<&'static str>> {
    match word {
        "-Ofast" => Some(Some("-O3")),
        "-ffp-contract=fast" | "-ffp-contract=fast-honor-pragmas" => Some(Some("-ffp-contract=off")),
        "-fveclib=none" | "-mrecip=none" => None,
        _ => (FAST_MATH.contains(&word) || starts_with_any(word, &["-fveclib=", "-mrecip"])).then_some(None),
    }
}

#[rustfmt::skip]
fn step_of(word: &str) -> Step {
    const FRONT: &[&str] = &[
        "-D", "-U", "-I", "-M", "-i", "-std=", "--std=", "-Wp,", "-Xpreprocessor", "--include",
        "-serialize-diagnostics", "--serialize-diagnostics",
    ];
    const LINK: &[&str] = &["-l", "-L", "-Wl,", "-Xlinker", "-fuse-ld="];
    match word {
        "-integrated-as" => Step::Every,
        _ if starts_with_any(word, FRONT) => Step::Front,
        _ if starts_with_any(word, LINK) => Step::Link,
        _ => Step::Every,
    }
}

impl CommandLine {
    /// For an instrumented build: without fast-math, and without what would hide the source.
    pub fn parse(words: &[OsString]) -> Self {
        Self::read(words, Self::add)
    }

    /// Parses a command line, and keeps every flag as it was written.
    pub fn verbatim(words: &[OsString]) -> Self {
        Self::read(words, |line, flag| line.items.push(Item::Flag(flag)))
    }

    fn read(words: &[OsString], add: impl Fn(&mut Self, Flag)) -> Self {
        let mut line = Self::default();
        let mut forced = None;
        let mut only_inputs = false;
        let mut words = words.iter();
        while let Some(word) = words.next() {
            let text = word.to_string_lossy();
            if word.is_empty() {
                continue;
            } else if only_inputs || text == "-" || !text.starts_with('-') {
                let dashed = text.len() > 1 && text.starts_with('-');
                let path = if dashed { Path::new(".").join(word) } else { word.into() };
                line.items.push(Item::Input(Input { path, forced: forced.clone() }));
                continue;
            } else if text == "--" {
                only_inputs = true;
                continue;
            }
            let takes_value = TAKES_VALUE.contains(&&*text);
            let value = if takes_value { words.next().cloned() } else { None };
            if takes_value && value.is_none() {
                line.incomplete = Some(text.to_string());
                break;
            }
            let flag = Flag { word: word.clone(), value, step: step_of(&text) };
            let value_of = |names: [&str; 3]| names.iter().find_map(|name| flag.value_of(name));
            if let Some(output) = value_of(["--output=", "--output", "-o"]) {
                line.output = Some(output.into());
            } else if let Some(language) = value_of(["--language=", "--language", "-x"]) {
                forced = (language != "none").then(|| language.to_owned());
            } else {
                add(&mut line, flag);
            }
        }
        line
    }

    fn add(&mut self, flag: Flag) {
        let text = flag.word.to_string_lossy().into_owned();
        let mut push = |word: OsString, value: Option<OsString>| {
            let step = step_of(&word.to_string_lossy());
            self.items.push(Item::Flag(Flag { word, value, step }));
        };
        if let Some(strict) = strict_form(&text) {
            strict.into_iter().for_each(|word| push(word.into(), None));
            if !self.fast_math.contains(&text) {
                self.fast_math.push(text);
            }
        } else if let Some(map) = flag.value_of("-ffile-prefix-map=") {
            push([OsStr::new("-fmacro-prefix-map="), map].into_iter().collect(), None);
        } else if text.starts_with("-Wp,-M") {
            // Spelled out, these get the same treatment as the driver's own dependency flags.
            let mut parts = flag.word.as_bytes().split(|&byte| byte == b',').skip(1).map(OsStr::from_bytes);
            while let Some(part) = parts.next() {
                if part == "-MD" || part == "-MMD" {
                    push(part.into(), None);
                    parts.next().into_iter().for_each(|file| push("-MF".into(), Some(file.into())));
                } else if part == "-MF" || part == "-MT" || part == "-MQ" {
                    parts.next().into_iter().for_each(|value| push(part.into(), Some(value.into())));
                } else {
                    push([OsStr::new("-Wp,"), part].into_iter().collect(), None);
                }
            }
        } else if !starts_with_any(&text, DROPPED_PREFIXES) {
            self.items.push(Item::Flag(flag));
        }
    }

    pub fn inputs(&self) -> impl Iterator<Item = &Input> {
        self.items.iter().filter_map(|item| if let Item::Input(input) = item { Some(input) } else { None })
    }

    pub fn flags(&self) -> impl DoubleEndedIterator<Item = &Flag> {
        self.items.iter().filter_map(|item| if let Item::Flag(flag) = item { Some(flag) } else { None })
    }

    pub fn has(&self, words: &[&str]) -> bool {
        self.flags().any(|flag| words.iter().any(|word| flag.word == *word))
    }

    pub fn has_prefix(&self, prefixes: &[&str]) -> bool {
        self.flags().any(|flag| starts_with_any(&flag.word.to_string_lossy(), prefixes))
    }

    pub fn values(&self, name: &str) -> Vec<&OsStr> {
        self.flags().filter_map(|flag| flag.value_of(name)).collect()
    }

    pub fn goal(&self) -> Goal {
        let inputs = self.inputs().count();
        let links_libraries = self.output.is_some() && self.has_prefix(&["-l", "-Wl,", "-Xlinker"]);
        if self.has(&["--version", "-###", "--help", "-help", "-dumpversion", "-dumpmachine", "-dumpspecs"])
            || self.has_prefix(&["-print-", "--print-"])
            || (inputs == 0 && !links_libraries)
        {
            Goal::Query
        } else if self.has(&["-E", "-M", "-MM", "-fsyntax-only", "--precompile", "--analyze", "-emit-pch"])
            || (inputs > 0 && self.inputs().all(|input| input.language() == Language::Header))
        {
            Goal::Preprocess
        } else if self.has(&["-S", "-emit-llvm"]) {
            Goal::Text
        } else if !self.has(&["-c", "--compile"]) {
            Goal::Link
        } else if self.output.is_some() && self.inputs().filter(|input| input.is_source()).count() > 1 {
            Goal::Query
        } else {
            Goal::Objects
        }
    }

    /// The object that `-c` makes of a source.
    pub fn object(&self, source: &Input) -> PathBuf {
        let beside = || Path::new(source.path.file_name().unwrap_or_default()).with_extension("o");
        self.output.clone().unwrap_or_else(beside)
    }

    /// The rules for make that compiling writes beside an object, if any.
    pub fn dependency_file(&self, object: &Path) -> Option<PathBuf> {
        let named = ["-MF", "-Wp,-MD,", "-Wp,-MMD,"].iter().find_map(|flag| self.values(flag).pop());
        named.map(PathBuf::from).or_else(|| self.has(&["-MD", "-MMD"]).then(|| object.with_extension("d")))
    }

    /// Its flags about which warnings are errors, in order, if any of them makes one an error.
    pub fn strictness(&self) -> Vec<OsString> {
        const STRICT: [&str; 2] = ["-Werror", "-pedantic-errors"];
        let is_about_errors = |word: &&OsString| {
            let word = word.to_string_lossy();
            starts_with_any(&word, &STRICT) || word.starts_with("-Wno-")
        };
        let words = self.flags().map(|flag| &flag.word).filter(is_about_errors);
        if self.has_prefix(&STRICT) { words.cloned().collect() } else { Vec::new() }
    }

    pub fn is_partial_link(&self) -> bool {
        self.has(&["-r", "-Wl,-r"])
    }

    pub fn optimised(&self) -> bool {
        self.flags().rfind(|flag| sets_optimisation(&flag.word)).is_some_and(|flag| flag.word != "-O0")
    }

    /// The flag that asks for something other than 64-bit x86 Linux.
    pub fn foreign_target(&self) -> Option<String> {
        let width =
            self.flags().rfind(|flag| ["-m16", "-m32", "-mx32", "-m64"].iter().any(|w| flag.word == *w));
        if let Some(flag) = width.filter(|flag| flag.word != "-m64") {
            return Some(flag.word.to_string_lossy().into_owned());
        }
        let mut flags = self.flags().rev();
        let target = flags.find_map(|flag| flag.value_of("--target=").or(flag.value_of("-target")))?;
        let target = target.to_string_lossy();
        let native = starts_with_any(&target, &["x86_64-", "amd64-"]) && target.contains("linux");
        (!native || target.ends_with("x32")).then(|| format!("--target={target}"))
    }

    /// Whether a build system is only testing the compiler. `folder` is the current one.
    pub fn is_probe(&self, folder: &Path) -> bool {
        const FOLDERS: &[&str] = &[
            "CMakeTmp",
            "CMakeScratch",
            "CompilerIdC",
            "CompilerIdCXX",
            "CompilerIdFortran",
            "meson-private",
        ];
        let in_probe_folder = |path: &Path| path.iter().any(|part| FOLDERS.iter().any(|name| part == *name));
        let mut files = self.inputs().map(|input| &input.path).chain(&self.output);
        in_probe_folder(folder)
            || files.any(|path| {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                in_probe_folder(path)
                    || name == "conftest"
                    || starts_with_any(&name, &["conftest.", "conftest2."])
            })
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub fn parse(text: &str) -> CommandLine {
        CommandLine::parse(&text.split(' ').map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn the_goal_follows_the_earliest_stop() {
        for (text, goal) in [
            ("-v", Goal::Query),
            ("-Wl,--version", Goal::Query),
            ("-print-prog-name=ld a.c", Goal::Query),
            ("-c a.c b.c -o a.o", Goal::Query),
            ("-E -dM -", Goal::Preprocess),
            ("-c -MM a.c", Goal::Preprocess),
            ("-x c++-header -c all.cxx -o all.pch", Goal::Preprocess),
            ("-S a.c", Goal::Text),
            ("-MD -MF a.d -c a.c", Goal::Objects),
            ("-v a.c", Goal::Link),
            ("-o program -lmain", Goal::Link),
        ] {
            assert_eq!(parse(text).goal(), goal, "{text}");
        }
    }

    #[test]
    fn a_flags_value_is_not_an_input() {
        let line = parse("-include x.c -MT y.c -Xlinker -o -I z.c real.c -oout");
        assert_eq!(line.inputs().map(|input| &input.path).collect::<Vec<_>>(), ["real.c"]);
        assert_eq!(line.output.unwrap(), Path::new("out"));
        assert_eq!(parse("a.c -o").incomplete.unwrap(), "-o");
    }

    #[test]
    fn x_holds_until_none() {
        let languages: Vec<_> =
            parse("-xc - -x c++ a.c -x none b.s c.ii").inputs().map(Input::language).collect();
        assert_eq!(languages, [Language::C, Language::Cxx, Language::Other, Language::Cxx]);
    }

    #[test]
    fn fast_math_gives_way_to_strict_arithmetic() {
        let line = parse("-Ofast -ffast-math -ffp-contract=fast -fno-fast-math -flto=thin a.c");
        assert_eq!(line.fast_math, ["-Ofast", "-ffast-math", "-ffp-contract=fast"]);
        assert_eq!(line.items, parse("-O3 -ffp-contract=off -fno-fast-math a.c").items);
    }

    #[test]
    fn the_last_level_and_the_last_target_count() {
        assert!(parse("-O0 -Os").optimised() && !parse("-O2 -O0").optimised() && !parse("a.c").optimised());
        assert_eq!(parse("-m32 -m64 --target=x86_64-pc-linux-gnu").foreign_target(), None);
        assert_eq!(parse("-m32").foreign_target().unwrap(), "-m32");
        assert_eq!(
            parse("-target aarch64-linux-gnu").foreign_target().unwrap(),
            "--target=aarch64-linux-gnu"
        );
    }

    #[test]
    fn probes_are_known_by_their_files_and_folders() {
        assert!(parse("-o conftest conftest.c").is_probe(Path::new("/p")));
        assert!(parse("src.c").is_probe(Path::new("/p/CMakeFiles/CMakeScratch/TryCompile-x")));
        assert!(parse("/p/meson-private/tmp1/testfile.c").is_probe(Path::new("/p")));
        assert!(!parse("-c conftester.c -o CMakeFiles/a.dir/a.o").is_probe(Path::new("/p")));
    }
}
