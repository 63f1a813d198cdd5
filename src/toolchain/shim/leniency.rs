//! Lets clang stand in for gcc in a build that was written for gcc. No I/O.

use crate::toolchain::command_line::{CommandLine, Flag, starts_with_any};
use std::ffi::OsString;

/// Warnings that gcc 12 lets pass and clang has made errors.
const GCC_TOLERATES: &[&str] = &[
    "implicit-function-declaration",
    "implicit-int",
    "int-conversion",
    "incompatible-pointer-types",
    "incompatible-function-pointer-types",
    "return-mismatch",
    "register",
    "c++11-narrowing",
    "reserved-user-defined-literal",
    "non-pod-varargs",
    "missing-template-arg-list-after-template-kw",
];

/// Flags that only steer gcc's optimiser or its diagnostics, and that clang refuses.
#[rustfmt::skip]
const GCC_ONLY: &[&str] = &[
    "-fipa-", "-fno-ipa-", "-ftree-loop-", "-fno-tree-loop-", "-fgraphite", "-floop-nest-optimize", "-fopt-info",
    "-fanalyzer", "-fconserve-stack", "-fvect-cost-model", "-fno-var-tracking-assignments", "-fdump-tree-",
    "-fno-aggressive-loop-optimizations", "-fpredictive-commoning", "-fsplit-loops", "-ftree-vectorizer-verbose",
];

/// What goes before the build's own flags. A probe must get clang's true answer.
pub fn opening(line: &CommandLine, is_probe: bool) -> Vec<OsString> {
    let mut words = Vec::new();
    if !is_probe {
        words.push("-Wno-unknown-warning-option".into());
    }
    if !(is_probe && line.has(&["-Werror"])) {
        words.extend(GCC_TOLERATES.iter().map(|warning| format!("-Wno-error={warning}").into()));
    }
    words
}

/// Adds a flag of the build, in a form that does not stop it at clang's warnings.
pub fn push(command: &mut Vec<OsString>, flag: &Flag) {
    let text = flag.word.to_string_lossy();
    if text == "-pedantic-errors" {
        command.push("-pedantic".into());
    } else if !text.starts_with("-Werror") && !starts_with_any(&text, GCC_ONLY) {
        command.push(flag.word.clone());
        command.extend(flag.value.clone());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::toolchain::command_line::Item;

    fn parse(text: &str) -> CommandLine {
        CommandLine::verbatim(&text.split(' ').map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn only_a_probe_with_werror_gets_no_leniency() {
        assert!(opening(&parse("-Werror -c a.c"), true).is_empty());
        assert!(opening(&parse("-c a.c"), true).contains(&"-Wno-error=implicit-int".into()));
        assert!(opening(&parse("-Werror -c a.c"), false).contains(&"-Wno-error=implicit-int".into()));
    }

    #[test]
    fn flags_that_would_stop_clang_are_dropped_or_softened() {
        let mut command = Vec::new();
        for item in parse("-Werror=shadow -fipa-pta -pedantic-errors -I include a.c").items {
            if let Item::Flag(flag) = item {
                push(&mut command, &flag);
            }
        }
        assert_eq!(command, ["-pedantic", "-I", "include"]);
    }
}
