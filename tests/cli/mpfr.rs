//! The MPFR engine: the same findings as the fast one, more besides, and its oracle.

use crate::harness::Sandbox;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

#[test]
fn it_finds_what_the_fast_engine_finds() {
    let fixtures = [
        "shadows/memory.c",
        "shadows/calls",
        "shadows/vectors.c",
        "shadows/classes.cpp",
        "shadows/threads.c",
        "shadows/stale.c",
        "libm/carried.c",
        "libm/added.c",
        "sinks/outputs.c",
        "sinks/decisions.c",
        "sinks/not_finite.c",
        "sinks/blame.c",
    ];
    for (fixture, level) in fixtures.into_iter().zip(["-O2", "-O0"].into_iter().cycle()) {
        let sandbox = Sandbox::with(&[fixture]);
        let sources = sandbox.sources();
        sandbox.float(&format!("{sources} --engine mpfr --cflags {level}")).matches_markers(&sandbox);
        sandbox.assert_same_output_as_clang(&format!("{level} {sources}"), "");
    }
}

#[test]
fn it_sees_beyond_the_range_and_the_digits_of_a_residual() {
    let sandbox = Sandbox::with(&["mpfr/range.c"]);
    sandbox.float("range.c --bits 200").matches_markers(&sandbox);
    let script =
        "export ERRFLOW_ENGINE=mpfr ERRFLOW_BITS=200 ERRFLOW_TRACE=1; errflow cc range.c; ./a.out >&2";
    let report =
        sandbox.run(&format!("{script}; errflow report --format json")).matches_markers(&sandbox).json();
    assert_eq!(report["summary"]["bits"], 200);
}

#[test]
fn a_residual_that_is_noise_is_a_note_until_a_wider_shadow_clears_it() {
    let sandbox = Sandbox::with(&["mpfr/doubt.c"]);
    let script = "ERRFLOW_TRACE=1 errflow cc doubt.c && ./a.out >&2 && errflow report --format json";
    let report = sandbox.run(script).reports_markers(&sandbox).exits(0).json();
    assert_eq!(report["notes"][0]["verdict"], "unreliable");
    sandbox.run("errflow report --all").prints("--engine mpfr");
    let report = sandbox.float("doubt.c").finds_nothing().json();
    assert_eq!([&report["summary"]["notes"], &report["outputs"][0]["digits"]], [0, 16]);
}

#[test]
fn what_defeats_a_residual_is_said_to_and_mpfr_gets_it_right() {
    let sandbox = Sandbox::with(&["mpfr/beyond.c"]);
    for (case, status, precise) in
        [("rump", 1, -0.827396059946821), ("logistic", 1, 0.12857495474872352), ("muller", 0, 6.0)]
    {
        sandbox
            .run(&format!("errflow float beyond.c -- {case}"))
            .exits(status)
            .prints("lost its own accuracy")
            .prints("--engine mpfr");
        sandbox
            .run(&format!("errflow float beyond.c --engine mpfr -- {case}"))
            .exits(status)
            .prints("larger `--bits`");
        let finding = &sandbox.float(&format!("beyond.c --bits 1000 -- {case}")).exits(1).findings()[0];
        assert!(
            (finding["precise"].as_f64().unwrap() / precise - 1.0).abs() < 1e-7 && finding["doubt"].is_null(),
            "{finding}"
        );
    }
}

#[test]
fn a_precision_out_of_range_is_bad_usage() {
    let sandbox = Sandbox::with(&["echo.c"]);
    for flags in ["--bits 10", "--bits many", "--engine fast --bits 200"] {
        sandbox.float(&format!("echo.c {flags}")).exits(2).complains("--bits");
    }
}

/// Expressions in x and y whose values stay positive and moderate, so that they are well conditioned.
fn expressions() -> impl Strategy<Value = String> {
    let leaf = prop_oneof![
        Just("x".to_owned()),
        Just("y".to_owned()),
        (0.5..3.0f64).prop_map(|c| format!("(T){c}"))
    ];
    leaf.prop_recursive(4, 24, 2, |inner| {
        let forms = prop::sample::select(vec![
            "(A + B)",
            "(A * B)",
            "(A / B)",
            "(A * B + x)",
            "sqrt(A)",
            "log(2 + A)",
            "exp(1 / (1 + A))",
            "(3 - sin(1 / (1 + A)))",
            "atan(A)",
            "fabs(-A)",
            "hypot(A, B)",
            "fmax(A, B)",
            "pow(A, (T)0.3)",
            "fma(A, B, y)",
        ]);
        (forms, inner.clone(), inner).prop_map(|(form, a, b)| {
            form.chars()
                .map(|c| match c {
                    'A' => a.clone(),
                    'B' => b.clone(),
                    c => c.into(),
                })
                .collect()
        })
    })
}

#[test]
fn the_fast_engine_agrees_with_mpfr_on_random_expressions() {
    let mut runner = TestRunner::deterministic();
    let cases: String = (0..40)
        .map(|index| {
            format!("case {index}: return {};\n", expressions().new_tree(&mut runner).unwrap().current())
        })
        .collect();
    // What each shadow must get right, as a share of the native result's own rounding unit.
    for (ty, share, cpu) in [
        ("float", 1e-5, "native"),
        ("double", 1e-4, "native"),
        ("double", 1e-4, "baseline"),
        ("long double", 1e-4, "native"),
    ] {
        let sandbox = Sandbox::with(&[]).variable("ERRFLOW_CPU", cpu);
        sandbox.write("random.cpp", &format!("#include <cmath>\nusing namespace std;\ntypedef {ty} T;\nT f(int n, T x, T y) {{ switch (n) {{\n{cases}}} return 0; }}\n"));
        let [fast, oracle] = ["--engine fast", "--bits 256"].map(|engine| {
            let flags = "--function f --range 0:39 --range 0.1:9 --range 0.1:9 --sampling random --samples 2000 --no-trace";
            sandbox.float(&format!("random.cpp {flags} {engine}")).exits(0).json()["samples"].as_array().unwrap().clone()
        });
        assert_eq!(fast.len(), 2000);
        let ulps = |sample: &serde_json::Value| {
            sample["ulps"].as_f64().unwrap_or_else(|| panic!("{ty}: {sample}\n{cases}"))
        };
        assert!(oracle.iter().filter(|sample| ulps(sample) > 0.1).count() > 500);
        for (got, expected) in fast.iter().zip(&oracle) {
            assert!(
                got["native"] == expected["native"] && (ulps(got) - ulps(expected)).abs() <= share,
                "{ty}: {got}\nMPFR: {expected}\n{cases}"
            );
        }
    }
}
