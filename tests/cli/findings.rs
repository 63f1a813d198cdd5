//! What counts as a finding, what is only a note, and which lines get the blame.

use crate::harness::{Sandbox, check, check_in};

#[test]
fn wrong_digits_are_found_at_each_kind_of_output() {
    check("sinks/outputs.c", "");
}

#[test]
fn fortified_printf_is_still_an_output() {
    check_in(&Sandbox::with(&["sinks/outputs.c"]), "-O2 -D_FORTIFY_SOURCE=2");
}

#[test]
fn streams_are_held_to_the_digits_they_show() {
    check("sinks/streams.cpp", "");
}

#[test]
fn flipped_branches_and_conversions_are_findings_and_harmless_ones_notes() {
    check("sinks/decisions.c", "");
}

#[test]
fn a_nan_or_infinity_is_reported_where_it_is_born() {
    check("sinks/not_finite.c", "");
}

#[test]
fn each_type_may_lose_half_of_its_digits() {
    check("sinks/thresholds.c", "");
}

#[test]
fn causes_say_where_error_was_born_amplified_and_accumulated() {
    check("sinks/blame.c", "");
}

#[test]
fn comments_and_the_configuration_suppress_known_findings() {
    let sandbox = Sandbox::with(&["projects/suppress"]);
    sandbox.float("").matches_markers(&sandbox);
}

#[test]
fn a_run_whose_findings_are_all_suppressed_succeeds() {
    let sandbox = Sandbox::with(&["echo.c"]);
    sandbox
        .write("errflow.toml", "sources = ['echo.c']\n[[float.suppress]]\nfile = '*.c'\nreason = 'known'\n");
    let report = sandbox.float("").finds_nothing().json();
    assert_eq!(report["suppressed"][0]["file"], "echo.c");
}

#[test]
fn a_finding_in_a_header_is_listed_once_and_names_the_line_that_called_it() {
    let sandbox = Sandbox::with(&["sinks/library"]);
    for level in ["-O0", "-O2"] {
        let outcome = sandbox.float(&format!("--build '$CXX {level} main.cpp' --run ./a.out"));
        let report = outcome.matches_markers(&sandbox).json();
        assert_eq!([0, 1].map(|index| &report["findings"][index]["called_from"]["line"]), [8, 9]);
    }
}
