//! Finds the user's Rust compiler, and tells whether errflow can read what it makes.

use super::clang::{Clang, real_compiler};
use crate::failure::{Failure, OrCannot, Result};
use std::path::{Path, PathBuf};
use std::{env, process::Command};

/// Older versions lay out a formatter in another way.
const OLDEST: u32 = 87;
/// This version has errflow's own LLVM.
const TESTED: &str = "1.95";

pub fn find() -> Result<PathBuf> {
    let named = env::var_os("RUSTC").filter(|name| !name.is_empty()).and_then(|name| real_compiler(&name));
    named.or_else(|| real_compiler("rustc".as_ref())).ok_or_else(|| {
        Failure::subject("rustc is not installed").help(format!("install Rust {TESTED} with rustup"))
    })
}

/// `answer` is what `rustc -vV` has printed. Gives the version.
fn judge(answer: &str) -> Result<&str> {
    let field = |name: &str| answer.lines().find_map(|line| line.strip_prefix(name)).unwrap_or_default();
    let part =
        |version: &str, index| version.split(['.', '-']).nth(index).and_then(|part| part.parse::<u32>().ok());
    let (release, llvm) = (field("release: "), field("LLVM version: "));
    let problem = if part(llvm, 0) > part(Clang::MAJOR_VERSION, 0) {
        format!(
            "rustc {release} has LLVM {llvm}, which is newer than errflow's LLVM {}",
            Clang::MAJOR_VERSION
        )
    } else if part(release, 1) < Some(OLDEST) {
        format!("rustc {release} is too old for errflow, which needs 1.{OLDEST} or later")
    } else {
        return Ok(release);
    };
    Err(Failure::subject(problem)
        .help(format!("run `rustup toolchain install {TESTED}`, and set RUSTUP_TOOLCHAIN={TESTED}")))
}

/// Gives the version of a compiler that errflow can use.
pub fn check(rustc: &Path) -> Result<String> {
    let answer = Command::new(rustc).arg("-vV").output().or_cannot("start", rustc)?;
    if !answer.status.success() {
        return Err(Failure::subject(format!(
            "{} does not work: {}",
            rustc.display(),
            String::from_utf8_lossy(&answer.stderr).trim()
        )));
    }
    judge(&String::from_utf8_lossy(&answer.stdout)).map(String::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_must_be_neither_too_new_nor_too_old() {
        let verdict = |release: &str, llvm: &str| {
            judge(&format!("release: {release}\nLLVM version: {llvm}\n")).map(String::from)
        };
        assert_eq!(verdict("1.88.0-nightly", "20.1.5").unwrap(), "1.88.0-nightly");
        assert!(verdict("1.63.0", "14.0.6").unwrap_err().message.contains("too old"));
        let newer = verdict("1.99.0", "23.1.0").unwrap_err();
        assert!(newer.message.contains("newer than errflow's") && newer.help.unwrap().contains(TESTED));
    }
}
