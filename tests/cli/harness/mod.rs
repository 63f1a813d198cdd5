//! What the tests share: a sandbox to run commands in, and the checks on what comes back.

mod browser;
mod machine;
mod markers;
mod outcome;
mod sandbox;

pub use browser::Browser;
pub use machine::{Machine, Protection};
pub use outcome::Outcome;
pub use sandbox::{REPOSITORY, Sandbox, wait_until};

/// Analyses a fixture's sources at -O0 and -O2, with `flags` added.
///
/// The results must be exactly those marked, and the output that of plain clang.
pub fn check(fixture: &str, flags: &str) {
    for level in ["-O0", "-O2"] {
        check_in(&Sandbox::with(&[fixture]), &format!("{level} {flags}"));
    }
}

/// Like [`check`], for one set of flags.
pub fn check_in(sandbox: &Sandbox, flags: &str) {
    let sources = sandbox.sources();
    sandbox.float(&format!("{sources} --cflags '{flags}' --ldflags '{flags}'")).matches_markers(sandbox);
    sandbox.assert_same_output_as_clang(&format!("{flags} {sources}"), "");
}

/// Whether this CPU can run what `-mavx2 -mfma` builds. Tests that need it say so and stop if not.
pub fn cpu_has_fma() -> bool {
    let found = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
    if !found {
        eprintln!("skipped: this CPU lacks AVX2 or FMA");
    }
    found
}
