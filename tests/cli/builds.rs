//! `--build` and `--run` with real build systems, whose probes must leave no findings.

use crate::harness::Sandbox;

/// Makes every compiler that a build might pick plain clang.
const USE_CLANG: &str =
    r#"mkdir ../bin; ln -s "$(command -v clang-22)" ../bin/gcc; export CC=clang-22 PATH="$PWD/../bin:$PATH""#;

fn project(system: &str) -> Sandbox {
    Sandbox::with(&["projects/library", &format!("projects/{system}")])
}

/// The results are those marked, and the user's tree is as it was.
fn check_results(sandbox: &Sandbox, build: &str, run: &str) {
    let before = sandbox.snapshot();
    sandbox.float(&format!("--build '{build}' --run '{run}'")).matches_markers(sandbox);
    assert!(sandbox.snapshot() == before, "`{build}` changed the user's tree");
}

/// Also, the output is that of a plain build.
fn check_project(sandbox: &Sandbox, build: &str, run: &str) {
    check_results(sandbox, build, run);
    sandbox.assert_same_output_as(&format!("{USE_CLANG}; ({build}) >&2; {run}"));
}

#[test]
fn a_makefile_that_hard_codes_gcc_is_analysed_through_a_static_library() {
    check_project(&project("make"), "make probed static", "./static");
}

#[test]
fn error_comes_out_of_a_shared_library() {
    check_project(&project("make"), "make -j2 probed shared", "./shared");
}

#[test]
fn error_passes_through_a_library_loaded_with_dlopen() {
    check_project(&Sandbox::with(&["projects/plugin"]), "make", "./host");
}

#[test]
fn a_tree_that_was_built_before_is_rebuilt_whole() {
    let sandbox = project("make");
    sandbox.run("make").exits(0);
    for program in ["./static", "./shared"] {
        check_results(&sandbox, "make", program);
    }
}

#[test]
fn a_tree_that_was_configured_before_builds_in_its_copy() {
    for (system, prepare, build, run) in [
        ("cmake", "cmake -B build && cmake --build build", "cmake --build build", "build/program"),
        ("meson", "meson setup build && ninja -C build", "ninja -C build", "build/program"),
        ("autotools", "autoreconf --install && ./configure && make", "make", "./program"),
    ] {
        let sandbox = project(system);
        sandbox.run(prepare).exits(0);
        check_results(&sandbox, build, run);
    }
}

#[test]
fn a_build_cannot_write_back_through_a_link() {
    let sandbox = Sandbox::with(&["echo.c"]);
    sandbox.run("mkdir ../outside; ln -s ../outside away; ln -s \"$PWD\" here").exits(0);
    check_results(&sandbox, "cc echo.c -o away/program && touch here/made", "away/program");
    sandbox.run("test -z \"$(ls ../outside)\"").exits(0);
}

#[test]
fn an_autotools_project_is_analysed_through_libtool() {
    let sandbox = project("autotools");
    sandbox.run("autoreconf --install").exits(0);
    check_project(&sandbox, "./configure && make", "./program");
}

#[test]
fn a_cmake_project_is_analysed() {
    check_project(
        &project("cmake"),
        "cmake -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build",
        "build/program",
    );
}

#[test]
fn a_meson_project_is_analysed() {
    check_project(&project("meson"), "meson setup build && ninja -C build", "build/program");
}

#[test]
fn files_are_named_relative_to_the_folder_given_with_dash_c() {
    let sandbox = project("make");
    sandbox
        .run("cd ..; errflow float --json -C project --build 'make static' --run ./static")
        .matches_markers(&sandbox);
}

#[test]
fn paths_may_hold_spaces_and_quotes() {
    let suffix = r#" it's "odd" $x"#;
    check_results(
        &Sandbox::with_suffix(suffix, &["projects/library", "projects/make"]),
        "make static",
        "./static",
    );

    let sandbox = Sandbox::with_suffix(suffix, &["echo.c"]);
    let name = r#""it's \"my\" file.c""#;
    sandbox
        .run(&format!(r#"mv echo.c {name}; errflow float {name} --json --out "../o'ut put""#))
        .matches_markers(&sandbox);
}

#[test]
fn instrumenting_reads_no_instruction_that_it_has_freed() {
    let sandbox = Sandbox::with(&[]);
    let body =
        "try { x = c ? f(x) : x; } catch (...) { x = 1; } errflow_output(&x, 1, \"x\"); return x * x + 1;";
    sandbox.write(
        "a.cpp",
        &format!("#include <errflow.h>\ndouble f(double);\ndouble g(double x, int c) {{ {body} }}\n"),
    );
    let valgrind = "valgrind --undef-value-errors=no --read-inline-info=no --log-file=../log/valgrind";
    for script in [
        format!("mkdir ../log; ERRFLOW_TRACE=1 {valgrind} errflow c++ -O2 -c a.cpp"),
        format!(
            "errflow approx --no-cache --writable ../log --run true \
             --build '{valgrind} errflow c++ -O2 -c a.cpp && touch ../log/built' || rm ../log/built"
        ),
    ] {
        sandbox.run(&script).exits(0);
        let log = sandbox.text("../log/valgrind");
        assert!(log.contains("ERROR SUMMARY") && !log.contains("free'd"), "{log}");
    }
}
