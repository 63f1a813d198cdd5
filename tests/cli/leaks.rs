//! Neither the environment nor a file from outside the subject gets into a result.

use crate::harness::Sandbox;

/// Every result and report, as one text, after an analysis that has a secret first in its environment.
fn everything(sandbox: &Sandbox, analysis: &str) -> String {
    let script = format!(
        r#"rm -rf errflow-out
        env -i A_SETTING=zq7made-up-4711xk PATH="$PATH" TMPDIR="$TMPDIR" errflow {analysis} --no-cache --json 2>&1 || true
        for format in text sarif csv html; do errflow report --format $format || true; done
        find errflow-out -type f -exec cat {{}} +"#
    );
    sandbox.run(&script).stdout()
}

#[test]
fn a_program_gets_a_variable_and_no_result_shows_it() {
    let sandbox = Sandbox::with(&[]);
    let start = "#include <stdio.h>\n#include <stdlib.h>\nint main(int count, char **words) {\n";
    sandbox.write("last.c", &format!("{start}puts(words[count - 1]); return !getenv(\"A_SETTING\"); }}\n"));
    sandbox.write(
        "asks.c",
        &format!(
            "{start}char sign = 200; if (sign > 0) puts(getenv(\"A_SETTING\") + 2); else puts(\"none\"); }}\n"
        ),
    );
    sandbox.write(
        "fails.c",
        &format!("{start}puts(getenv(\"A_SETTING\")); fputs(getenv(\"A_SETTING\"), stderr); return 1; }}\n"),
    );
    for (analysis, sign) in [
        ("mutate --build 'cc last.c' --run 'exec ./a.out one' --operators arithmetic", "output-changed"),
        ("mutate last.c --operators arithmetic --compare 'cat \"$2\"; false'", "rejects it"),
        ("matrix asks.c --target native --compiler gcc --opt 0 --flags -funsigned-char", "char-sign"),
        ("float fails.c", "${A_SETTING}"),
        ("float --build 'env; seq 99; env; false' --run true", "A_SETTING=${A_SETTING}"),
    ] {
        let text = everything(&sandbox, analysis);
        assert!(text.contains(sign), "{analysis} lacks {sign}");
        assert!(!text.contains("made-up") && !text.contains("4711xk"), "{analysis} shows the value");
    }
}

#[test]
fn a_file_that_only_a_line_directive_names_is_never_quoted() {
    let sandbox = Sandbox::with(&["../../examples/gauge/gauge.c"]);
    sandbox.write("../outside.c", &"private words\n".repeat(99));
    sandbox.run("ln -s ../outside.c link.c").exits(0);
    for name in ["../outside.c", "link.c"] {
        sandbox.write("named.c", &format!("#line 1 \"{name}\"\n{}", sandbox.text("gauge.c")));
        for analysis in [
            "float",
            "approx",
            "matrix --target native --compiler gcc --opt 0 --flags -funsigned-char",
            "mutate --mutants 30",
        ] {
            assert!(
                !everything(&sandbox, &format!("{analysis} named.c")).contains("private words"),
                "{analysis} quotes {name}"
            );
        }
    }
    sandbox.write("broken.c", "#line 1 \"../outside.c\"\nint main(void) { return absent; }\n");
    assert!(!everything(&sandbox, "bench broken.c").contains("private words"));
}

#[test]
fn a_generated_file_and_a_source_beside_the_folder_are_still_quoted() {
    let sandbox = Sandbox::with(&["../../examples/roots.c"]);
    sandbox.run("cp roots.c ../beside.c").exits(0);
    for subject in ["../beside.c", "--build 'cp roots.c made.c; cc made.c -lm' --run ./a.out"] {
        assert!(sandbox.float(subject).findings()[0]["source"].as_str().unwrap().contains("printf"));
    }
}
