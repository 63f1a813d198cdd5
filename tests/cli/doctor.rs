//! `errflow doctor` says what is installed, what is missing and how to get it.

use crate::harness::Sandbox;

#[test]
fn a_complete_installation_passes() {
    Sandbox::with(&[])
        .run("errflow doctor")
        .exits(0)
        .prints("clang")
        .prints("ok       s390x")
        .prints("ok       musl");
}

#[test]
fn a_missing_compiler_is_named_by_the_doctor_and_by_an_analysis() {
    let sandbox = Sandbox::with(&["echo.c"]).variable("ERRFLOW_CLANG", "./absent-clang");
    for command in ["doctor", "float echo.c"] {
        sandbox.run(&format!("errflow {command} 2>&1")).exits(3).prints("absent-clang").prints("clang-22");
    }
}
