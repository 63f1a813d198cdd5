//! `--tune`.

use super::{approx, list, number};
use crate::harness::Sandbox;
use serde_json::Value;

fn doubles(report: &Value) -> Vec<&Value> {
    list(&report["tuning"]["candidates"])
        .iter()
        .filter(|own| own["lowered"] == false)
        .map(|own| &own["variables"][0])
        .collect()
}

#[test]
fn the_patch_applies_builds_and_keeps_to_the_tolerance() {
    let sandbox = Sandbox::with(&["approx/library"]);
    let before = sandbox.snapshot();
    let report = approx(&sandbox, "--build make --run './program 0.1' --tune").exits(0).json();
    assert_eq!(before, sandbox.snapshot());
    assert_eq!((doubles(&report), &report["tuning"]["runs"]), (vec![&"main:base".into()], &2.into()));
    let numbers = |script: &str| {
        let printed = sandbox
            .run(&format!(r#"{script} CPATH="$REPOSITORY/include" make -sB; ./program 0.1"#))
            .exits(0)
            .stdout();
        printed.lines().map(|line| line.parse().unwrap()).collect::<Vec<f64>>()
    };
    let (right, tuned) = (numbers(""), numbers("patch -sp1 < ../out/approx/outputs/floats.patch;"));
    assert!(right != tuned && right.iter().zip(tuned).all(|(right, own)| (own / right - 1.0).abs() < 1e-6));
    assert!(sandbox.text("filter.h").contains("dot(const float *a, const float *b"));
}

#[test]
fn every_data_set_has_a_say() {
    let sandbox = Sandbox::with(&["approx/library"]);
    let datasets = "[[dataset]]\nname = 'exact'\nargs = '0.5'\n[[dataset]]\nname = 'inexact'\nargs = '0.1'\n";
    sandbox.write(
        "errflow.toml",
        &format!("sources = ['main.c', 'filter.c']\n[approx]\ntune = true\n{datasets}"),
    );
    assert_eq!(doubles(&approx(&sandbox, "--dataset exact").exits(0).json()), [""; 0]);
    assert_eq!(doubles(&approx(&sandbox, "").exits(0).json()), ["main:base"]);
}

#[test]
fn a_pointer_stays_if_code_that_did_not_run_needs_it() {
    let sandbox = Sandbox::with(&["approx/library"]);
    sandbox.write(
        "filter.c",
        &(sandbox.text("filter.c") + "double unused(double *x) { return dot(x, 0, 0); }\n"),
    );
    let report = approx(&sandbox, "--build make --run './program 0.5' --tune").exits(0).json();
    assert_eq!(doubles(&report), ["main:a"]);
}

#[test]
fn a_build_overrules_the_tape() {
    let sandbox = Sandbox::with(&[]);
    let body = "double read, half = 0.5, third = 1.0 / 3;\nsscanf(\"1.25\", \"%lf\", &read);\nprintf(\"%.17g\\n\", read * half * third);";
    sandbox.write("scan.c", &format!("#include <stdio.h>\nint main(void) {{\n{body}\n}}\n"));
    let report = approx(&sandbox, "scan.c --tune --tolerance 1e-10").exits(0).json();
    assert_eq!(doubles(&report), ["main:read", "main:third"]);
    assert!(
        number(&report["tuning"]["runs"]) > 2.0
            && report["tuning"]["patch"].as_str().unwrap().contains("float half")
    );
}

#[test]
fn a_function_is_tuned_with_its_prototype() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("scale.h", "typedef double real;\nreal scale(real);\n");
    sandbox.write(
        "scale.c",
        "#include \"scale.h\"\nreal scale(double x) {\nreal k = 3, y = k * x;\nreturn y;\n}\n",
    );
    let report = approx(&sandbox, "scale.c --function scale --tune --tolerance 1e-5").exits(0).json();
    let patch = report["tuning"]["patch"].as_str().unwrap();
    assert!(patch.contains("+real scale(float);") && patch.contains("+float k = 3, y"), "{patch}");
}
