//! Runs with errors in them.

use super::{approx, list, named, number, report};
use crate::harness::Sandbox;

#[test]
fn mild_errors_in_the_approximable_variables_crash_nothing() {
    for folder in ["approx/paper", "approx/hard"] {
        let sandbox = Sandbox::with(&[folder]);
        for file in sandbox.sources().split(' ') {
            let report = approx(&sandbox, &format!("{file} --max-paths 1 --inject mild")).exits(0).json();
            let trials = &report["injection"]["approximable"];
            assert!(trials["crashes"] == 0 && number(&trials["median_error"]) < 1e-3, "{file}: {trials}");
            assert!(list(&report["variables"]).iter().all(|own| own.get("refuted").is_none()), "{file}");
        }
    }
}

#[test]
fn each_level_does_more_harm_and_the_judge_has_its_say() {
    let inject = |arguments: &str| {
        report("paper", &format!("sor.c --trials 1 --inject {arguments}"))["injection"]["approximable"]
            .clone()
    };
    let errors = ["mild", "medium", "aggressive"].map(|level| number(&inject(level)["median_error"]));
    for (error, bits) in errors.into_iter().zip([16, 12, 8]) {
        assert!((0.05..2.0).contains(&(error * f64::from(1 << bits))), "{errors:?}");
    }
    assert_eq!(
        [inject("mild"), inject("mild --rel 1e-3")].map(|own| own["comparison"]["verdict"].clone()),
        ["different", "equivalent"]
    );
}

#[test]
fn errors_in_the_critical_variables_show_the_contrast() {
    let injection = &report("hard", "cancel.c --inject medium")["injection"];
    assert!(
        number(&injection["critical"]["median_error"])
            > 100.0 * number(&injection["approximable"]["median_error"])
    );
    assert!(number(&report("paper", "sor.c --inject aggressive")["injection"]["critical"]["crashes"]) > 0.0);
}

#[test]
fn advice_that_injection_refutes_is_marked() {
    let sandbox = Sandbox::with(&["approx/fragile.c"]);
    let report = approx(&sandbox, "fragile.c --inject aggressive --max-paths 1").exits(0).json();
    let divisor = named(&report["variables"], "divisor");
    assert!(
        divisor["verdict"] == "approximable" && divisor["refuted"].as_str().unwrap().contains("SIGFPE"),
        "{divisor}"
    );
    assert!(named(&report["variables"], "total").get("refuted").is_none());
    sandbox.run("errflow report ../out").exits(0).prints("injection refutes that `divisor` is approximable");
}

#[test]
fn errors_on_a_tolerant_path_do_less_harm_than_errors_on_every_path() {
    let by_path = &report("paper", "quadratic.c --inject mild --trials 60")["injection"]["paths"][0];
    assert_eq!(list(&by_path["tolerant_paths"]).len(), 1);
    assert!(
        number(&by_path["on_tolerant_paths"]["max_error"])
            < 0.5 * number(&by_path["on_every_path"]["max_error"]),
        "{by_path}"
    );
}

#[test]
fn errors_can_be_confined_to_a_block_or_to_some_variables() {
    let sandbox = Sandbox::with(&["../../examples/edges.c", "approx/paper/sor.c"]);
    let chosen = |arguments: &str| {
        approx(&sandbox, &format!("--max-paths 1 --trials 1 --samples 2 --trial-time 0.001 {arguments}"))
            .exits(0)
            .json()["injection"]["chosen"]
            .clone()
    };
    let [flat, edge] =
        ["flat", "edge"].map(|block| chosen(&format!("edges.c --inject 0.5 --inject-into {block}")));
    assert!(number(&edge["max_error"]) > 10.0 * number(&flat["max_error"]), "{flat} {edge}");
    assert_eq!(edge["comparison"]["comparator"], "image");
    let [weight, last] = ["relax:weight", "last"]
        .map(|name| number(&chosen(&format!("sor.c --inject 0.01 --inject-into {name}"))["max_error"]));
    assert!(weight > 0.0 && last > weight, "{weight} {last}");
    approx(&sandbox, "sor.c --inject mild --inject-into wieght").exits(2).complains("did you mean `weight`?");
}
