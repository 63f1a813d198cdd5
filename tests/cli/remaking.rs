//! The later builds of `float` come from the first one's bitcode, unless only the build command can make them.

use crate::harness::Sandbox;

/// Analyses a program whose error is born in a library. Gives how often the build command ran.
fn builds(sandbox: &Sandbox, build: &str, run: &str, flags: &str) -> usize {
    let outcome =
        sandbox.float(&format!("--verbose --build 'cc -c -fPIC absorb.c && {build}' --run '{run}' {flags}"));
    outcome.matches_markers(sandbox).stderr().matches("the build compiled").count()
}

fn project() -> Sandbox {
    Sandbox::with(&["remaking"])
}

#[test]
fn the_build_command_runs_once_with_a_cold_cache_a_warm_one_or_none() {
    let (sandbox, archive) = (project(), "ar cr libabsorb.a absorb.o && cc main.c -L. -labsorb");
    for flags in ["", "", "--no-cache", "--engine mpfr"] {
        assert_eq!(builds(&sandbox, archive, "./a.out", flags), 1, "{flags}");
    }
    let shared = "cc -shared absorb.o -o libabsorb.so && cc main.c -L. -labsorb && cp a.out b.out";
    assert_eq!(builds(&sandbox, shared, "LD_LIBRARY_PATH=. ./b.out", ""), 1);
}

#[test]
fn it_runs_again_if_code_reaches_the_run_in_another_way() {
    for (build, run) in [
        ("cc main.c absorb.o && strip a.out -o b.out", "./b.out"),
        ("ld -r absorb.o -o joined.o && cc main.c joined.o", "./a.out"),
        ("cc main.c absorb.o && rm absorb.o", "./a.out"),
        (
            "cc main.c absorb.o && tar czf packed.tgz a.out",
            "mkdir here && tar xf packed.tgz -C here && here/a.out",
        ),
        ("true", "cc main.c absorb.o && ./a.out"),
    ] {
        assert_eq!(builds(&project(), build, run, ""), 2, "{build}");
    }
}
