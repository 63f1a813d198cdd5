//! Compiles `runtime/` into the archive that errflow embeds and links into users' programs.
//!
//! It calls `rustc` directly because a nested cargo does not survive `cargo package`.

use std::{env, path::PathBuf, process::Command};

fn main() {
    println!("cargo::rerun-if-changed=runtime");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let archive = out.join("runtime.a");
    let _ = std::fs::remove_file(&archive);
    // A program gets only the objects that it calls, so only the MPFR engine's need that library.
    for (name, root) in [
        ("errflow_runtime", "runtime/float/lib.rs"),
        ("errflow_mpfr", "runtime/float/mpfr/lib.rs"),
        ("errflow_approx", "runtime/approx/lib.rs"),
        ("errflow_mutate", "runtime/mutate/lib.rs"),
    ] {
        // One object with `core` folded in, which rustc does only when it links. A whole staticlib
        // would bring Rust's own `sqrt`, `fma` and `floor`, which would then replace the program's.
        run(Command::new(env::var_os("RUSTC").expect("cargo sets RUSTC"))
            .args([root, "--edition=2024", "--crate-type=staticlib", "--crate-name", name])
            .args(["--emit=obj,link", "-Copt-level=3", "-Cpanic=abort", "-Clto=fat", "-Ccodegen-units=1"])
            .args(["-Crelocation-model=pic", "--out-dir"])
            .arg(&out));
        run(Command::new("ar").arg("crsD").arg(&archive).arg(out.join(name).with_extension("o")));
    }
}

fn run(command: &mut Command) {
    let status = command.status().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    assert!(status.success(), "{command:?} failed");
}
