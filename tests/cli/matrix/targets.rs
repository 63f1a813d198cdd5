//! Targets that are missing, mistyped or the user's own.

use super::{causes, last, matrix, sandbox, unoptimised, verdicts};

#[test]
fn a_missing_target_is_unavailable_with_the_command_that_installs_it() {
    let sandbox = sandbox(&["matrix/truth"]);
    let hide =
        "mkdir ../bin; ln -s /usr/bin/* \"$(command -v errflow)\" ../bin; rm ../bin/qemu-* ../bin/wine*";
    let run = |arguments: &str| {
        sandbox.run(&format!("PATH=$PWD/../bin errflow matrix prime_counts.c --opt 0 {arguments}"))
    };
    sandbox.run(hide).exits(0);
    let cell = last(run("--target powerpc --json").exits(3));
    assert_eq!(cell["verdict"], "unavailable");
    assert!(cell["help"].as_str().unwrap().contains("apt-get install gcc-powerpc-linux-gnu"), "{cell}");
    // Of the optional targets only musl, which needs no emulator, is left.
    run("").exits(0).prints("wine is not installed").prints("4 identical, 10 unavailable").prints("musl gcc");
    let cell = last(run("--target armhf --json").exits(3));
    assert!(cell["help"].as_str().unwrap().contains("gcc-arm-linux-gnueabihf"), "{cell}");
}

#[test]
fn a_user_may_define_an_optional_target_anew() {
    let sandbox = sandbox(&["matrix/truth"]);
    sandbox.write("errflow.toml", "[target.musl]\ncflags = '-funsigned-char'\n");
    let outcome = matrix(&sandbox, "name_buckets.c --target musl --opt 0 --no-causes");
    assert_eq!(verdicts(outcome.exits(1)), ["identical", "different"]);
}

#[test]
fn musl_has_its_own_rand_and_no_cxx() {
    let sandbox = sandbox(&["matrix/causes"]);
    let outcome = matrix(&sandbox, "coin_flips.c --target musl --opt 0");
    for cell in &super::cells(outcome.exits(1))[1..] {
        assert_eq!(causes(cell), super::marked(&sandbox, "coin_flips.c"), "{outcome}");
    }
    let outcome = matrix(&sandbox, "tokens.cpp --target musl --opt 0");
    assert_eq!(verdicts(outcome.exits(3).prints("for C alone")), ["identical", "unavailable", "unavailable"]);
}

#[test]
fn clang_links_debug_information_for_riscv() {
    let cell = "--target riscv64 --compiler clang --opt 2 --cflags -g";
    matrix(&sandbox(&["matrix/truth"]), &format!("prime_counts.c {cell}")).exits(0);
}

#[test]
fn a_user_defines_a_target_with_any_runner() {
    let sandbox = sandbox(&["matrix/truth"]);
    sandbox.write("board", "#!/bin/sh\nexec qemu-aarch64 \"$@\"\n");
    sandbox.run("chmod +x board").exits(0);
    let board = "[target.board]\nhost = 'aarch64-linux-gnu'\nldflags = '-static'\nrunner = './board'\n";
    sandbox.write(
        "errflow.toml",
        &format!("{board}[target.unplugged]\nrunner = 'false'\ninstall = 'plug it in'\n"),
    );
    let outcome = matrix(&sandbox, "name_buckets.c --target unplugged,board --opt 0");
    assert_eq!(verdicts(outcome.exits(1)), ["identical", "unavailable", "different"]);
    assert_eq!(causes(&last(outcome.prints("plug it in"))), ["char-sign:9"]);
}

#[test]
fn a_locale_that_does_not_exist_does_not_pass_for_c() {
    let outcome =
        unoptimised(&sandbox(&["matrix/truth"]), "native", "parcel_weights.c --env LC_ALL=xx_YY.UTF-8");
    assert_eq!(verdicts(outcome.exits(3).prints("cannot make the locale")), ["identical", "unavailable"]);
}

#[test]
fn one_category_of_a_locale_reaches_a_big_endian_target() {
    let outcome =
        unoptimised(&sandbox(&["matrix/truth"]), "powerpc", "parcel_weights.c --env LC_NUMERIC=de_DE.UTF-8");
    assert_eq!(causes(&last(&outcome)), ["locale:12"]);
}

#[test]
fn mistakes_in_the_choice_of_cells_are_named() {
    let sandbox = sandbox(&["echo.c"]);
    for (arguments, complaint) in [
        ("--target powrpc", "did you mean `powerpc`?"),
        ("--compiler msvc", "expected gcc, clang or flang"),
        ("--opt 7", "expected 0, 1, 2"),
        ("--env LC_ALL", "NAME=VALUE"),
    ] {
        matrix(&sandbox, &format!("echo.c {arguments}")).exits(2).complains(complaint);
    }
    sandbox.write("errflow.toml", "[matrix]\ntarget = ['i686']\n");
    matrix(&sandbox, "echo.c").exits(2).complains("errflow.toml:2:").complains("did you mean `targets`?");
}

#[test]
fn a_build_that_stops_for_want_of_another_language_is_unavailable() {
    let sandbox = sandbox(&["matrix/fortran"]);
    sandbox.write(
        "errflow.toml",
        "[target.bare]\ncxx = 'absent-g++'\ninstall = 'get one'\n[target.arm]\nhost = 'absent'\ncc = 'gcc'\n",
    );
    sandbox.write("conftest.cpp", "int main() {}\n");
    let build = "gfortran -c residue.f90 && cc main.c residue.o";
    let outcome = matrix(
        &sandbox,
        &format!("--target bare --opt 0 --build 'c++ conftest.cpp && {build}' --run ./a.out"),
    );
    assert_eq!(verdicts(outcome.exits(3).prints("get one")), ["identical", "unavailable"]);
    let outcome = matrix(&sandbox, &format!("--target arm --opt 0 --build '{build}' --run ./a.out"));
    assert_eq!(verdicts(outcome.exits(3).prints("install gfortran-absent")), ["identical", "unavailable"]);
}
