//! Extensions of Python.

use super::findings;
use crate::harness::Sandbox;

/// Debian's own Python has the packages that these tests need.
const PYTHON: &str = "/usr/bin/python3";

fn with_gaps(fixtures: &[&str]) -> Sandbox {
    let names: Vec<_> = fixtures.iter().chain(&["gaps.h"]).map(|name| format!("python/{name}")).collect();
    Sandbox::with(&Vec::from_iter(names.iter().map(String::as_str)))
}

#[test]
fn scalars_and_arrays_return_through_the_c_api_and_ctypes() {
    let sandbox = with_gaps(&["with_api.c", "with_ctypes.c", "script.py"]);
    for level in ["-O0", "-O2"] {
        let build = format!(
            "for name in api ctypes; do $CC {level} $({PYTHON}-config --includes) -shared -fPIC with_$name.c -o with_$name.so; done"
        );
        let outcome = sandbox.float(&format!("--build '{build}' --run '{PYTHON} script.py'"));
        assert!(
            findings(outcome.matches_markers(&sandbox)).iter().all(|finding| finding.ends_with("gaps.h:5"))
        );
        sandbox.assert_same_output_as(&format!("CC=clang-22; {build}; {PYTHON} -B script.py; rm *.so"));
    }
}

#[test]
fn they_return_through_pybind11_and_cython_too() {
    let sandbox = with_gaps(&["with_pybind.cpp", "with_cython.pyx", "bound.py"]);
    let flags = format!("$({PYTHON}-config --includes) -shared -fPIC");
    let build = format!(
        "cython3 with_cython.pyx && cc {flags} with_cython.c -o with_cython.so && c++ {flags} with_pybind.cpp -o with_pybind.so"
    );
    sandbox
        .float(&format!("--no-trace --build '{build}' --run '{PYTHON} bound.py'"))
        .matches_markers(&sandbox);
}

#[test]
fn a_ufunc_returns_its_shadows_or_else_is_a_blind_spot() {
    let sandbox = with_gaps(&["with_ufuncs.c", "ufuncs.py"]);
    let build = format!("cc -O2 $({PYTHON}-config --includes) -shared -fPIC with_ufuncs.c -o with_ufuncs.so");
    let outcome = sandbox.float(&format!("--build '{build}' --run '{PYTHON} ufuncs.py'"));
    assert!(findings(outcome.matches_markers(&sandbox)).iter().all(|finding| finding.ends_with("gaps.h:5")));
    let spots = outcome.json()["summary"]["blind_spots"].as_array().unwrap().clone();
    assert_eq!(Vec::from_iter(spots.iter().map(|spot| spot["line"].as_u64())), [6, 8, 9].map(Some));
}

#[test]
fn init_builds_with_meson_python() {
    let sandbox = with_gaps(&["with_api.c", "meson.build", "pyproject.toml", "test_gaps.py"]);
    let errflow = "PATH=$(dirname $(command -v errflow)):/usr/bin:/bin errflow";
    sandbox.run(&format!("{errflow} init")).exits(0);
    let outcome = sandbox.run(&format!("{errflow} float --no-trace --json --out ../out"));
    assert_eq!(outcome.exits(1).findings().len(), 2, "{outcome}");
}

#[test]
fn a_test_of_pytest_that_passes_only_by_rounding_is_named() {
    let sandbox = with_gaps(&["with_api.c", "setup.py", "test_gaps.py"]);
    sandbox.run("PATH=$(dirname $(command -v errflow)):/usr/bin:/bin errflow init").exits(0);
    let outcome =
        sandbox.run("PATH=$(dirname $(command -v errflow)):/usr/bin:/bin errflow float --json --out ../out");
    let expected = ["conversion", "output"]
        .map(|kind| format!("test_gaps.py:9 {kind} [test_gaps.py::test_naive_stays_as_it_was] gaps.h:5"));
    assert_eq!(findings(outcome.exits(1)), expected);
}
