//! Tables of numbers, as scientific programs print them.

use super::text::{check, report};
use serde_json::json;

#[test]
fn fortran_may_drop_the_letter_of_an_exponent() {
    check("", "equivalent", &[("1.2345-120", "1.2345E-120"), ("-0.50+101-0.25-100", "-5e100-2.5e-101")]);
    check("--rel 1e-2", "equivalent", &[("1.0000-100", "9.9999-101"), ("1.0000E-99", "9.9999-100")]);
    let pairs = [("1.2345-120", "1.2345-121"), ("1.25+120", "1.25+121"), ("1.2+120", "1.2+121")];
    check("--rel 1e-2", "different", &pairs);
    check("--abs 1e-9", "different", &[("0.5-100", "0.7-100"), ("1.25-12", "1.50-12")]);
}

#[test]
fn the_sign_of_an_imaginary_part_is_its_own() {
    let tiny = [
        ("(1+1e-17j)", "(1-1e-17j)"),
        ("1.0 + 1.0e-17im", "1.0 - 1.0e-17im"),
        ("1.0000 + 0.0000i", "1.0000 - 0.0000i"),
        ("[1.+0.j 2.+0.j]", "[1.-0.j 2.-1.e-17j]"),
        ("(1.0,1.0E-17)", "(1.0,-1.0E-17)"),
    ];
    check("--abs 1e-9", "equivalent", &tiny);
    check("--abs 1e-9", "different", &[("1+1j", "1-1j"), ("1 + 2i", "1 - 2i"), ("1 + 0", "1 - 0")]);
}

#[test]
fn a_relative_tolerance_is_of_a_complex_numbers_modulus() {
    check("--rel 1e-9", "equivalent", &[("(1+1e-17j)", "(1-3e-17j)"), ("1e-17 - 2i", "4e-17 - 2i")]);
    check(
        "--rel 1e-9",
        "different",
        &[("(1+1e-7j)", "(1+2e-7j)"), ("1 1e-17j", "1 2e-17j"), ("(1,1e-17)", "(1,2e-17)")],
    );
}

#[test]
fn integers_can_be_held_to_their_values() {
    check("--rel 0.01", "equivalent", &[("steps 1000", "steps 1001")]);
    check("--rel 0.01 --exact-integers", "different", &[("steps 1000", "steps 1001")]);
    check("--rel 0.01 --exact-integers", "equivalent", &[("7 1000 2.5", "7 1000.1 2.51")]);
}

#[test]
fn a_column_has_its_own_tolerance_by_number_or_by_name() {
    let flags = "--rel 1e-2 --column 1:exact --column energy:abs=1e-6 --column 4-:ignore";
    for separator in ["  ", ",", "\t", "; "] {
        let table = |row: &str| format!("step|x|energy|seconds\n{row}\n").replace('|', separator);
        let reference = table("1000|5.0|2.0|0.3");
        assert_eq!(
            report(&reference, table("1000|5.01|2.0000001|9"), flags, "equivalent")["tolerated"],
            true
        );
        for row in ["1001|5.0|2.0|0.3", "1000|5.1|2.0|0.3", "1000|5.0|2.001|0.3", "1000|5.0|2.0|none"] {
            report(&reference, table(row), flags, "different");
        }
    }
    let found = report("a\n1\n", "a\n1.0\n", "--column b:exact", "equivalent");
    assert!(found["description"].as_str().unwrap().ends_with("no column is named `b`"));
}

#[test]
fn the_worst_difference_is_the_furthest_beyond_its_tolerance() {
    let [reference, candidate] = ["1.0 0\n500 2.0\n", "1.1 1e-12\n510 3.0\n"];
    let worst = json!({"line": 2, "column": 5, "reference": "`2.0`", "candidate": "`3.0`"});
    let found = report(reference, candidate, "--rel 1e-3 --abs 1e-9", "different");
    assert_eq!(found["worst_difference"], worst);
    assert!(
        found["description"].as_str().unwrap().ends_with("worst at line 2, column 5, `2.0` became `3.0`")
    );
    assert_eq!(report(reference, candidate, "--abs 20", "equivalent")["worst_difference"]["column"], 1);
}

#[test]
fn lines_after_an_inserted_or_a_removed_one_face_their_own() {
    let rows =
        |noise: f64| (0..20_000).map(move |step| format!("{step} {}\n", f64::from(step).sin() + noise));
    let mut candidate: Vec<_> = rows(1e-12).collect();
    candidate[19_000] = "19000 7.5\n".into();
    candidate.drain(15_000..15_040);
    candidate.insert(9_000, "warning: step halved\n".into());
    let found = report(rows(0.0).collect::<String>(), candidate.concat(), "--abs 1e-9", "different");
    let counts = ["inserted_lines", "removed_lines", "differing_lines", "differing_numbers"];
    assert_eq!(counts.map(|name| found["metrics"][name].as_u64().unwrap()), [1, 40, 42, 1]);
    assert_eq!([&found["first_difference"]["line"], &found["worst_difference"]["line"]], [9_001, 19_001]);
}
