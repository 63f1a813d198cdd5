//! What would make a score wrong: code that is missed, mutants that should not count, and false kills.

use super::{column, mutants, mutate, text};
use crate::harness::Sandbox;

const QUICK: &str = "--judge exit --no-explain";
const SCALE: &str = "int scale(int x) { return x * 2 + 7; }\n";
const CHECK: &str = "int main() { return scale(20) != 47; }\n";

fn project(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::with(&[]);
    files.iter().for_each(|(name, text)| sandbox.write(name, text));
    sandbox
}

#[test]
fn a_precompiled_header_and_a_module_are_mutated() {
    let header = format!("#pragma clang system_header\n#include \"{}\"\n", "scale.h");
    let sandbox =
        project(&[("scale.h", &format!("static inline {SCALE}")), ("all.h", &header), ("test.c", CHECK)]);
    for flags in [
        "-include all.h",
        "-include-pch all.h.pch",
        "-Xclang -include-pch -Xclang all.h.pch -Xclang -include -Xclang all.h",
    ] {
        let subject =
            format!("--build 'clang -x c-header all.h -o all.h.pch && clang {flags} test.c' --run ./a.out");
        assert_eq!(
            column(&mutate(&sandbox, &format!("{subject} {QUICK}")), "outcome"),
            ["error-exit"; 5],
            "{flags}"
        );
    }
    let (module, test) =
        (format!("export module scaling;\nexport {SCALE}"), format!("import scaling;\n{CHECK}"));
    let sandbox = project(&[("scale.cppm", &module), ("test.cpp", &test)]);
    let build = "clang++ -std=c++20 --precompile scale.cppm && clang++ -std=c++20 -fmodule-file=scaling=scale.pcm test.cpp scale.pcm";
    let outcome = mutate(&sandbox, &format!("--build '{build}' --run ./a.out --mutants 2 {QUICK}"));
    assert_eq!(
        [column(&outcome, "file"), column(&outcome, "outcome")],
        [["scale.cppm"; 2], ["error-exit"; 2]]
    );
}

#[test]
fn a_generator_is_mutated_like_any_other_code() {
    let generator = "#include <stdio.h>\nint main(int count, char **words) {\nif (count > 5) puts(\"usage\");\n\
                     printf(\"enum { A = %d,\", 6 * 7);\nprintf(\"B = %d };\", 8 * 9);\nreturn 0;\n}\n";
    let edits = "file,line,original,replacement\ngen.c,3,5,6\ngen.c,4,*,+\ngen.c,5,*,+\ngen.c,6,0,1\n";
    let sandbox = project(&[
        ("gen.c", generator),
        ("main.c", "#include \"made.h\"\nint main(void) { return A != 42; }\n"),
        ("edits.csv", edits),
    ]);
    let subject = "--build 'cc gen.c -o gen && ./gen > made.h && cc main.c' --run ./a.out --edits edits.csv";
    let found = mutants(&mutate(&sandbox, &format!("{subject} {QUICK}")));
    let fates =
        found.iter().map(|mutant| format!("{} {}", text(&mutant["outcome"]), text(&mutant["killed_by"][0])));
    assert_eq!(
        fates.collect::<Vec<_>>(),
        ["not-infected ", "error-exit default", "masked ", "error-exit the build"]
    );
}

#[test]
fn a_mutant_that_the_builds_own_flags_reject_does_not_count() {
    let source = "int seen;\nstatic int one(void) { return seen; }\nint note(int x) {\nseen = x;\nreturn x;\n}\n\
                  int main(void) {\nnote(1);\none();\n}\n";
    let sandbox = project(&[("a.c", source)]);
    let outcomes = |flags: &str| {
        let subject = format!(
            "--build 'gcc -Wall {flags} a.c' --run ./a.out --function note,main --operators deletion"
        );
        column(&mutate(&sandbox, &format!("{subject} {QUICK}")), "outcome")
    };
    assert_eq!(outcomes("-Werror"), ["masked", "compile-error", "masked", "compile-error"]);
    assert!(!outcomes("").contains(&"compile-error".into()));
}

#[test]
fn a_warning_is_laid_to_the_mutant_that_causes_it_on_whichever_line_it_stands() {
    let source = "#include <utility>\nint main(void) { int cells[3] = {0};\nconst int last = 2;\nreturn cells[last] * 5;\n}\n";
    let subject = "--build 'c++ -Wall -Werror a.cpp' --run ./a.out --operators relative-numeric";
    let mut rejected = mutants(&mutate(&project(&[("a.cpp", source)]), &format!("{subject} {QUICK}")));
    rejected.retain(|mutant| mutant["outcome"] == "compile-error" && mutant["line"] != 2);
    let edits = Vec::from_iter(rejected.iter().map(|mutant| text(&mutant["replacement"])));
    assert_eq!(edits, ["(2*2)", "(2*3/2)", "(2+1)"]);
}

#[test]
fn a_suite_that_forks_often_is_not_taken_for_a_runaway() {
    let source = "#include <sys/wait.h>\n#include <unistd.h>\nvolatile int sink;\nint unchecked(int x) { return x + 2; }\n\
                  int main(void) { for (int at = 0; at < 2050; at++, wait(0)) if (!fork()) sink = unchecked(at), _exit(0); }\n";
    let sandbox = project(&[("a.c", source), ("edits.csv", "line,original,replacement\n4,2,3\n")]);
    assert_eq!(column(&mutate(&sandbox, &format!("a.c --edits edits.csv {QUICK}")), "outcome"), ["masked"]);
}

#[test]
fn an_equivalent_mutant_is_no_survivor_in_c_or_cxx() {
    let source = "int clamp(int v) { return v > 255 ? 255 : v; }\nint over(int v) { return v > 255; }\n\
                  int main(void) { return clamp(3) != 3 || over(3); }\n";
    for file in ["a.c", "a.cpp"] {
        let found = mutants(&mutate(
            &project(&[(file, source)]),
            &format!("{file} --cflags -O0 --function clamp,over {QUICK}"),
        ));
        let boundaries = found
            .iter()
            .filter(|mutant| mutant["replacement"] == ">=")
            .map(|mutant| text(&mutant["outcome"]));
        assert_eq!(boundaries.collect::<Vec<_>>(), ["identical-object", "not-infected"], "{file}");
    }
}

#[test]
fn code_that_only_an_optimised_build_has_or_can_link_is_still_surveyed() {
    let source = "inline int twice(int x) { return x + x; }\nint main(int count, char **words) {\n\
                  #ifdef __OPTIMIZE__\ncount = count * 3;\n#else\ncount = 3;\n#endif\nreturn twice(count) != 6;\n}\n";
    let sandbox = project(&[("a.c", source), ("edits.csv", "line,original,replacement\n1,+,-\n4,*,+\n")]);
    assert_eq!(
        column(&mutate(&sandbox, &format!("a.c --edits edits.csv {QUICK}")), "outcome"),
        ["error-exit"; 2]
    );
}

#[test]
fn an_address_that_has_only_moved_explains_nothing() {
    let source = "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\nint main(void) {\nchar *first = strdup(\"one\");\n\
                  free(first);\nchar *text = strdup(\"a b\");\nint blanks = 0;\n\
                  for (char *at = text; *at; at++) blanks += *at == ' ';\nint level = blanks + 100;\nreturn level < 50;\n}\n";
    let sandbox = project(&[
        ("a.c", source),
        ("edits.csv", "line,original,replacement\n6,free(first);,;\n10,100,101\n"),
    ]);
    let found = mutants(&mutate(&sandbox, "a.c --cflags -O0 --edits edits.csv"));
    assert_eq!([&found[0]["masked_by"]["line"], &found[1]["masked_by"]["line"]], [6, 11]);
}

#[test]
fn a_diff_is_what_a_reviewer_sees_whatever_gits_settings() {
    let kept = "int one(int x) { return x + 1; }\nint two(int x) { return x + 2; }\nint three(int x) { return x + 3; }\n";
    let sandbox = project(&[
        ("old.c", kept),
        ("main.c", "int four(int x) { return x + 4; }\nint main(void) {}\n"),
        (".gitattributes", "*.c -diff\n"),
    ]);
    let script = r"git init -q -b main; git config user.name a; git config user.email a@example.org; git config diff.renames false
        git add .; git commit -qm start; git branch work; sed -i 's/+ 4/+ 5/' main.c; git commit -qam ahead; git checkout -q work
        mv old.c 'new name.c'; sed -i 's/+ 2/+ 6/; s/$/\r/' 'new name.c'; echo 'int five(int x) { return x + 7; }' > added.c";
    sandbox.run(script).exits(0);
    let subject = format!("main.c 'new name.c' added.c --diff main {QUICK}");
    let mut functions = column(&mutate(&sandbox, &subject), "function");
    functions.dedup();
    assert_eq!(functions, ["five", "two"]);
    assert_eq!(column(&mutate(&sandbox, &format!("{subject} --exclude 'a*' --exclude 'n*'")), "id"), [""; 0]);
    for (typo, complaint) in [
        ("--files '*.c' --files 'scr/*'", "'scr/*' matches no file"),
        ("--exclude none", "matches no file"),
        ("--function tow", "`tow`"),
    ] {
        mutate(&sandbox, &format!("{subject} {typo}")).exits(2).complains(complaint);
    }
}

#[test]
fn a_program_that_catches_its_own_exception_is_traced() {
    let source = "struct Odd {};\nint half(int x) { if (x % 2) throw Odd(); return x / 2; }\n\
                  int main() { try { return half(9); } catch (Odd &) {}\nreturn half(8) == 0; }\n";
    let sandbox = project(&[("a.cpp", source), ("edits.csv", "line,original,replacement\n2,/,*\n")]);
    let found = mutants(&mutate(&sandbox, "a.cpp --edits edits.csv"));
    assert_eq!(found[0]["suggestion"]["assertion"], "assert(half(8) == 4);");
}
