//! How `float` confirms what its shadow suggests, and looks where that is blind.

use crate::harness::{Sandbox, check, cpu_has_fma};
use serde_json::{Value, json};

fn column(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|entry| entry.pointer(field).cloned().unwrap_or_default()).collect()
}

#[test]
fn a_flip_is_a_finding_only_if_it_changes_the_result() {
    for level in ["-O0", "-O2"] {
        let sandbox = Sandbox::with(&["experiments/consequences.c"]);
        let report =
            sandbox.float(&format!("consequences.c --cflags {level}")).matches_markers(&sandbox).json();
        assert_eq!(column(&report["notes"], "/verdict"), json!(["no-effect", "no-effect", "no-effect"]));
        let effects = column(&report["findings"], "/effect/description").to_string();
        assert!(
            effects.contains("`short` becomes `full`") && effects.contains("bin.txt, line 1, 3 becomes 2"),
            "{effects}"
        );
    }
}

#[test]
fn absorption_and_underflow_are_found_with_the_true_value() {
    check("experiments/vanished.c", "");
    let sandbox = Sandbox::with(&["experiments/vanished.c"]);
    let findings = json!(sandbox.float("vanished.c --engine mpfr").findings());
    assert_eq!(column(&findings, "/line"), json!([8, 9, 10, 11, 13]));
    assert_eq!(findings[3]["causes"][0]["role"], "underflowed");
}

#[test]
fn a_check_on_the_program_itself_is_a_note() {
    check("experiments/checks.c", "");
}

#[test]
fn foreign_code_is_a_blind_spot_that_disturbed_runs_judge() {
    let sandbox = Sandbox::with(&["experiments/foreign"]);
    sandbox.run("clang-22 -O2 -c library.c").exits(0);
    let good = sandbox.float("main.c --ldflags library.o").finds_nothing().json();
    assert_eq!(
        good["summary"]["blind_spots"],
        json!([{"file": "main.c", "line": 13, "reason": "a call to eliminate"}])
    );
    assert!(good["outputs"][0]["digits"].as_u64() >= Some(12), "{good}");

    let bad = sandbox.float("main.c --ldflags library.o -- hilbert").exits(1).json();
    assert_eq!(
        [column(&bad["findings"], "/line"), column(&bad["findings"], "/causes/0/line")],
        [json!([14]), json!([13])]
    );
    assert!(bad["outputs"][0]["digits"].as_u64() < Some(4), "{bad}");

    let whole = sandbox.float("main.c library.c").finds_nothing().json();
    assert_eq!(whole["summary"]["blind_spots"], json!([]));
}

#[test]
fn the_random_engine_finds_known_errors_and_spares_stable_code_and_tricks() {
    // That program's product is one last place short of a whole number, where any disturbance flips `floor`.
    let rows = include_str!("../fixtures/truth/truth.csv").lines().skip(1);
    for row in rows.filter(|row| !row.starts_with("counting_stable")) {
        let [file, expected, ..] = row.split(',').collect::<Vec<_>>()[..] else { panic!("{row}") };
        let outcome = Sandbox::with(&[&format!("truth/{file}")]).float(&format!("{file} --engine random"));
        if expected == "error" {
            assert!(outcome.exits(1).findings()[0]["causes"][0]["line"].is_u64(), "{outcome}");
        } else {
            outcome.finds_nothing();
        }
    }
}

#[test]
fn disturbed_runs_repeat_by_seed() {
    let sandbox = Sandbox::with(&["truth/variance.c"]);
    let report = |seed| {
        sandbox.float(&format!("variance.c --engine random --runs 3 --seed {seed}")).exits(1).findings()
    };
    assert_eq!(report(5), report(5));
    assert_ne!(report(5), report(6));
}

#[test]
fn a_disturbed_loop_stays_vectorised_and_is_exact_until_it_is_armed() {
    if cpu_has_fma() {
        let sandbox = Sandbox::with(&["../../benches/kernels/matmul.c"]);
        let build = "ERRFLOW_ENGINE=random errflow cc -O2 -Rpass=loop-vectorize matmul.c -o disturbed && clang-22 -O2 matmul.c";
        sandbox.run(build).exits(0).complains("matmul.c:21:13: vectorized loop");
        let printed = |script| sandbox.run(script).exits(0).stdout();
        assert_eq!(printed("./disturbed 40"), printed("./a.out 40"));
        assert_ne!(printed("ERRFLOW_DISTURB=1 ./disturbed 40"), printed("./a.out 40"));
        sandbox.run("errflow report").exits(2).complains("a disturbed build");
    }
}

#[test]
fn a_probe_for_underflow_is_spared_and_a_program_that_no_disturbed_run_survives_is_not_passed() {
    let sandbox = Sandbox::with(&[]);
    let program = |body: &str| {
        let start = "#include <stdio.h>\n#include <stdlib.h>\nvolatile double x = 0.7;\nint main(void) {";
        sandbox.write("main.c", &format!("{start} {body} printf(\"%.17g\\n\", x / 3); }}\n"));
        sandbox.float("main.c --engine random --runs 2")
    };
    let probe = program("for (volatile double tiny = x; tiny != 0;) tiny /= 3;");
    assert!(
        probe.finds_nothing().json()["summary"]["notices"].to_string().contains("underflow was not judged")
    );
    let fragile = program("if (x / 3 != 0.2333333333333333) abort();");
    assert!(fragile.exits(3).json()["summary"]["failures"].to_string().contains("judged nothing"));
}

#[test]
fn a_timing_that_two_plain_runs_happen_to_share_is_no_finding() {
    let sandbox = Sandbox::with(&[]);
    // The second number stands for a coarse timing: it is the same only while nothing is disturbed.
    let code = "#include <stdio.h>\n#include <stdlib.h>\n#include <time.h>\nvolatile double x = 0.7;\n\
                int main(void) {\nstruct timespec now;\nclock_gettime(CLOCK_REALTIME, &now);\n\
                printf(\"%g\\n\", 1e-9 * now.tv_nsec);\n\
                printf(\"%.9g\\n\", getenv(\"ERRFLOW_SPARE\") ? 1e-9 * now.tv_nsec : 2 * x);\n\
                printf(\"%.9g\\n\", (x + 1.3e14) - 1.3e14);\n}\n";
    sandbox.write("timed.c", code);
    let findings = sandbox.float("timed.c --engine random --no-trace").exits(1).findings();
    assert_eq!(Vec::from_iter(findings.iter().map(|finding| &finding["line"])), [10]);
}

#[test]
fn each_run_counts_its_digits_and_the_gate_holds_them() {
    let sandbox = Sandbox::with(&["truth/quadratic_stable.c"]);
    let report = sandbox.float("quadratic_stable.c --min-digits 14").finds_nothing().json();
    assert!(
        report["summary"]["checked"].as_u64() >= Some(1)
            && report["outputs"][0]["digits"].as_u64() >= Some(14)
    );
    sandbox
        .run("errflow float quadratic_stable.c --min-digits 17")
        .exits(1)
        .prints("short of --min-digits 17");

    sandbox.write("usage.c", "#include <stdio.h>\nint main(void) { puts(\"usage: version 1.0\"); }\n");
    sandbox.float("usage.c").exits(0).summarises("notices", &["nothing was checked"]);
    sandbox.float("usage.c --min-digits 1").exits(1);
}

#[test]
fn findings_stay_apart_by_the_users_line_and_by_argument() {
    let sandbox = Sandbox::with(&["experiments/header"]);
    let places = |flags: &str| {
        let findings = sandbox.float(&format!("main.cpp {flags}")).findings();
        let place = |finding: &Value| {
            json!([finding.get("called_from").unwrap_or(finding)["line"], finding["index"]]).to_string()
        };
        let mut places: Vec<_> = findings.iter().map(place).collect();
        places.sort();
        places.join(" ")
    };
    assert_eq!([places(""), places("--no-trace")], ["[6,0] [7,0] [9,0] [9,2]"; 2]);
    let rules = "[[float.suppress]]\nfile = 'main.cpp'\nline = 6\n[[float.suppress]]\nfile = 'main.cpp'\nline = 9\nvalue = 1\n";
    sandbox.write("errflow.toml", rules);
    assert_eq!(places(""), "[7,0] [9,2]");
}

#[test]
fn the_fast_math_build_is_compared_with_the_strict_one() {
    let sandbox = Sandbox::with(&["experiments/kahan.c"]);
    let findings = json!(sandbox.float("kahan.c --cflags '-O2 -ffast-math'").exits(1).findings());
    assert_eq!(
        [column(&findings, "/line"), column(&findings, "/effect/experiment")],
        [json!([13]), json!(["fast-math"])]
    );
    sandbox.float("kahan.c --cflags '-O2 -ffp-contract=fast'").finds_nothing();

    sandbox.write(
        "sum.c",
        &sandbox
            .text("kahan.c")
            .replace("int main(void)", "float sum(float term)")
            .replace("return 0", "return sum"),
    );
    let outcome =
        sandbox.float("sum.c --cflags '-O2 -ffast-math' --function sum --range 0.1:0.9 --samples 2");
    assert!(outcome.findings().iter().any(|finding| finding["operation"] == "return" && finding["effect"]["experiment"] == "fast-math"), "{outcome}");
}

#[test]
fn a_drop_in_report_says_what_is_unconfirmed() {
    let sandbox = Sandbox::with(&["truth/extra_step.c", "truth/quadratic.c"]);
    for (program, unconfirmed) in [("extra_step.c", json!(true)), ("quadratic.c", Value::Null)] {
        let outcome = sandbox
            .run(&format!("errflow cc {program} -lm && ./a.out >/dev/null && errflow report --format json"));
        assert_eq!(outcome.exits(1).findings()[0]["unconfirmed"], unconfirmed);
    }
}

#[test]
fn a_sample_that_its_parameter_rounds_is_still_exact() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("less.c", "float less(float x) { return x - 9.5f; }\n");
    sandbox.float("less.c --function less --range 9:10 --max-ulps 0").finds_nothing();
}

#[test]
fn a_rounded_sum_may_be_taken_from_its_magic_constant() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write(
        "rest.c",
        "double rest(double x) { double big = 0x1.8p46, sum = x + big; return x + (big - sum); }\n",
    );
    sandbox.float("rest.c --function rest --range 1:20").finds_nothing();
}

#[test]
fn a_loop_that_would_never_end_the_precise_way_is_steered_only_for_a_while() {
    let sandbox = Sandbox::with(&[]);
    let main =
        "int main(void) { int turns = 0; while ((1 + tiny) - 1 > 0) turns++; printf(\"%d\\n\", turns); }";
    sandbox.write("wait.c", &format!("#include <stdio.h>\nvolatile double tiny = 1e-10 * 1e-7;\n{main}\n"));
    let findings = sandbox.float("wait.c --no-trace").exits(1).findings();
    assert!(findings[0]["effect"]["description"].as_str().unwrap().contains("0 becomes"), "{findings:?}");
}

#[test]
fn an_error_that_foreign_code_has_overwritten_is_no_finding() {
    let sandbox = Sandbox::with(&["experiments/stale"]);
    sandbox.run("clang-22 -O2 -c library.c").exits(0);
    sandbox.float("main.c --ldflags library.o").matches_markers(&sandbox);
}

#[test]
fn a_steered_run_that_loops_on_nans_is_stopped() {
    let sandbox = Sandbox::with(&["experiments/astray.c"]);
    let build = "--build '$CC -O2 astray.c' --run './a.out; echo $? >> ../endings' --writable ..";
    sandbox.float(build).exits(1);
    assert!(sandbox.text("../endings").lines().any(|status| status == "137"));
}
