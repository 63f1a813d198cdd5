//! Rust, through rustc and Cargo.

use super::{findings, with_tree};
use crate::harness::Sandbox;

/// `cargo install --git` searches the whole repository for `Cargo.toml`s, and refuses one with a second program.
fn with_package() -> Sandbox {
    let sandbox = with_tree("rust/package").variable("CARGO_TARGET_DIR", "target");
    sandbox.run("mv manifest.toml Cargo.toml").exits(0);
    sandbox
}

#[test]
fn every_way_of_formatting_is_an_output() {
    for level in ["0", "2"] {
        let sandbox = Sandbox::with(&["rust/formats.rs"]);
        sandbox.float(&format!("formats.rs --cflags -O{level}")).matches_markers(&sandbox);
        sandbox.assert_same_output_as(&format!(
            "rustc --edition 2021 -Copt-level={level} formats.rs -o ../plain && ../plain"
        ));
    }
}

#[test]
fn dependencies_are_analysed_and_build_scripts_are_not() {
    let sandbox = with_package();
    // What an earlier build has left must not count as fresh.
    sandbox.run("cargo build -q --release").exits(0);
    let outcome = sandbox.float("--build 'cargo build --release' --run 'cargo run -q --release'");
    assert_eq!(findings(outcome.exits(1)), ["src/main.rs:3 output [] helper/src/lib.rs:2"]);
}

#[test]
fn init_finds_cargos_tests_and_a_finding_names_its_test() {
    const REFERENCES: &str = "references_are_compared_in_the_standard_library";
    let sandbox = with_package();
    sandbox.run("errflow init").exits(0);
    let outcome = sandbox.float("");
    assert_eq!(
        findings(outcome.exits(1)),
        [(16, "naive_stays_as_it_was"), (22, REFERENCES), (23, REFERENCES), (25, REFERENCES)]
            .map(|(line, test)| format!("src/main.rs:{line} branch [tests::{test}] helper/src/lib.rs:2"))
    );
    assert!(outcome.findings().iter().all(|finding| finding["file"] == "src/main.rs"), "{outcome}");
    assert_eq!(outcome.json()["notes"][0]["verdict"], "tie");
}

#[test]
fn cargo_takes_errflow_as_its_wrapper() {
    let sandbox = with_package();
    sandbox.run("RUSTC_WRAPPER=errflow ERRFLOW_TRACE=1 cargo run -q").exits(0);
    assert_eq!(
        findings(&sandbox.run("errflow report --format json")),
        ["src/main.rs:3 output [] helper/src/lib.rs:2"]
    );
}

#[test]
fn a_rustc_with_a_newer_llvm_is_named() {
    let sandbox = Sandbox::with(&["rust/formats.rs"]);
    sandbox.write("newer", "#!/bin/sh\necho 'release: 1.120.0\nLLVM version: 30.1.0'\n");
    for subject in ["formats.rs", "--build 'rustc formats.rs' --run ./formats"] {
        let outcome =
            sandbox.run(&format!("chmod +x newer; RUSTC=$PWD/newer errflow float --out ../out {subject}"));
        outcome.exits(3).complains("newer than errflow's LLVM").complains("rustup toolchain install");
    }
}

#[test]
fn a_function_of_scalars_is_sampled() {
    let sandbox = Sandbox::with(&["rust/package/helper/src/lib.rs"]);
    let sample =
        |name: &str| sandbox.float(&format!("lib.rs --function {name} --range 1e14:1e15 --samples 20"));
    assert_eq!(findings(sample("naive").exits(1)), ["lib.rs:1 output [] lib.rs:2"]);
    sample("stable").finds_nothing();
    sandbox.run("errflow mutate lib.rs --out ../out").exits(3).complains("only `float` takes Rust");
}
