//! `--build` and `--run` across targets, with real build systems.

use super::{causes, last, marked, matrix, sandbox, unoptimised, verdicts};

/// The cause is in the library's file, and the user's tree is as it was.
#[track_caller]
fn check(system: &str, build: &str, run: &str) {
    let sandbox = sandbox(&["matrix/library", &format!("projects/{system}")]);
    if system == "autotools" {
        sandbox.run("autoreconf --install").exits(0);
    }
    let before = sandbox.snapshot();
    let outcome = unoptimised(&sandbox, "aarch64", &format!("--build '{build}' --run '{run}'"));
    let cell = last(outcome.exits(1));
    assert_eq!(causes(&cell), marked(&sandbox, "part.c"), "{outcome}");
    assert_eq!(
        (&cell["causes"][0]["file"], &cell["causes"][0]["function"]),
        (&"part.c".into(), &"part".into())
    );
    assert!(sandbox.snapshot() == before);
}

#[test]
fn a_makefile_for_this_machine_needs_no_placeholders_even_to_run_what_it_builds() {
    check("make", "make", "./shared");
}

#[test]
fn autotools_are_told_their_host() {
    check("autotools", "./configure && make", "./program");
}

#[test]
fn cmake_is_told_its_target() {
    check("cmake", "cmake -B build && cmake --build build", "{runner} build/program{exe}");
}

#[test]
fn meson_is_told_its_target() {
    check("meson", "meson setup build && ninja -C build", "{runner} build/program{exe}");
}

#[test]
fn placeholders_name_the_compiler_the_runner_and_the_suffix() {
    let sandbox = sandbox(&["matrix/library", "projects/make"]);
    for commands in [
        "--build '{host}-gcc main.c part.c -o a{exe}' --run '{runner} ./a{exe}'",
        "--build 'make static' --run ./static",
    ] {
        let outcome = unoptimised(&sandbox, "sparc64,windows", &format!("{commands} --no-causes"));
        assert_eq!(verdicts(outcome.exits(0)), ["identical", "identical", "equivalent"], "{outcome}");
    }
}

#[test]
fn a_cells_flags_win_over_the_makefiles() {
    let sandbox = sandbox(&["matrix/truth/upload_quota.c"]);
    sandbox.write("Makefile", "quota:\n\tgcc upload_quota.c -O3 -fno-wrapv -o quota\n");
    let cells = "--target native --compiler gcc --opt 2 --flags -fwrapv --no-causes";
    let outcome = matrix(&sandbox, &format!("--build make --run ./quota {cells}"));
    assert_eq!(verdicts(&outcome), ["identical", "different", "identical"]);
}

#[test]
fn no_run_sees_what_another_left() {
    let sandbox = sandbox(&["echo.c"]);
    sandbox.write("log", "start\n");
    sandbox.write("errflow.toml", "[[dataset]]\nname = 'one'\n[[dataset]]\nname = 'two'\n");
    let run = "./a.out; ls; cat log; echo more >> log; mkdir new; rm echo.c";
    let outcome = unoptimised(&sandbox, "native", &format!("--build 'cc echo.c' --run '{run}'"));
    assert_eq!(verdicts(outcome.exits(0)), ["identical"]);
}

#[test]
fn fortran_gets_the_cells_target_flags_and_remedies() {
    let sandbox = sandbox(&["matrix/fortran"]);
    let subject =
        "--build 'cc -c main.c && gfortran -O3 -c residue.f90 && gfortran main.o residue.o' --run ./a.out";
    let outcome = matrix(&sandbox, &format!("--target aarch64 --compiler gcc --opt 0,2 {subject}"));
    assert_eq!(verdicts(&outcome), ["identical", "identical", "different"], "{outcome}");
    assert_eq!(super::causes(&super::last(&outcome)), ["fma"]);
}
