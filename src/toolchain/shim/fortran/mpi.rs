//! Makes the modules `mpi` and `mpi_f08` for flang, which cannot read those that MPI has for gfortran.

use super::f08;
use super::gfortran::Declarations;
use crate::failure::{Failure, OrCannot, Result};
use crate::llvm::Position;
use crate::toolchain::command_line::{CommandLine, Input};
use crate::toolchain::pipeline;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use xxhash_rust::xxh3::xxh3_64;

/// Gfortran's modules are compressed with gzip.
const GZIP: &[u8] = b"\x1f\x8b";

/// This has the code of `mpi_f08`, whose symbols all start so.
const CODE: &str = "mpi_f08.bc";
const PREFIX: &[u8] = b"_QMmpi_f08";

fn names_in(text: &[u8]) -> BTreeSet<String> {
    let text = String::from_utf8_lossy(text).to_lowercase();
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
    words.filter(|word| word.starts_with("mpi_")).map(String::from).collect()
}

/// Open MPI's headers have interfaces for `REAL128`, which flang may lack.
fn without_quadruple(header: &str) -> String {
    let mut is_skipping = false;
    let is_kept = |line: &&str| {
        let (was_skipping, start) = (is_skipping, line.trim_start());
        is_skipping = start.starts_with("SUBROUTINE") && start.contains("128")
            || is_skipping && !start.starts_with("END SUBROUTINE");
        !was_skipping && !is_skipping
    };
    header.split_inclusive('\n').filter(is_kept).collect()
}

/// Copies `mpif.h` and what it includes, and gives the names that they declare.
fn copy_headers(from: &Path, to: &Path) -> Result<BTreeSet<String>> {
    let mut declared = BTreeSet::new();
    for file in fs::read_dir(from).or_cannot("read", from)?.flatten() {
        if file.file_name().to_str().is_some_and(|name| name.starts_with("mpif") && name.ends_with(".h")) {
            let text = fs::read_to_string(file.path()).or_cannot("read", file.path())?;
            fs::write(to.join(file.file_name()), without_quadruple(&text)).or_cannot("write to", to)?;
            declared.extend(names_in(text.as_bytes()));
        }
    }
    Ok(declared)
}

fn unpacked(module: &Path) -> Result<Vec<u8>> {
    Ok(Command::new("gzip").arg("-dc").arg(module).output().or_cannot("start", "gzip")?.stdout)
}

/// The module `mpi` has what `mpif.h` declares, and the other names of gfortran's as external procedures.
fn older_source(folder: &Path, draft: &Path) -> Result<String> {
    let (names, declared) = (names_in(&unpacked(&folder.join("mpi.mod"))?), copy_headers(folder, draft)?);
    let procedures: String = names.difference(&declared).map(|name| format!("external {name}\n")).collect();
    Ok(format!("module mpi\ninclude 'mpif.h'\n{procedures}end module\n"))
}

fn newer_source(folder: &Path, draft: &Path) -> Result<String> {
    let (file, declared) = (folder.join("mpi_f08.mod"), copy_headers(folder, draft)?);
    let text = String::from_utf8_lossy(&unpacked(&file)?).into_owned();
    let source = Declarations::parse(&text).map(|declarations| f08::source(&declarations, &declared));
    source
        .ok_or_else(|| Failure::subject(format!("cannot read {} as a module of gfortran's", file.display())))
}

/// Makes the folder `home`, unless it is there. `source` gets a draft of it, where `flang` then compiles the text.
fn compile(home: &Path, mut flang: Command, source: impl FnOnce(&Path) -> Result<String>) -> Result<()> {
    if !home.is_dir() {
        let support = &home.with_file_name("");
        let draft = tempfile::tempdir_in(support).or_cannot("write to", support)?;
        let file = draft.path().join("mpi.f90");
        fs::write(&file, source(draft.path())?).or_cannot("write", &file)?;
        flang.args(["-w", "mpi.f90"]).current_dir(&draft).stdin(Stdio::null());
        // If this fails, so does each source that uses the module. Another compiler may have been quicker.
        flang.status().or_cannot("start", flang.get_program())?;
        let _ = fs::rename(draft.path(), home);
    }
    Ok(())
}

/// Gives the folders with the modules, if the command looks for modules where gfortran's are.
pub fn provide(flang: &str, line: &CommandLine, support: &Path) -> Result<Vec<PathBuf>> {
    let module_in =
        |folder: &Path| fs::read(folder.join("mpi.mod")).ok().filter(|bytes| bytes.starts_with(GZIP));
    let mut folders = include_folders(line).filter(|folder| folder.join("mpif.h").is_file());
    let Some((folder, module)) = folders.find_map(|folder| Some((folder, module_in(folder)?))) else {
        return Ok(Vec::new());
    };
    let [older, newer] =
        ["mpi", "mpi_f08"].map(|name| support.join(format!("{name}-{:016x}", xxh3_64(&module))));
    let mut command = Command::new(flang);
    command.arg("-fsyntax-only");
    compile(&older, command, |draft| older_source(folder, draft))?;
    // This one takes seconds, so it waits for a source that names it.
    let names_it =
        |input: &Input| fs::read(&input.path).is_ok_and(|text| names_in(&text).contains("mpi_f08"));
    if line.inputs().filter(|input| input.is_fortran()).any(names_it) {
        let mut command = Command::new(flang);
        command.args(pipeline::FORTRAN_FRONT_END).args(["-c", "-o", CODE, "-I"]).arg(&older);
        compile(&newer, command, |draft| newer_source(folder, draft))?;
    }
    Ok([older, newer].into_iter().filter(|home| home.is_dir()).collect())
}

fn include_folders(line: &CommandLine) -> impl Iterator<Item = &Path> {
    line.values("-I").into_iter().map(Path::new)
}

/// Adds what a unit uses of `mpi_f08` to its bitcode. Once that is inlined, each call of MPI is at the user's line.
pub fn add_code(bitcode: &Path, line: &CommandLine) -> Result<()> {
    let Some(code) = include_folders(line).find_map(|folder| fs::read(folder.join(CODE)).ok()) else {
        return Ok(());
    };
    if memchr::memmem::find(&fs::read(bitcode).or_cannot("read", bitcode)?, PREFIX).is_none() {
        return Ok(());
    }
    let inline = |function: crate::llvm::Value| function.add_attribute(Position::Function, "alwaysinline", 0);
    pipeline::rewrite(bitcode, bitcode, |module| {
        module
            .take_from(&code, inline)
            .map_err(|error| Failure::subject(format!("cannot use {CODE}: {error}")))
    })
}
