//! Text: what counts as the same, and what must never pass for it.

use super::{judged, write};
use crate::harness::Sandbox;
use serde_json::{Value, json};

/// Each pair gets `verdict`, both ways round.
#[track_caller]
pub fn check(flags: &str, verdict: &str, pairs: &[(&str, &str)]) {
    let sandbox = Sandbox::with(&[]);
    for (one, other) in pairs.iter().flat_map(|&(a, b)| [(a, b), (b, a)]) {
        sandbox.write("a", one);
        sandbox.write("b", other);
        let outcome = sandbox.run(&format!("errflow diff a b {flags}"));
        assert!(outcome.stdout().starts_with(verdict), "{one:?} and {other:?}\n{outcome}");
    }
}

#[track_caller]
pub fn report(reference: impl AsRef<[u8]>, candidate: impl AsRef<[u8]>, flags: &str, verdict: &str) -> Value {
    let sandbox = Sandbox::with(&[]);
    write(&sandbox, "a", reference);
    write(&sandbox, "b", candidate);
    judged(&sandbox, &format!("a b {flags}"), verdict)
}

#[test]
fn line_endings_do_not_count_but_lines_do() {
    let others = ["a\r\nb\r\n", "a\rb\r", "a\r\r\nb\n", "a\nb"];
    check("", "equivalent", &others.map(|other| ("a\nb\n", other)));
    let others = ["a\n\nb\n", "a\r\rb\r", "a\nb\n\n", "a b\n", "a\n", ""];
    check("", "different", &others.map(|other| ("a\nb\n", other)));
}

#[test]
fn the_same_characters_in_another_encoding_are_equivalent() {
    let text = "température: 21.5 °C\n";
    let utf16 = |text: &str, order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect();
    let marked = format!("\u{feff}{text}");
    let others: [Vec<u8>; 5] = [
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        utf16(text, u16::to_le_bytes),
        marked.into(),
        text.chars().map(|latin1| latin1 as u8).collect(),
    ];
    for other in others {
        let found = report(text, other, "", "equivalent");
        assert_eq!(found["description"], "the same text, but for the encoding");
    }
    report(b"caf\xe9\n", b"caf\xe8\n", "", "different");
}

#[test]
fn spellings_of_one_number_are_equivalent() {
    let others = ["1e-005", "0.00001", "1.0E-5", "+.1e-4", "1.0D-05", "1,0e-05", "0,00001"];
    check("", "equivalent", &others.map(|other| ("1e-05", other)));
    check(
        "",
        "equivalent",
        &[
            ("1", "1.0"),
            ("[1. 2.]", "[1.0 2.0]"),
            ("1e5", "100000"),
            ("-0.000", "0.000"),
            ("t=12.50ms", "t=12.5ms"),
            ("0x1.8p+1", "0xcp-2"),
            ("0x1.8p+1", "3"),
            ("1.0,5", "1,5"),
            ("x;3.14;2.5", "x;3,14;2,5"),
            ("1e+4000", "10e3999"),
            ("nan nan nan nan", "-nan NaN 1.#QNAN0 -nan(ind)"),
            ("inf -inf nan", "Infinity -1.#INF00e+000 -1.#IND"),
        ],
    );
}

#[test]
fn without_a_tolerance_any_changed_value_is_different() {
    check(
        "",
        "different",
        &[
            ("9007199254740993", "9007199254740992"),
            ("0.1", "0.10000000000000001"),
            ("1e400", "2e400"),
            ("1e-400", "0"),
            ("1e400", "inf"),
            ("inf", "-inf"),
            ("nan", "0"),
            ("1", "-1"),
            ("1,5", "1,50"),
            ("2", "2,0"),
            ("1.5,2.5", "1,5,2,5"),
            ("a,1.5", "a,1,5"),
            ("1+2", "1 2"),
        ],
    );
}

#[test]
fn what_only_looks_like_a_number_must_match_exactly() {
    check(
        "--rel 0.5 --abs 5",
        "different",
        &[
            ("0e462097", "0e830400"),
            ("1234e567", "1235e567"),
            ("1234abcd", "1235abcd"),
            ("12d3", "120d2"),
            ("0x10", "0x11"),
            ("1.2.10", "1.2.1"),
            ("v1.10", "v1.1"),
            ("lib-1.10", "lib-1.1"),
            ("2024-01-15", "2025-01-15"),
            ("11/12/2024", "11/13/2024"),
            ("12:30:15", "12:30:16"),
            ("007", "7"),
            ("item1", "item2"),
            ("nan", "1"),
            ("1 ms", "1 us"),
        ],
    );
}

#[test]
fn blanks_may_change_only_beside_a_number() {
    check("--abs 0.2", "equivalent", &[("x= 9.9|", "x=10.0|"), ("9.9  m", "10.0 m"), (" 1\t2", "1 2 ")]);
    check("--abs 0.2", "different", &[("a b", "a  b"), ("1\t\t2", "1\t2"), ("1 2", "12"), ("\t1", "1")]);
}

#[test]
fn each_tolerance_holds_up_to_its_exact_bound() {
    for (reference, candidate, enough, too_little) in [
        ("1.0", "1.1", "--abs 0.1", "--abs 0.0999999"),
        ("200", "201", "--rel 0.005", "--rel 0.00499"),
        ("0", "1e-20", "--rel 1e-9 --abs 1e-15", "--rel 1e9"),
        ("1", "1.0000000000000004", "--ulps 2", "--ulps 1"),
        ("-5e-324", "5D-324", "--ulps 2", "--ulps 1"),
        ("0.1", "0.10000000000000001", "--ulps 0", "--abs 0"),
        ("9007199254740993", "9007199254740992", "--abs 1", "--abs 0.5"),
        ("1e400", "1.001e400", "--rel 1e-3", "--rel 9e-4"),
        ("0,5", "0,49999", "--abs 1e-5 --decimal-comma", "--abs 1e-5"),
    ] {
        assert_eq!(report(reference, candidate, enough, "equivalent")["tolerated"], true);
        report(reference, candidate, too_little, "different");
    }
}

#[test]
fn the_report_locates_the_first_difference_and_measures_all() {
    let found =
        report("é\né 1.0 2.0\nend 4\n", "é\r\né 1.001 2.5\r\nend 2\r\nmore", "--abs 0.01", "different");
    assert_eq!(
        found["first_difference"],
        json!({"line": 2, "column": 7, "reference": "`2.0`", "candidate": "`2.5`"})
    );
    let metrics = json!({
        "reference_lines": 3, "candidate_lines": 4, "differing_lines": 3, "inserted_lines": 1, "removed_lines": 0,
        "differing_numbers": 2,
        "tolerated_numbers": 1, "max_absolute_error": 2.0, "max_relative_error": 0.5,
    });
    assert_eq!(found["metrics"], metrics);
}

#[test]
fn patterns_hide_what_they_match_and_nothing_more() {
    let flags = r"--ignore '^#.*' --ignore '\d\d:\d\d:\d\d'";
    let reference = "at 10:00:01 x=1\n";
    assert_eq!(
        report(reference, "# a\r\n# b\r\nat 23:59:59 x=1\r\n", flags, "equivalent")["tolerated"],
        true
    );
    assert_eq!(report(reference, "at 10:00:01 x=1.0", flags, "equivalent")["tolerated"], false);
    let found = report("# a\nat 10:00:01 x=1\n", "at 23:59:59 x=2\n", flags, "different");
    assert_eq!(found["first_difference"]["line"], 2);
}

#[test]
fn binary_data_is_not_read_as_text_however_late_it_starts() {
    for lines in [0, 40_000] {
        let start = "text\n".repeat(lines);
        let [reference, candidate] = ["\0\n", "\0\r"].map(|end| format!("{start}{end}"));
        assert_eq!(report(&reference, &candidate, "", "different")["comparator"], "bytes");
        report(reference, candidate, "--as text", "equivalent");
    }
}

#[test]
fn text_that_starts_like_an_image_or_a_sound_is_text() {
    let starts = ["P1 3 4\nP2 5 6\n", "BMI of the whole group\n", "ID3 tags read\n", "RIFF chunks seen\n"];
    for start in starts {
        report(format!("{start}1"), format!("{start}1.0"), "", "equivalent");
    }
}

#[test]
fn numbers_and_line_endings_may_straddle_blocks() {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut reference, mut candidate) = (String::new(), String::new());
    for _ in 0..30_000 {
        let (number, ends_line) = (random.f64() * 10f64.powi(random.i32(-30..30)), random.u8(..3) == 0);
        reference += &format!("{number}{}", if ends_line { "\n" } else { " " });
        candidate += &format!("{number:E}{}", if ends_line { "\r\n" } else { "  " })
            .replace('E', "E+")
            .replace("+-", "-");
    }
    report(&reference, &candidate, "", "equivalent");
    let found = report(reference + "1", candidate + "2", "", "different");
    assert_eq!(found["metrics"]["differing_numbers"], 1);
}

#[test]
fn a_very_long_line_or_number_is_compared_to_its_end() {
    let line = "1.5 ".repeat(300_000);
    let found = report(format!("{line}1 a"), format!("{line}2 b"), "--ignore '[ab]'", "different");
    assert_eq!(found["first_difference"]["column"], line.len() + 1);
    let digits = "7".repeat(10_000);
    report(format!("3.{digits}10"), format!("3.{digits}11"), "--abs 1", "different");
}
