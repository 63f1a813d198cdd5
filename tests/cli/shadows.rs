//! Error follows a value wherever it goes, and never sticks to another.

use crate::harness::{Sandbox, check, check_in, cpu_has_fma};

#[test]
fn error_survives_memory_and_copies() {
    check("shadows/memory.c", "");
}

#[test]
fn error_survives_calls_structs_varargs_and_longjmp() {
    check("shadows/calls", "");
}

#[test]
fn error_survives_vectors_and_complex_numbers() {
    check("shadows/vectors.c", "");
}

#[test]
fn error_survives_avx_intrinsics() {
    if cpu_has_fma() {
        check("shadows/avx.c", "-mavx2 -mfma");
    }
}

#[test]
fn error_survives_exceptions_containers_and_closures() {
    check("shadows/classes.cpp", "");
}

#[test]
fn error_survives_threads_and_fork() {
    check("shadows/threads.c", "");
}

#[test]
fn error_survives_openmp_clauses() {
    check("shadows/openmp.c", "-fopenmp");
}

#[test]
fn what_libc_writes_over_a_wrong_value_is_not_wrong() {
    check("shadows/stale.c", "");
}

#[test]
fn a_nest_that_is_checked_before_it_starts_keeps_error_and_takes_no_stale_shadow() {
    let sandbox = Sandbox::with(&["shadows/nests.c"]);
    sandbox.run("errflow cc -O2 -c nests.c && nm nests.o").exits(0).prints("__errflow_is_fresh");
    // A traced run checks each load, and would take back what a stale shadow has suggested.
    check_in(&sandbox, "-O2");
    assert_eq!(sandbox.float("nests.c --cflags -O2 --no-trace").exits(1).findings().len(), 4);
}

#[test]
fn a_loop_with_checks_is_vectorised_and_each_lane_is_checked() {
    let sandbox = Sandbox::with(&["sinks/lanes.c"]);
    check_in(&sandbox, "-O2");
    for finding in sandbox.float("lanes.c --cflags -O2").findings() {
        assert!(
            finding["causes"].as_array().unwrap().iter().any(|cause| cause["file"] == "lossy.h"),
            "{finding}"
        );
    }
    let findings = sandbox.float("lanes.c --cflags -O2 --no-trace").exits(1).findings();
    assert_eq!(Vec::from_iter(findings.iter().map(|finding| &finding["count"])), [4; 3]);
    if cpu_has_fma() {
        for (traces, line) in [0, 1].into_iter().flat_map(|traces| [8, 12, 16].map(|line| (traces, line))) {
            let script = format!("ERRFLOW_TRACE={traces} errflow cc -O2 -Rpass=loop-vectorize -c lanes.c");
            sandbox.run(&script).exits(0).complains(&format!("lanes.c:{line}:5: vectorized loop"));
        }
    }
}

#[test]
fn a_traced_loop_is_vectorised_and_each_lane_keeps_its_cause() {
    let sandbox = Sandbox::with(&["shadows/traced_lanes.c"]);
    check_in(&sandbox, "-O2");
    if cpu_has_fma() {
        let script = "ERRFLOW_TRACE=1 errflow cc -O2 -Rpass=loop-vectorize -c traced_lanes.c";
        let remarks = sandbox.run(script).exits(0).stderr();
        for line in [8, 12, 16, 24, 28] {
            assert!(remarks.contains(&format!("traced_lanes.c:{line}:5: vectorized loop")), "{remarks}");
        }
    }
}

#[test]
fn a_trace_ends_at_the_worst_error_unless_something_needs_the_rest_of_the_run() {
    let sandbox = Sandbox::with(&["shadows/early.c"]);
    let analyse = |more: &str| sandbox.float(&format!("--build 'cc early.c' {more}"));
    let was_killed = || sandbox.text("../out/errflow-debug.log").contains("SIGKILL");
    let outcome = analyse("--run './a.out file'");
    let report = outcome.matches_markers(&sandbox).json();
    assert!(was_killed());
    assert_eq!(report["summary"]["notices"], serde_json::json!([]), "{outcome}");
    assert_eq!(report["summary"]["checked"], 4, "{outcome}");

    analyse("--run './a.out one; ./a.out two'").exits(1);
    assert!(!was_killed());
    analyse("--run './a.out ../real/marks' --writable ../real").matches_markers(&sandbox);
    assert_eq!(sandbox.text("../real/marks"), "xx");
}

#[test]
fn libm_passes_on_the_error_of_its_arguments() {
    check("libm/carried.c", "");
}

#[test]
fn libm_adds_error_of_its_own() {
    check("libm/added.c", "");
}

#[test]
fn a_libm_function_that_the_subject_defines_is_ordinary_code() {
    check("libm/own", "");
}

#[test]
fn error_survives_other_levels_and_fortified_copies() {
    for flags in ["-O1", "-O3", "-O2 -D_FORTIFY_SOURCE=2"] {
        check_in(&Sandbox::with(&["shadows/memory.c"]), flags);
    }
}

#[test]
fn a_cpu_without_fma_gets_the_same_results() {
    for fixture in ["shadows/vectors.c", "libm/added.c", "sinks/decisions.c"] {
        check_in(&Sandbox::with(&[fixture]).variable("ERRFLOW_CPU", "baseline"), "-O2");
    }
}

#[test]
fn a_subject_that_fuses_its_own_arithmetic_gets_the_same_results() {
    if cpu_has_fma() {
        for fixture in ["shadows/vectors.c", "sinks/blame.c"] {
            check_in(&Sandbox::with(&[fixture]), "-O2 -mfma");
        }
    }
}

#[test]
fn an_uninstrumented_object_is_named_and_causes_no_false_finding() {
    let sandbox = Sandbox::with(&["projects/foreign"]);
    sandbox.run("clang-22 -O2 -c foreign.c").exits(0);
    for level in ["-O0", "-O2"] {
        sandbox
            .float(&format!("--build '$CC {level} main.c foreign.o' --run ./a.out"))
            .matches_markers(&sandbox)
            .summarises("notices", &["foreign.o"]);
        sandbox.assert_same_output_as_clang(&format!("{level} main.c foreign.o"), "");
    }
}
