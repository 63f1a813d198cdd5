//! Paths, their conditions and witnesses, and the paper's sensitivity analysis.

use super::{approx, list, named, number, report};
use crate::harness::Sandbox;
use serde_json::{Value, json};

fn path_with<'a>(report: &'a Value, ending: &str) -> &'a Value {
    list(&report["paths"]).iter().find(|path| path["condition"].as_str().unwrap().ends_with(ending)).unwrap()
}

#[test]
fn every_feasible_path_is_found_and_the_rest_are_ruled_out() {
    for (name, count) in
        [("sor", 1), ("quadratic", 3), ("raytrace", 3), ("montecarlo", 16), ("lu", 21), ("floodfill", 102)]
    {
        let report = report("paper", &format!("{name}.c --max-paths {count}"));
        assert_eq!(
            (list(&report["paths"]).len(), &report["summary"]["complete"]),
            (count, &json!(true)),
            "{name}"
        );
        assert_eq!(list(&report["paths"]).iter().filter(|path| path["most_likely"] == true).count(), 1);
    }
}

#[test]
fn each_witness_takes_its_path_and_only_the_complex_case_is_tolerant() {
    let qurt = report("qurt.c", "qurt.c");
    for (ending, sign, tolerant) in [("> 0", 1.0, false), ("== 0", 0.0, false), ("!= 0", -1.0, true)] {
        let path = path_with(&qurt, ending);
        let [a, b, c] = ["a", "b", "c"].map(|name| number(&path["witness"][name]));
        let d = b * b - 4.0 * a * c;
        assert!(if sign == 0.0 { d == 0.0 && a != 0.0 } else { d * sign > 0.0 }, "{path}");
        assert_eq!((list(&path["inputs"]).len(), &path["tolerant"]), (1, &json!(tolerant)), "{path}");
    }
    assert_eq!(path_with(&qurt, "!= 0")["most_likely"], true);
    assert_eq!(path_with(&qurt, "> 0")["condition_with_error"], "(b*(1 - e_b))^2 - 4*a*c > 0");
    assert_eq!(list(&qurt["paths"]).iter().map(|path| number(&path["probability"])).sum::<f64>(), 1.0);
    assert_eq!(
        ["real", "double", "complex"].map(|name| named(&qurt["blocks"], name)["tolerant"].clone()),
        [false, false, true]
    );
    let equal = list(&qurt["branches"]).iter().find(|own| own["line"] == 19 && own["way"] == "true").unwrap();
    assert_eq!(equal["kept"], 0.0);
}

#[test]
fn the_papers_examples_have_their_error_expressions() {
    let expression = |arguments: &str, name| {
        let report = report("paper", &format!("example.c {arguments}"));
        named(&path_with(&report, "<= 0")["variables"], name)["error_expression"].clone()
    };
    assert_eq!(expression("", "cube"), "1 - (1 - e_x)^3");
    assert_eq!(expression("--precise a", "real"), "e_b");
    assert_eq!(expression("--precise b", "real"), "-e_a/(1 - e_a)");
}

#[test]
fn an_array_has_one_error_or_one_for_each_element() {
    let term = |arguments: &str| {
        let path = report("paper", &format!("sparse.c --precise vector {arguments}"))["paths"][0].clone();
        (list(&path["inputs"]).len(), named(&path["variables"], "term")["error_expression"].clone())
    };
    assert_eq!([term(""), term("--each values")], [(1, json!("e_values")), (8, json!("e_values[7]"))]);
}

#[test]
fn the_regression_decides_whether_the_paper_passes_a_cube() {
    let verdicts = |arguments: &str| {
        let report = report("paper", &format!("example.c {arguments}"));
        ["base", "cube"]
            .map(|name| named(&report["paths"][0]["variables"], name)["paper_verdict"] == "approximable")
    };
    assert_eq!(verdicts("--samples 200"), [true, true]);
    for arguments in ["--regression means", "--samples 200 --pieces 4", "--max-error 0.01"] {
        assert_eq!(verdicts(arguments), [true, false], "{arguments}");
    }
    assert_eq!(verdicts("--max-slope 0.1"), [false, false]);
}

#[test]
fn data_sets_can_rank_the_paths() {
    let sandbox = Sandbox::with(&["approx/qurt.c"]);
    let datasets = [1, 7, 8, 9].map(|b| format!("[[dataset]]\nname = 'b{b}'\nargs = '{b}'\n")).concat();
    sandbox.write("errflow.toml", &format!("sources = ['qurt.c']\n[approx]\nrank = 'data'\n{datasets}"));
    let first = &approx(&sandbox, "").exits(0).json()["paths"][0];
    assert_eq!([&first["probability"], &first["datasets"]], [&json!(0.75), &json!(["b7", "b8", "b9"])]);
    assert_eq!(approx(&sandbox, "--rank paper").json()["paths"][0]["datasets"], json!(["b1"]));
}

#[test]
fn z3_reads_the_export_and_proves_an_error_expression() {
    let sandbox = Sandbox::with(&["approx/paper"]);
    let ask = |program: &str, claim: &str| {
        approx(&sandbox, &format!("{program} --max-paths 1")).exits(0);
        sandbox.write("claim.smt2", &format!("(assert (not {claim})) (check-sat)"));
        sandbox.run("cat ../out/approx/outputs/paths/path-1.smt2 claim.smt2 | z3 -in").exits(0).stdout()
    };
    let cube = "(= |error of cube_plus_two:cube (line 30)| (- 1 (* (- 1 e_x) (- 1 e_x) (- 1 e_x))))";
    assert_eq!(ask("example.c", cube), "sat\nunsat\n");
    assert!(
        sandbox.text("../out/approx/outputs/paths/path-1.txt").contains("cube (line 30): 1 - (1 - e_x)^3")
    );
    assert_eq!(ask("floodfill.c", "(< |input picture[0]| 128)"), "sat\nunsat\n");
}

#[test]
fn each_case_of_a_switch_is_a_path() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("pick.c", "int pick(signed char key) { switch (key % 50) { case -3: return 1; case 7: return 2; case 60: return 3; } return 4; }");
    let pick = approx(&sandbox, "pick.c --function pick").exits(0).json();
    let mut ways: Vec<_> = list(&pick["branches"]).iter().map(|own| own["way"].as_str().unwrap()).collect();
    ways.sort_unstable();
    assert_eq!((ways, &pick["summary"]["complete"]), (vec!["case -3", "case 7", "default"], &json!(true)));
    assert_eq!(path_with(&pick, "== -3")["witness"]["key"].as_i64().unwrap() % 50, -3);
}

#[test]
fn the_solver_finds_what_chance_does_not() {
    let sandbox = Sandbox::with(&[]);
    let test = "(key * 2654435761u ^ key >> 7) == 0x1234567u";
    let near = "x * y > 35.9999999 && x + y < 12.0000001 && x > 0";
    sandbox.write("needle.c", &format!("int needle(unsigned key) {{ if ({test}) return 7; return 9; }}\ndouble corner(double x, double y) {{ return {near} ? x : y; }}\n"));
    let needle = approx(&sandbox, "needle.c --function needle").exits(0).json();
    let key = path_with(&needle, "== 19088743")["witness"]["key"].as_u64().unwrap() as u32;
    assert_eq!(key.wrapping_mul(2654435761) ^ key >> 7, 0x1234567);
    let corner = approx(&sandbox, "needle.c --function corner").exits(0).json();
    assert!((number(&path_with(&corner, "x > 0")["witness"]["x"]) - 6.0).abs() < 0.01);
}
