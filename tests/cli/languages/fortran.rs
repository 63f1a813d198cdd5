//! Fortran, through flang.

use super::findings;
use crate::harness::Sandbox;

fn check(file: &str) {
    for level in ["-O0", "-O2"] {
        let sandbox = Sandbox::with(&[&format!("fortran/{file}"), "fortran/lossy.f90"]);
        let outcome = sandbox.float(&format!("{file} lossy.f90 --cflags {level}"));
        assert_eq!(outcome.matches_markers(&sandbox).json()["summary"]["blind_spots"], serde_json::json!([]));
        sandbox.assert_same_output_as(&format!(
            "flang-22 {level} -J .. lossy.f90 {file} -o ../plain && ../plain"
        ));
    }
}

#[test]
fn every_kind_of_write_is_an_output() {
    check("writes.f90");
}

#[test]
fn array_intrinsics_carry_and_add_error() {
    check("intrinsics.f90");
}

#[test]
fn a_descriptor_is_not_read_before_it_is_filled_in() {
    // Whether a wild read leaves the stack depends on where that starts.
    let script = "errflow fortran -O0 copy_in.f90 -o copy; for run in $(seq 50); do env -i ./copy; done";
    assert_eq!(Sandbox::with(&["fortran/copy_in.f90"]).run(script).exits(0).stdout(), "3.0\n".repeat(50));
}

#[test]
fn the_other_engines_take_fortran() {
    let sandbox = Sandbox::with(&["fortran/intrinsics.f90", "fortran/lossy.f90"]);
    sandbox.float("lossy.f90 intrinsics.f90 --cflags -O0 --engine mpfr").matches_markers(&sandbox);
    let sandbox = Sandbox::with(&["fortran/mixed/main.f", "fortran/mixed/half.c"]);
    let found = findings(&sandbox.float("main.f half.c --engine random"));
    assert!(found.len() == 2 && found[0].starts_with("main.f:17 output"), "{found:?}");
}

#[test]
fn each_build_system_gets_flang_for_gfortran() {
    let sandbox = Sandbox::with(&["fortran/mixed"]);
    sandbox.float("--build make --run ./roots").matches_markers(&sandbox);
    for (build, run) in [
        ("cmake -S . -B b && cmake --build b", "b/roots"),
        ("meson setup b && ninja -C b", "b/roots"),
        ("autoreconf -i && ./configure && make", "./roots"),
    ] {
        let outcome = sandbox.float(&format!("--no-trace --build '{build}' --run {run}"));
        assert_eq!(outcome.exits(1).findings().len(), 2, "{outcome}");
    }
}

#[test]
fn the_drop_in_compiler_takes_gfortrans_flags_and_c_files() {
    let sandbox = Sandbox::with(&["fortran/mixed"]).variable("ERRFLOW_TRACE", "1");
    sandbox.run("errflow fortran -O2 -Wall -fcheck=all main.f half.c && ./a.out").exits(0);
    sandbox.run("errflow report --format json").reports_markers(&sandbox);
}

#[test]
fn a_function_of_scalars_is_sampled() {
    let sandbox = Sandbox::with(&[]);
    let function = |name: &str, formula: &str| {
        format!(
            "real(8) function {name}(x, n)\nreal(8) x\ninteger, value :: n\n{name} = n * {formula}\nend function\n"
        )
    };
    let [naive, stable] = [function("naive", "(exp(x) - 1)"), function("gamma", "x")];
    sandbox.write(
        "f.f90",
        &format!("module m\ncontains\n{naive}{stable}subroutine none(x)\nend subroutine\nend module\n"),
    );
    let sample = |name: &str| {
        sandbox.float(&format!("f.f90 --function {name} --range x=1e-14:1e-12 --range n=1:3 --samples 20"))
    };
    assert_eq!(findings(sample("NAIVE").exits(1)), ["f.f90:3 output [] f.f90:6"]);
    sample("gamma").finds_nothing();
    sample("none").exits(2).complains("takes scalars");
}

#[test]
fn without_flang_or_with_code_that_it_refuses_fortran_is_foreign() {
    let sandbox = Sandbox::with(&["fortran/mixed"]).variable("ERRFLOW_FLANG", "absent");
    sandbox.run("errflow float main.f").exits(3).complains("install flang-22");
    let sandbox = Sandbox::with(&["matrix/fortran"]);
    let build = "--no-trace --build 'cc -c main.c && gfortran -ff2c -c residue.f90 && cc main.o residue.o' --run ./a.out";
    assert!(sandbox.float(build).json()["summary"]["notices"].to_string().contains("residue.o"));
}

#[test]
fn matrix_compares_gfortran_with_flang_and_the_others_say_no() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write(
        "p.f90",
        "program p\nuse iso_fortran_env\nprint '(l1)', index(compiler_version(), 'flang') > 0\nend\n",
    );
    sandbox.run("errflow matrix p.f90 --compiler gcc,flang --opt 2 --out ../out").exits(1);
    sandbox.run("errflow approx p.f90 --out ../out").exits(3).complains("needs C or C++");
    sandbox.run("errflow init && errflow check --out ../out").exits(1);
    assert!(sandbox.text("errflow.toml").contains("# [mutate]"));
}
