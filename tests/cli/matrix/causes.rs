//! Each cause is confirmed and given its line, and no other is named.

use super::{causes, cells, last, marked, matrix, sandbox, unoptimised, verdicts};

fn check_truth(wanted: impl Fn(&str) -> bool) {
    let sandbox = sandbox(&["matrix/truth"]);
    let table = sandbox.text("truth.csv");
    let rows: Vec<Vec<_>> = table.lines().skip(1).map(|row| row.split(',').collect()).collect();
    let rows: Vec<_> = rows.into_iter().filter(|row| wanted(row[2])).collect();
    assert!(rows.len() > 5);
    for row in rows {
        let [file, cause, target, compiler, flags, line] = row[..] else { panic!("{row:?}") };
        let locale = if cause == "locale" { "--env LC_ALL=de_DE.UTF-8" } else { "" };
        let cell = format!("--target {target} --compiler {compiler} --opt 0 --flags '{flags}' {locale}");
        let outcome = matrix(&sandbox, &format!("{file} {cell}"));
        let cell = last(outcome.exits((cause != "none").into()));
        assert_eq!(
            (&cell["target"], &cell["compiler"], &cell["flags"]),
            (&target.into(), &compiler.into(), &flags.into())
        );
        let expected: Vec<_> = (cause != "none").then(|| format!("{cause}:{line}")).into_iter().collect();
        assert_eq!(causes(&cell), expected, "{outcome}");
        assert!(cause == "none" || cell["causes"][0]["file"] == file, "{outcome}");
    }
}

#[test]
fn every_known_cause_on_this_machine_is_found_at_its_line() {
    check_truth(|target| target == "native");
}

#[test]
fn every_known_cause_on_another_target_is_found_at_its_line() {
    check_truth(|target| target != "native");
}

#[test]
fn a_portable_program_is_identical_everywhere() {
    let outcome = matrix(&sandbox(&["matrix/truth"]), "record_digest.c");
    assert_eq!(verdicts(outcome.exits(0)), ["identical"; 40]);
}

#[track_caller]
fn check_marks(file: &str, cell: &str) {
    let sandbox = sandbox(&["matrix/causes"]);
    sandbox.write("lines.txt", "oak\r\nash\r\n");
    let outcome = matrix(&sandbox, &format!("{file} --opt 0 --stdin lines.txt {cell}"));
    assert_eq!(causes(&last(outcome.exits(1))), marked(&sandbox, file), "{outcome}");
}

#[test]
fn several_causes_in_one_cell_are_told_apart() {
    check_marks("label_record.c", "--target powerpc --compiler gcc");
}

#[test]
fn libm_is_a_cause_and_runs_on_powerpc() {
    check_marks("tide_table.c", "--target powerpc --compiler gcc");
}

#[test]
fn line_endings_of_an_input_are_a_cause() {
    check_marks("stdin_lines.c", "--target windows --compiler gcc");
}

#[test]
fn rand_is_found_though_its_range_differs_too() {
    check_marks("coin_flips.c", "--target windows --compiler gcc");
}

#[test]
fn stale_memory_that_varies_between_runs_is_not_called_nondeterminism() {
    check_marks("heap_counts.c", "--target native --compiler gcc");
}

#[test]
fn a_stack_too_small_for_an_array_is_a_cause() {
    let outcome = unoptimised(&sandbox(&["matrix/causes"]), "windows", "large_frame.c");
    assert_eq!(causes(&last(&outcome)), ["stack-size"]);
}

#[test]
fn experiments_get_the_time_that_a_slow_cell_needs() {
    check_marks("slow_elsewhere.c", "--target aarch64 --compiler gcc");
}

#[test]
fn a_stray_exit_status_and_a_missing_symbol_are_named() {
    let sandbox = sandbox(&["matrix/causes"]);
    sandbox.write(
        "status.c",
        "int puts(const char *);\nint main(void) { return puts(\"done\"), L'\\0' - 1 > 0; }",
    );
    unoptimised(&sandbox, "aarch64", "status.c").exits(1).prints("only the exit status differs");
    sandbox.write(
        "posix.c",
        "int fork(void);\nint main(int count, char **words) { return count > 1 && fork(); }",
    );
    let outcome = sandbox.run("errflow matrix posix.c --opt 0 --target windows --compiler gcc --out ../out");
    outcome.exits(1).prints("undefined reference to `fork'");
}

#[test]
fn a_hang_gets_its_cause() {
    check_marks("until_end.c", "--target aarch64 --compiler gcc --timeout 2");
}

#[test]
fn widths_and_byte_order_are_found_in_unions_and_in_size_t() {
    check_marks("word_bytes.c", "--target sparc64 --compiler gcc");
    check_marks("size_hash.c", "--target i686 --compiler clang");
}

#[test]
fn the_order_of_arguments_is_found_in_cxx() {
    check_marks("tokens.cpp", "--target native --compiler clang");
}

#[test]
fn what_only_a_pair_of_targets_shows_is_a_suspicion() {
    let sandbox = sandbox(&["matrix/causes"]);
    let outcome = unoptimised(&sandbox, "sparc64", "raw_words.c");
    assert_eq!(causes(&last(&outcome)), ["byte-order?"]);
    outcome.prints("aarch64 and sparc64");
    sandbox.run("errflow report ../out").prints("byte-order (suspected): ").prints("different: byte-order?");
}

#[test]
fn a_remedy_that_only_changes_the_output_is_a_suspicion() {
    let sandbox = sandbox(&[]);
    let text =
        "#include <stdio.h>\nint main(void) {\nchar c = 200;\nprintf(\"%d %d\", c, L'\\0' - 1 > 0);\n}\n";
    sandbox.write("two.c", text);
    let outcome = unoptimised(&sandbox, "aarch64", "two.c");
    assert_eq!(causes(&last(&outcome)), ["char-sign?:4", "unknown"]);
}

#[test]
fn a_constant_of_long_double_is_found_where_it_is_named() {
    check_marks("wide_digits.c", "--target powerpc --compiler gcc");
}

#[test]
fn an_unknown_cause_names_only_what_the_program_calls_and_what_a_sanitizer_says() {
    let sandbox = sandbox(&[]);
    let text = "#include <stdio.h>\nint main(int n, char **v) {\nprintf(\"%p %d\", v[n], n << 31);\n}\n";
    sandbox.write("null.c", text);
    let cell = last(&unoptimised(&sandbox, "musl", "null.c"));
    assert_eq!(causes(&cell), ["unknown:3"]);
    let evidence = cell["causes"][0]["evidence"].as_str().unwrap();
    assert!(
        evidence.contains("no experiment covers `printf`; natively, a sanitizer reports: left shift"),
        "{cell}"
    );
}

#[test]
fn a_seed_from_the_clock_in_seconds_is_noticed() {
    let sandbox = sandbox(&[]);
    sandbox.write(
        "now.c",
        "#include <stdio.h>\n#include <time.h>\nint main(void) {\nprintf(\"%ld\", (long)time(0));\n}\n",
    );
    let outcome = unoptimised(&sandbox, "native", "now.c");
    assert_eq!(causes(&cells(outcome.exits(1))[0]), ["nondeterminism:4"]);
}

#[test]
fn the_terminal_shows_the_line_the_fix_and_a_grid_of_groups() {
    let outcome = sandbox(&["matrix/truth"])
        .run("errflow matrix name_buckets.c --target i686,powerpc,aarch64 --compiler gcc --opt 0");
    outcome
        .exits(1)
        .prints("name_buckets.c:9:")
        .prints("hash = hash * 31")
        .prints("help: say `unsigned char`");
    outcome.prints("native gcc   ref\n  i686 gcc     =\n  powerpc gcc  A\n  aarch64 gcc  A\n");
    outcome.prints("A  different: char-sign").prints("4 cells: 2 identical, 2 different");
}
