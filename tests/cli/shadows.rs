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
