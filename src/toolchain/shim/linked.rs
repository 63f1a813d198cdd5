//! Names the inputs of a link that errflow did not compile.

use crate::llvm::effects::is_among;
use crate::toolchain::Notice;
use crate::toolchain::command_line::{CommandLine, Language};
use object::read::{ReadCache, ReadRef, archive::ArchiveFile, elf::ElfFile64};
use object::{Endianness, Object, ObjectKind, ObjectSection, SectionKind};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// Every instrumented object has this section.
pub const SECTION: &str = ".errflow";

const SYSTEM_FOLDERS: &[&str] = &[
    "/usr/local/lib",
    "/usr/lib/x86_64-linux-gnu",
    "/lib/x86_64-linux-gnu",
    "/usr/lib64",
    "/usr/lib",
    "/lib",
];

#[rustfmt::skip]
const STANDARD_LIBRARIES: &[&str] = &[
    "c", "c_nonshared", "m", "mvec", "pthread", "dl", "rt", "util", "resolv", "anl", "gcc", "gcc_s", "gcc_eh",
    "stdc++", "stdc++fs", "supc++", "c++", "c++abi", "unwind", "atomic", "omp", "gomp", "iomp5", "errflow",
];

/// These belong to a language, to MPI or to a test framework, and `float` follows what they do with reals.
const RUNTIMES: &str = "clang_rt* flang_rt gfortran quadmath python3 gtest* gmock* Catch2* mpi mpich* mpi_* open-rte open-pal hwloc event_*";

#[rustfmt::skip]
const START_FILES: &[&str] = &[
    "crt1", "Scrt1", "rcrt1", "gcrt1", "crti", "crtn", "crtbegin", "crtbeginS", "crtbeginT", "crtend", "crtendS",
];

pub fn foreign_inputs(line: &CommandLine) -> Vec<Notice> {
    let named =
        line.inputs().filter(|input| input.language() == Language::Other).map(|input| input.path.clone());
    let libraries = line.values("-l").into_iter().filter_map(|name| find_library(name, line));
    // As in `-Wl,--whole-archive,libx.a`.
    let for_linker = (line.values("-Wl,").into_iter().chain(line.values("-Xlinker")))
        .flat_map(|list| list.as_bytes().split(|&byte| byte == b','))
        .filter(|word| word.ends_with(b".a") || word.ends_with(b".o"))
        .map(|word| PathBuf::from(OsStr::from_bytes(word)));
    let paths = named.chain(libraries).chain(for_linker);
    Notice::merge(paths.filter(|path| !is_standard(path)).filter_map(|path| inspect(&path)))
}

pub fn find_library(name: &OsStr, line: &CommandLine) -> Option<PathBuf> {
    let mut folders: Vec<PathBuf> = line.values("-L").into_iter().map(Into::into).collect();
    folders.extend(env::var_os("LIBRARY_PATH").iter().flat_map(env::split_paths));
    folders.extend(SYSTEM_FOLDERS.iter().map(Into::into));
    let only_static = line.has(&["-static", "-static-pie"]);
    let with = |suffix: &str| ["lib".as_ref(), name, suffix.as_ref()].into_iter().collect::<OsString>();
    let files = match name.as_bytes().strip_prefix(b":") {
        Some(exact) => vec![OsStr::from_bytes(exact).to_owned()],
        None if only_static => vec![with(".a")],
        None => vec![with(".so"), with(".a")],
    };
    folders.iter().flat_map(|folder| files.iter().map(|file| folder.join(file))).find(|path| path.is_file())
}

pub fn is_standard(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let stem = name.split('.').next().unwrap_or_default();
    match stem.strip_prefix("lib") {
        _ if path.iter().any(|part| part == "rustlib") => true,
        Some(library) => STANDARD_LIBRARIES.contains(&library) || is_among(library, RUNTIMES),
        None => START_FILES.contains(&stem),
    }
}

/// What is neither ELF nor an archive, such as a linker script, is the linker's to judge.
fn inspect(file: &Path) -> Option<Notice> {
    let data = open(file)?;
    let path = std::path::absolute(file).ok()?.to_string_lossy().into_owned();
    let Ok(archive) = ArchiveFile::parse(&data) else {
        return Some(match foreign_kind(&data)? {
            ObjectKind::Dynamic => Notice::ForeignLibrary { path },
            _ => Notice::ForeignObjects { paths: vec![path] },
        });
    };
    let mut members = Vec::new();
    for member in archive.members().map_while(Result::ok) {
        let foreign = if member.is_thin() {
            open(&file.with_file_name(OsStr::from_bytes(member.name()))).and_then(|data| foreign_kind(&data))
        } else {
            let (offset, size) = member.file_range();
            foreign_kind(data.range(offset, size))
        };
        members.extend(foreign.map(|_| String::from_utf8_lossy(member.name()).into_owned()));
    }
    (!members.is_empty()).then_some(Notice::ForeignArchive { path, members })
}

pub fn open(path: &Path) -> Option<ReadCache<fs::File>> {
    // Opening a pipe would wait for a writer.
    path.is_file().then(|| fs::File::open(path).ok()).flatten().map(ReadCache::new)
}

/// Whether an object, a program or a library has code that errflow has instrumented.
pub fn is_instrumented(bytes: &[u8]) -> bool {
    ElfFile64::<Endianness>::parse(bytes).is_ok_and(|elf| elf.section_by_name(SECTION).is_some())
}

/// `Some` for an ELF file that has code and lacks our section.
fn foreign_kind<'a>(data: impl ReadRef<'a>) -> Option<ObjectKind> {
    let elf = ElfFile64::<Endianness, _>::parse(data).ok()?;
    let has_code = elf.sections().any(|section| section.kind() == SectionKind::Text && section.size() > 0);
    (has_code && elf.section_by_name(SECTION).is_none()).then(|| elf.kind())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::toolchain::{Clang, command_line::tests::parse};

    #[test]
    fn only_code_without_our_section_is_named() {
        let folder = tempfile::tempdir().unwrap();
        let at = folder.path().display();
        fs::write(folder.path().join("theirs.c"), "int f(void) { return 1; }").unwrap();
        fs::write(
            folder.path().join("ours.c"),
            "__attribute__((section(\".errflow\"))) int m = 1; void g(void) {}",
        )
        .unwrap();
        let mut clang = std::process::Command::new(Clang::find().unwrap().path);
        assert!(clang.args(["-c", "ours.c", "theirs.c"]).current_dir(&folder).status().unwrap().success());
        let mut ar = std::process::Command::new("ar");
        assert!(
            ar.args(["cr", "libboth.a", "ours.o", "theirs.o"])
                .current_dir(&folder)
                .status()
                .unwrap()
                .success()
        );

        let notices = foreign_inputs(&parse(&format!("{at}/ours.o {at}/theirs.o -L{at} -lboth -lm -lc")));
        let archive =
            Notice::ForeignArchive { path: format!("{at}/libboth.a"), members: vec!["theirs.o".into()] };
        assert_eq!(notices, [archive, Notice::ForeignObjects { paths: vec![format!("{at}/theirs.o")] }]);
    }
}
