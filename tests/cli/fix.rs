//! `errflow fix`: each patch is applied here, and the program that it gives is checked without errflow.

use crate::harness::{Browser, Sandbox};
use serde_json::Value;

fn methods(report: &Value) -> Vec<&str> {
    report["repairs"].as_array().unwrap().iter().map(|repair| repair["method"].as_str().unwrap()).collect()
}

/// Repairs all, applies the patch, and gives the JSON document.
fn repair(sandbox: &Sandbox, arguments: &str) -> Value {
    let before = sandbox.snapshot();
    let report = sandbox.run(&format!("errflow fix {arguments} --json")).exits(0).json();
    assert!(before.iter().all(|(file, state)| sandbox.snapshot()[file] == *state), "a source was written");
    sandbox.write("all.patch", report["patch"].as_str().unwrap());
    sandbox.run("patch -s -F0 -p1 < all.patch").exits(0);
    report
}

#[test]
fn formulas_are_rewritten_through_variables_for_a_strict_build_and_call_nothing_twice() {
    let sandbox = Sandbox::with(&["fix/strict"]);
    let report = repair(&sandbox, "--build make --run ./decay");
    assert_eq!(methods(&report).len(), 3);
    for repair in report["repairs"].as_array().unwrap() {
        assert!(repair["digits_before"].as_u64() < Some(8) && repair["digits_after"].as_u64() > Some(14));
        assert!(repair["time_ratio"].as_f64() > Some(0.0));
    }
    sandbox
        .run("make -s && ./decay")
        .exits(0)
        .prints("2.94e-16\n2.25e-09\n3e-13\n-219.5028359 after 3 calls\n");
    let text = sandbox.text("decay.c");
    assert!(text.contains("\tshare = -expm1(-") && !text.contains("left ="), "{text}");
}

#[test]
fn a_function_gets_one_series_for_twin_formulas_which_sarif_and_the_page_show() {
    let sandbox = Sandbox::with(&["fix/sagitta.cpp"]);
    let original = sandbox.text("sagitta.cpp");
    let report = repair(&sandbox, "sagitta.cpp --function arcs::rise --range -1:1");
    assert_eq!(methods(&report), ["series"]);
    let main = "#include \"sagitta.cpp\"\n#include <cstdio>\n\
                int main() { std::printf(\"%.5g %.5g %.5g\", arcs::rise(3e-4f), arcs::rise(-1), arcs::rise(NAN)); }";
    sandbox.write("main.cpp", main);
    sandbox.run("c++ -Wall -Werror main.cpp && ./a.out").exits(0).prints("9e-12 -0.55741 nan");

    let sarif = sandbox.run("errflow report --format sarif").exits(0).json();
    serde_json::from_value::<serde_sarif::sarif::Sarif>(sarif.clone()).unwrap();
    let mut lines: Vec<_> = original.split_inclusive('\n').collect();
    let change = &sarif["runs"][0]["results"][0]["fixes"][0]["artifactChanges"][0];
    for replacement in change["replacements"].as_array().unwrap().iter().rev() {
        let line = |end: &str| replacement["deletedRegion"][end].as_u64().unwrap() as usize - 1;
        lines.splice(line("startLine")..line("endLine"), replacement["insertedContent"]["text"].as_str());
    }
    assert_eq!(lines.concat(), sandbox.text("sagitta.cpp"));
    let page = sandbox.project.join("errflow-out/errflow-report.html");
    Browser::start().open(&page, "fix").shows(".diff .bad", "return std::tan(angle) - angle;");
}

#[test]
fn loops_get_counted_steps_and_shifted_data_and_far_coordinates_keep_their_digits() {
    let sandbox = Sandbox::with(&["fix/loops.c"]);
    let report = repair(&sandbox, "loops.c");
    assert!(
        ["counted-steps", "shifted-data"].iter().all(|method| methods(&report).contains(method)),
        "{report}"
    );
    sandbox
        .run("cc -Wall -Werror loops.c -lm && ./a.out")
        .prints("ticks 10\nmean 1700000024\nslope 3.00120048\narea 5.61\n");
}

#[test]
fn sums_domains_and_the_last_resort_each_have_their_method() {
    for (fixture, method, printed) in [
        ("truth/extra_step.c", "compensated-sum", "10\n"),
        ("fix/two_terms.c", "wider-type", "20.00000\n"),
        ("fix/lent_clock.c", "counted-steps", "100 0.25"),
        ("fix/angle.c", "clamp", "1.570796\n"),
        ("truth/near_distance.c", "wider-type", "0.0006403"),
    ] {
        let sandbox = Sandbox::with(&[fixture]);
        assert_eq!(methods(&repair(&sandbox, &sandbox.sources())), [method]);
        sandbox.run("cc -Wall -Werror *.c -lm && ./a.out").prints(printed);
    }
}

#[test]
fn sound_code_and_tricks_get_no_patch() {
    for fixture in ["truth/quadratic_stable.c", "truth/magic_round.c"] {
        let sandbox = Sandbox::with(&[fixture]);
        assert_eq!(sandbox.run("errflow fix *.c --patch").exits(0).stdout(), "");
    }
}

#[test]
fn a_cause_that_shares_its_line_with_a_trick_is_left_with_that_reason() {
    let sandbox = Sandbox::with(&[]);
    let code = "#include <stdio.h>\nvolatile double x = 2.7, small = 3e-15;\nint main(void) {\n\
                printf(\"%.17g\\n\", ((x + 6755399441055744.0) - 6755399441055744.0) * ((1 + small) - 1));\n}\n";
    sandbox.write("mixed.c", code);
    let report = sandbox.run("errflow fix mixed.c --json").exits(1).json();
    assert!(
        report["patch"].is_null() && report["unrepaired"][0]["reason"].as_str().unwrap().contains("trick")
    );
}

#[test]
fn a_patch_that_fails_the_projects_own_test_is_not_offered() {
    let sandbox = Sandbox::with(&["truth/tiny_growth.c"]);
    let outcome = sandbox.run("errflow fix --build 'cc *.c' --run './a.out | grep ^1.554' --json");
    let report = outcome.exits(1).json();
    assert!(report["patch"].is_null() && methods(&report).is_empty());
    assert!(
        report["unrepaired"][0]["reason"].as_str().unwrap().contains("then exited with status 1"),
        "{report}"
    );
}

#[test]
fn the_patch_keeps_a_files_bytes_and_line_ends() {
    let sandbox = Sandbox::with(&["truth/sqrt_gap.c"]);
    sandbox.run(r"sed -i 's/$/\r/; s|input;|input; /* \xf6 */|' sqrt_gap.c").exits(0);
    sandbox.run("errflow fix sqrt_gap.c --patch | git apply --whitespace=nowarn").exits(0);
    sandbox
        .run(r"cc sqrt_gap.c -lm && ./a.out && grep -avc $(printf '\r') sqrt_gap.c")
        .prints("1.58113883008418")
        .prints("\n0\n");
}

#[test]
fn after_the_repairs_for_a_matrix_all_cells_agree_with_the_old_reference() {
    let (sandbox, cells) = (Sandbox::with(&["fix/portable.c"]), "portable.c --target native,armhf --opt 0");
    let mut found = methods(&repair(&sandbox, &format!("--analysis matrix {cells}"))).join(" ");
    sandbox.run(&format!("errflow matrix {cells}")).exits(0);
    sandbox
        .run("clang-22 -Wall -Werror -funsigned-char portable.c && ./a.out")
        .prints("-1\n-148\n10000000000\n");
    for (fixture, cells) in
        [("matrix/truth/rainfall.c", "native --opt 0,2"), ("fix/misaligned.c", "native,sparc64 --opt 0")]
    {
        let sandbox = Sandbox::with(&[fixture]);
        let report = repair(&sandbox, &format!("*.c --analysis matrix --compiler gcc --target {cells}"));
        found += &format!(" {}", methods(&report).join(" "));
    }
    for method in ["char-sign", "fixed-width", "sequence", "initialise", "copy-bytes"] {
        assert!(found.contains(method), "{found}");
    }
}

#[test]
fn overflow_aliasing_and_line_ends_are_repaired_so_that_all_cells_agree() {
    for (file, cells, method) in [
        ("upload_quota.c", "native --opt 0,2", "wrap"),
        ("rectify.c", "native --opt 0,2", "copy-bytes"),
        ("column_widths.c", "native,windows --opt 0", "binary-mode"),
    ] {
        let sandbox = Sandbox::with(&[&format!("matrix/truth/{file}")]);
        let cells = format!("{file} --compiler gcc --target {cells}");
        assert_eq!(methods(&repair(&sandbox, &format!("--analysis matrix {cells}"))), [method]);
        sandbox.run(&format!("errflow matrix {cells}")).exits(0);
    }
}

#[test]
fn an_overflow_is_repaired_beside_a_nan_that_is_true() {
    let sandbox = Sandbox::with(&[]);
    sandbox
        .write("f.c", "#include <math.h>\ndouble f(double x, double y) {\n    return sqrt(x * x + y);\n}\n");
    let ranges = "--range 1e-3:1e300 --range=-1e3:-1 --sampling exponent";
    let report = sandbox.run(&format!("errflow fix f.c --function f {ranges} --json")).exits(1).json();
    let finding = |list: &str| report[list][0]["finding"].as_str().unwrap_or_default().to_owned();
    assert!(finding("repairs").contains("infinity") && finding("unrepaired").contains("NaN"), "{report}");
}

#[test]
fn a_flag_of_the_other_analysis_is_refused() {
    let sandbox = Sandbox::with(&["truth/sqrt_gap.c"]);
    sandbox.run("errflow fix sqrt_gap.c --target native").exits(2).complains("--analysis matrix");
    sandbox
        .run("errflow fix sqrt_gap.c --analysis matrix --threshold 1")
        .exits(2)
        .complains("--analysis float");
}

#[test]
fn floats_help_has_the_rewritten_expression_unless_the_line_has_none() {
    Sandbox::with(&["truth/sqrt_gap.c"])
        .run("errflow float *.c")
        .prints("try `1.0 / (sqrt(x + 1.0) + sqrt(x))` in place of");
    Sandbox::with(&["truth/near_distance.c"]).run("errflow float *.c").prints("help: rearrange the formula");
}

#[test]
fn rust_gets_no_patch_but_the_formula_in_its_own_words() {
    let sandbox = Sandbox::with(&[]);
    let code = "fn main() {\n    let x: f64 = std::hint::black_box(1e-12);\n    let y = x.exp() - 1.0;\n    \
                println!(\"{y:e}\");\n}\n";
    sandbox.write("growth.rs", code);
    sandbox.run("errflow fix growth.rs").exits(1).prints("only those are patched").prints("try `x.exp_m1()`");
}

#[test]
fn a_sample_that_only_looks_right_does_not_stop_a_repair() {
    let sandbox = Sandbox::with(&[]);
    // Far out, the usual shadow loses the whole difference too.
    let source =
        "#include <math.h>\ndouble f(double x) {\n    return (x + 2) * log(x + 2) - x * log(x) + 3;\n}\n";
    sandbox.write("f.c", source);
    let report = repair(&sandbox, "f.c --function f --range 1e10:1e300 --sampling exponent --samples 60");
    assert_eq!(methods(&report), ["rewrite"]);
    sandbox
        .write("main.c", "#include <stdio.h>\n#include \"f.c\"\nint main() { printf(\"%.8g\", f(1e200)); }");
    sandbox.run("cc main.c -lm && ./a.out").exits(0).prints("926.03404");
}

#[test]
fn only_the_sum_leaves_a_declaration_that_it_shares() {
    let sandbox = Sandbox::with(&[]);
    let source = "#include <stdio.h>\nint main(int argc, char **argv) {\n  float step = 0.1f, sum = 0, *at = &step, term;\n  \
                  for (int i = 0; i < 3000000; i++) {\n    term = *at * (argc + i % 2);\n    sum += term;\n  }\n  \
                  printf(\"%g\\n\", sum);\n}\n";
    sandbox.write("sum.c", source);
    assert_eq!(methods(&repair(&sandbox, "sum.c")), ["wider-type"]);
    let text = sandbox.text("sum.c");
    assert!(text.contains("  float step = 0.1f;\n  double sum = 0;\n  float *at = &step, term;\n"), "{text}");
    sandbox.run("cc sum.c && ./a.out").prints("450000\n");
}

#[test]
fn a_typedef_of_long_in_a_header_gets_the_width_that_a_rotation_shows() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("word.h", "#ifndef WORD_H\n#define WORD_H\ntypedef unsigned long word;\n#endif\n");
    let source = "#include <stdio.h>\n#include \"word.h\"\nint main(int argc, char **argv) {\n\
                  word x = 0x90000000 + argc;\nx = x << 4 | x >> (32 - 4);\nprintf(\"%08lx\\n\", x);\n}\n";
    sandbox.write("main.c", source);
    let cells = "main.c --analysis matrix --compiler gcc --target native,armhf --opt 0";
    assert_eq!(methods(&repair(&sandbox, cells)), ["fixed-width"]);
    assert!(sandbox.text("word.h").contains("#define WORD_H\n#include <inttypes.h>\ntypedef uint32_t word;"));
    sandbox.run("cc -Wall -Werror main.c && ./a.out").prints("00000019\n");
}
