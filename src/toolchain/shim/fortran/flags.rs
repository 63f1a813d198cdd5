//! Lets flang stand in for gfortran, whose flags it mostly refuses. This file is pure.

use crate::toolchain::command_line::{Flag, starts_with_any};
use std::ffi::OsString;

/// These change what a program means. Flang gets them, and says so if it does not know one.
#[rustfmt::skip]
const MEANINGFUL: &[&str] = &[
    "-ffixed-form", "-ffree-form", "-ffixed-line-length", "-fdefault-", "-fopenmp", "-fno-openmp", "-fopenacc", "-fcoarray",
    "-fbackslash", "-fno-backslash", "-fimplicit-none", "-fconvert=", "-fno-automatic", "-fno-underscoring",
    "-fsecond-underscore", "-ff2c", "-freal-", "-finteger-4", "-frealloc-lhs", "-fno-realloc-lhs", "-funsigned",
    "-fd-lines", "-finit-local-zero", "-finit-real=zero", "-finit-integer=0", "-fdec", "-finit-global-zero", "-fstack-arrays", "-fintrinsic-modules-path", "-fsyntax-only",
    "-fuse-ld=", "-ffast-math", "-fno-fast-math", "-ffp-contract=", "-fwrapv", "-fassociative-math", "-freciprocal-math",
    "-march=", "-mtune=", "-mcmodel=", "-module-dir", "-Wl,",
];

/// Other flags that start so are about warnings, checks, debugging or gfortran's optimiser.
const OTHERS: &[&str] = &["-f", "-m", "-W", "-M", "-std=", "-pedantic", "-pipe", "--param", "-no-pie", "-X"];

/// Adds a flag of the build, in the form that flang takes.
pub fn push(command: &mut Vec<OsString>, flag: &Flag) {
    let text = flag.word.to_string_lossy();
    let word = match &*text {
        "-module" => "-module-dir".into(),
        "-Os" | "-Oz" => "-O2".into(),
        "-Og" => "-O1".into(),
        "-g0" | "-Xlinker" | "-no-pie" => flag.word.clone(),
        _ if text.starts_with("-g") => "-g".into(),
        _ if text.starts_with("-isystem") => text.replacen("-isystem", "-I", 1).into(),
        _ if starts_with_any(&text, OTHERS) && !starts_with_any(&text, MEANINGFUL) => return,
        _ => flag.word.clone(),
    };
    command.extend([word].into_iter().chain(flag.value.clone()));
}

/// Whether a flag is also for the C files among a command's Fortran.
pub fn suits_c(flag: &Flag) -> bool {
    const SHARED: &[&str] =
        &["-O", "-g", "-I", "-D", "-U", "-march=", "-fPIC", "-fpic", "-fopenmp", "-pthread"];
    flag.word == "-c" || starts_with_any(&flag.word.to_string_lossy(), SHARED)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::toolchain::command_line::CommandLine;

    #[test]
    fn only_what_changes_the_meaning_is_kept() {
        let given = "-Og -ggdb -Wall -std=legacy -frecursive -fdefault-real-8 -module m -J n -MF x.d -isystem i -Wl,-z -lm -ff2c";
        let (line, mut words) =
            (CommandLine::verbatim(&Vec::from_iter(given.split(' ').map(OsString::from))), Vec::new());
        line.flags().for_each(|flag| push(&mut words, flag));
        assert_eq!(
            words.join(" ".as_ref()),
            "-O1 -g -fdefault-real-8 -module-dir m -J n -I i -Wl,-z -lm -ff2c"
        );
    }
}
