//! Programs with known answers: `truth.csv` (its cause lines are model-labelled) and the kernels.

use crate::harness::{Outcome, Sandbox};

const TRUTH: &str = include_str!("../fixtures/truth/truth.csv");
const KERNELS: [(&str, &str); 6] = [
    ("blackscholes", "20000"),
    ("cg", "2000"),
    ("lu", "100"),
    ("matmul", "100"),
    ("nbody", "50"),
    ("stencil", "30"),
];

/// The rows that expect `expected`, as their columns.
fn rows(expected: &str) -> Vec<Vec<&'static str>> {
    let all = TRUTH.lines().map(|row| row.split(',').collect::<Vec<_>>());
    let rows: Vec<_> = all.filter(|row| row[1] == expected).collect();
    assert!(!rows.is_empty(), "no `{expected}` rows");
    rows
}

/// Analyses a program at both levels; its output must also be that of plain clang.
fn analyse(fixture: &str, arguments: &str, judge: impl Fn(&Outcome)) {
    for level in ["-O0", "-O2"] {
        let sandbox = Sandbox::with(&[fixture]);
        let source = sandbox.sources();
        judge(&sandbox.float(&format!("{source} --cflags {level} -- {arguments}")));
        sandbox.assert_same_output_as_clang(&format!("{level} {source}"), arguments);
    }
}

#[test]
fn each_known_error_is_found_with_its_line_among_the_first_three_causes() {
    for row in rows("error") {
        let (file, kind, line) = (row[0], row[2], row[3].parse::<u64>().unwrap());
        analyse(&format!("truth/{file}"), "", |outcome| {
            let findings = outcome.exits(1).findings();
            let of_kind = findings.iter().filter(|finding| finding["kind"] == kind);
            let mut causes = of_kind.flat_map(|finding| finding["causes"].as_array().unwrap().iter().take(3));
            assert!(
                causes.any(|cause| cause["file"] == file && cause["line"] == line),
                "no {kind} finding blames line {line}\n{outcome}"
            );
        });
    }
}

#[test]
fn each_stable_program_has_no_finding() {
    for row in rows("clean") {
        analyse(&format!("truth/{}", row[0]), "", |outcome| {
            outcome.finds_nothing();
        });
    }
}

#[test]
fn each_known_trick_is_listed_and_gives_no_finding() {
    for row in rows("trick") {
        analyse(&format!("truth/{}", row[0]), "", |outcome| {
            let report = outcome.finds_nothing().json();
            let is_it = |trick: &serde_json::Value| {
                trick["pattern"] == row[2] && trick["line"].as_u64() == row[3].parse().ok()
            };
            assert!(report["tricks"].as_array().unwrap().iter().any(is_it), "{outcome}");
        });
    }
}

#[test]
fn each_benchmark_kernel_has_no_finding() {
    for (kernel, size) in KERNELS {
        analyse(&format!("../../benches/kernels/{kernel}.c"), size, |outcome| {
            outcome.finds_nothing();
        });
    }
}
