//! Compiles `runtime/` into the archive that errflow embeds and links into users' programs.
//!
//! It calls `rustc` directly because a nested cargo does not survive `cargo package`.

use std::{env, path::PathBuf, process::Command};

fn main() {
    println!("cargo::rerun-if-changed=runtime");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let object = out.join("errflow_runtime.o");
    // One object with `core` folded in. A whole staticlib would bring Rust's own `sqrt`, `fma`
    // and `floor`, which would then replace the program's. Only when it links does rustc fold.
    run(Command::new(env::var_os("RUSTC").expect("cargo sets RUSTC"))
        .args(["runtime/lib.rs", "--edition=2024", "--crate-type=staticlib"])
        .args(["--crate-name=errflow_runtime", "--emit=obj,link", "-Copt-level=3"])
        .args(["-Cpanic=abort", "-Clto=fat", "-Ccodegen-units=1"])
        .args(["-Crelocation-model=pic", "--out-dir"])
        .arg(&out));
    let _ = std::fs::remove_file(out.join("runtime.a"));
    run(Command::new("ar").arg("crsD").arg(out.join("runtime.a")).arg(&object));
}

fn run(command: &mut Command) {
    let status = command.status().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    assert!(status.success(), "{command:?} failed");
}
