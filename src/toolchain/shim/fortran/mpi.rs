//! Makes the module `mpi` for flang, which cannot read the one that MPI has for gfortran.

use crate::failure::{OrCannot, Result};
use crate::toolchain::command_line::CommandLine;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use xxhash_rust::xxh3::xxh3_64;

/// Gfortran's modules are compressed with gzip.
const GZIP: &[u8] = b"\x1f\x8b";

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

/// The module has what `mpif.h` declares, and the other names of gfortran's as external procedures.
fn source(folder: &Path, declared: &BTreeSet<String>) -> Result<String> {
    let listed =
        Command::new("gzip").arg("-dc").arg(folder.join("mpi.mod")).output().or_cannot("start", "gzip")?;
    let procedures: String =
        names_in(&listed.stdout).difference(declared).map(|name| format!("external {name}\n")).collect();
    Ok(format!("module mpi\ninclude 'mpif.h'\n{procedures}end module\n"))
}

/// Gives a folder with the module, if the command looks for modules where gfortran's is.
pub fn provide(flang: &str, line: &CommandLine, support: &Path) -> Result<Option<PathBuf>> {
    let module_in =
        |folder: &Path| fs::read(folder.join("mpi.mod")).ok().filter(|bytes| bytes.starts_with(GZIP));
    let mut folders =
        line.values("-I").into_iter().map(Path::new).filter(|folder| folder.join("mpif.h").is_file());
    let Some((folder, module)) = folders.find_map(|folder| Some((folder, module_in(folder)?))) else {
        return Ok(None);
    };
    let home = support.join(format!("mpi-{:016x}", xxh3_64(&module)));
    if !home.is_dir() {
        let draft = tempfile::tempdir_in(support).or_cannot("write to", support)?;
        let file = draft.path().join("mpi.f90");
        fs::write(&file, source(folder, &copy_headers(folder, draft.path())?)?).or_cannot("write", &file)?;
        let mut command = Command::new(flang);
        command.args(["-fsyntax-only", "-w", "-J"]).args([draft.path(), &file]);
        // If this fails, so does each source that uses the module. Another compiler may have been quicker.
        command.stdin(Stdio::null()).status().or_cannot("start", flang)?;
        let _ = fs::rename(draft.path(), &home);
    }
    Ok(Some(home))
}
