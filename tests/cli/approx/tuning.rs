//! `--tune`. The unit tests of `syntax::retype` have the many ways in which types are tied.

use super::{approx, list, with_main};
use crate::harness::Sandbox;
use serde_json::Value;

/// Why a variable stays a double, or nothing if it does not.
#[track_caller]
fn reason<'a>(report: &'a Value, name: &str) -> &'a str {
    let mut all = list(&report["tuning"]["candidates"]).iter();
    let found = all.find(|candidate| list(&candidate["variables"]).contains(&name.into()));
    let candidate = found.unwrap_or_else(|| panic!("no `{name}` in {}", report["tuning"]));
    assert_eq!(candidate["lowered"], candidate["reason"].is_null());
    candidate["reason"].as_str().unwrap_or_default()
}

#[test]
fn the_patch_applies_builds_and_keeps_to_the_tolerance() {
    let sandbox = Sandbox::with(&["approx/library"]);
    let before = sandbox.snapshot();
    let report = approx(&sandbox, "--build 'cc main.c filter.c -o program' --run './program 0.1' --tune")
        .exits(0)
        .json();
    assert_eq!(before, sandbox.snapshot());
    assert!(reason(&report, "main:base").contains("the output is off by"));
    assert!(reason(&report, "summarise:values").contains("no run was seen to use it"));
    let numbers = |script: &str| {
        let build = r#"cc -Werror -I "$REPOSITORY/include" main.c filter.c -o program"#;
        let printed = sandbox.run(&format!("{script} {build}; ./program 0.1")).exits(0).stdout();
        printed.lines().map(|line| line.parse().unwrap()).collect::<Vec<f64>>()
    };
    let (right, tuned) = (numbers(""), numbers("patch -sp1 < ../out/approx/outputs/floats.patch;"));
    assert!(
        right != tuned && right.iter().zip(tuned).all(|(right, tuned)| (tuned / right - 1.0).abs() < 1e-6)
    );
    assert!(sandbox.text("filter.h").contains("float dot(const float *a, const float *b"));
}

#[test]
fn every_data_set_has_a_say() {
    let sandbox = with_main(r#"double base = 1e6 + atof(argv[1]); printf("%.17g\n", base - 1e6);"#);
    let datasets = "[[dataset]]\nname = 'exact'\nargs = '0.5'\n[[dataset]]\nname = 'inexact'\nargs = '0.1'\n";
    sandbox.write("errflow.toml", &format!("sources = ['main.c']\n[approx]\ntune = true\n{datasets}"));
    assert_eq!(reason(&approx(&sandbox, "--dataset exact").exits(0).json(), "main:base"), "");
    assert_ne!(reason(&approx(&sandbox, "").exits(0).json(), "main:base"), "");
}

#[test]
fn an_interface_that_others_may_use_stays() {
    let sandbox = Sandbox::with(&["approx/library"]);
    let report = approx(&sandbox, "--build make --run './program 0.5' --tune").exits(0).json();
    assert!(reason(&report, "main:a").contains("library's interface"));
    assert_eq!(reason(&report, "main:offset"), "");
    sandbox.write("tool.c", "#include \"filter.h\"\ndouble square(double *x) { return dot(x, x, 1); }\n");
    let report = approx(&sandbox, "main.c filter.c --tune -- 0.5").exits(0).json();
    assert!(reason(&report, "main:a").contains("tool.c, which the build does not compile"));
    assert_eq!(reason(&report, "blend:x"), "");
}

#[test]
fn code_that_did_not_run_is_patched_too() {
    let sandbox = with_main(
        r#"double gain = 1.5, table[4], saved[1] = {2};
        if (argc > 1) sscanf(argv[1], "%lf", &gain);
        for (int i = 0; i < 4; i++) table[i] = gain * saved[0];
        if (argc > 2) memset(table, 0, 4 * sizeof(double)), fwrite(saved, sizeof saved, 1, stderr);
        printf("%g\n", table[3]);"#,
    );
    let report = approx(&sandbox, "main.c --tune").exits(0).json();
    assert_eq!(["main:gain", "main:table"].map(|name| reason(&report, name)), [""; 2]);
    assert!(reason(&report, "main:saved").contains("`fwrite`"));
    let script = "patch -sp1 < ../out/approx/outputs/floats.patch; cc -Werror -Wformat main.c -o main; ./main 2.5; ./main 1 mute 2>/dev/null";
    assert_eq!(sandbox.run(script).exits(0).stdout(), "5\n0\n");
}

#[test]
fn a_patch_brings_no_new_finding_of_float() {
    let sandbox = with_main(
        r#"double near = 1 + 1e-5 * argc;
        double half = 0.5;
        printf("%.9g\n", near - 1);
        printf("%.9g\n", half);"#,
    );
    let report = approx(&sandbox, "main.c --tune --rel 0.1").exits(0).json();
    assert!(reason(&report, "main:near").contains("`errflow float` would say"), "{}", report["tuning"]);
    assert_eq!(reason(&report, "main:half"), "");
}

#[test]
fn a_long_sum_stays_wide_while_its_terms_become_floats() {
    let sandbox = with_main(
        r#"static double terms[20000];
        double sum = 0;
        for (int i = 0; i < 20000; i++) terms[i] = argc / 3.0;
        for (int i = 0; i < 20000; i++) sum += terms[i];
        printf("%.15g\n", sum);"#,
    );
    let report = approx(&sandbox, "main.c --tune --rel 1e-6").exits(0).json();
    assert_eq!(reason(&report, "main:terms"), "");
    assert!(reason(&report, "main:sum").contains("the output is off by"));
    // The sum has a float's digits now, and `float` would object to printing it as a double.
    assert!(report["tuning"]["patch"].as_str().unwrap().contains("(float)sum"), "{}", report["tuning"]);
    sandbox
        .run("patch -sp1 < ../out/approx/outputs/floats.patch; errflow float --out ../out main.c")
        .exits(0);
}

#[test]
fn doubles_that_are_written_as_they_are_get_no_floats_error() {
    let sandbox = with_main(
        r#"double third = argc / 3.0, saved[1];
        saved[0] = third + 0.1;
        FILE *file = fopen("saved.bin", "w");
        fwrite(saved, sizeof saved, 1, file);
        printf("%.3g\n", saved[0]);"#,
    );
    let tune = || approx(&sandbox, "main.c --tune --rel 1e-4").exits(0).json();
    assert!(reason(&tune(), "main:third").contains("`errflow float` would say"));
    sandbox.write("errflow.toml", "[float]\nthreshold = 1e-4\n");
    assert_eq!(reason(&tune(), "main:third"), "");
}

#[test]
fn a_function_keeps_its_signature() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write(
        "scale.c",
        "typedef double real;\nreal scale(double x) {\nreal k = 3, y = k * x;\nreturn y;\n}\n",
    );
    let report = approx(&sandbox, "scale.c --function scale --tune --tolerance 1e-5").exits(0).json();
    assert!(reason(&report, "scale:x").contains("interface"));
    assert!(!report["tuning"]["candidates"].to_string().contains("errflow_"));
    assert!(report["tuning"]["patch"].as_str().unwrap().contains("+float k = 3, y"), "{}", report["tuning"]);
}

#[test]
fn a_function_keeps_the_tolerance_all_over_its_range() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("gap.c", "double gap(double x) {\ndouble third = x / 3;\nreturn third - 1;\n}\n");
    let tune = |range| approx(&sandbox, &format!("gap.c --function gap --range {range} --tune --rel 1e-5"));
    assert!(reason(&tune("2.9:5.3").exits(0).json(), "gap:third").contains("`errflow float` would say"));
    assert_eq!(reason(&tune("4:9").exits(0).json(), "gap:third"), "");
}

#[test]
fn fields_behind_a_base_or_in_a_librarys_block_are_judged_and_tuned() {
    let report = super::report("objects.cpp", "objects.cpp --tune --rel 1e-4");
    let expected = "Ring:this->outer=large-gain Ring:this->colour=small-gain Lamp:this->power=small-gain";
    super::assert_grounds(&report, expected);
    assert_eq!(["Ring:colour", "Lamp:power", "Sample:seen"].map(|name| reason(&report, name)), [""; 3]);
    assert!(reason(&report, "Ring:outer").contains("the output is off by"));
    assert!(reason(&report, "Sample:unseen").contains("no run was seen to use it"));
}
