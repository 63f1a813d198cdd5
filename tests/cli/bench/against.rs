//! `--against` and `--fail-slower`. A slower program sleeps, so that no verdict depends on the machine's speed.

use super::bench;
use crate::harness::{Machine, Outcome, Protection, Sandbox};
use serde_json::json;

const GIT: &str = "git -c user.name=a -c user.email=a@example.org -c protocol.file.allow=always";
const QUICK: &str = "--runs 1 --link-orders 1 --no-diagnostics";

/// Prints `ANSWER`, and then each file that it is given or that `FILES` names.
const READER: &str = r#"#include <stdio.h>
#include "answer.h"
static void show(const char *name) {
    FILE *file = fopen(name, "r");
    for (int c; (c = getc(file)) != EOF;) putchar(c);
}
int main(int argc, char **argv) {
    printf("%d $Format:%%H$ $Id$\n", ANSWER);
    for (int i = 1; i < argc; i++) show(argv[i]);
#ifdef UNNAMED
    show("cache/unnamed");
#endif
}
"#;

fn commit(sandbox: &Sandbox) {
    sandbox.run(&format!("git init -q; git add -A; {GIT} commit -qm Before")).exits(0);
}

fn reader() -> Sandbox {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("main.c", READER);
    sandbox.write("answer.h", "#define ANSWER 1\n");
    sandbox
}

/// The baseline was built from its own files if it prints another answer than the edited subject.
#[track_caller]
fn assert_is_older(outcome: &Outcome) {
    outcome.exits(1).complains("stdout differs from that of").complains("`1` became `2`");
}

#[test]
fn a_slower_change_fails_the_gate_and_a_faster_one_passes() {
    let sandbox = Sandbox::with(&["bench/answer.c"]);
    sandbox.run("mkdir slow; (echo '#define SLOW'; cat answer.c) > slow/answer.c");
    let flags = "answer.c --output answer.txt --warmup 0 --no-diagnostics --fail-slower";
    let slower = bench(&sandbox, &format!("-C slow {flags} 10% --runs 12 --against .."));
    let report = slower.exits(1).complains("gcc is slower than .. by more than 10%").json();
    assert_eq!([&report["summary"]["too_slow"], &report["results"][0]["origin"]], [&json!(1), &json!("..")]);
    assert!(report["results"][1]["code_size"].as_u64() > report["results"][0]["code_size"].as_u64());
    sandbox.run("errflow report ../out").prints("over the limit of 10%");
    let faster = sandbox.run(&format!("errflow bench {flags} 1000 --runs 3 --against slow"));
    faster.exits(0).prints("gcc at slow").prints("within the limit of 1000%");
}

#[test]
fn a_revision_is_read_whatever_gits_settings_and_nothing_is_written() {
    let sandbox = reader();
    sandbox.run("mkdir -p ../lib; cd ../lib; echo '#define ANSWER 1' > answer.h; git init -q; git add -A");
    sandbox.run(&format!(
        "{GIT} -C ../lib commit -qm Lib; git init -q; {GIT} submodule add -q ../lib lib; ln -sf lib/answer.h answer.h
         printf '#!/bin/sh\\ncc main.c -o main\\n' > make.sh; chmod +x make.sh
         echo '* export-ignore export-subst ident text eol=crlf' > .gitattributes
         echo 'main.c filter=turn' >> .gitattributes
         git config filter.turn.clean 'tr a-z n-za-m'; git config filter.turn.smudge 'tr a-z n-za-m; touch smudged'
         echo 'lossy.h filter=broken' >> .gitattributes; git config filter.broken.smudge false"
    ));
    commit(&sandbox);
    sandbox.run(
        "git config core.autocrlf true; git config core.symlinks false; git config filter.broken.required true
         git config core.sparseCheckout true; echo /nothing > .git/info/sparse-checkout
         printf '#!/bin/sh\\ntouch hooked\\n' > .git/hooks/post-checkout; chmod +x .git/hooks/post-checkout",
    );
    let state = || sandbox.run("find . -printf '%p %T@ %s\\n' | sort").stdout();
    let (before, made) = (state(), format!("--build ./make.sh --run ./main {QUICK} --against HEAD"));
    let report = bench(&sandbox, &made).exits(0).json();
    assert_eq!(state(), before);
    assert_eq!(report["summary"]["against"]["commit"], sandbox.run("git rev-parse HEAD").stdout().trim());
    sandbox.write("lib/answer.h", "#define ANSWER 2\n");
    assert_is_older(&bench(&sandbox, &made));
}

#[test]
fn both_versions_run_on_the_subjects_data() {
    let sandbox = reader();
    sandbox.write("changed", "old\n");
    commit(&sandbox);
    sandbox.run("echo new > changed; mkdir cache; echo a > untracked; echo b > cache/unnamed");
    let script =
        format!("echo c | errflow bench main.c --cflags -DUNNAMED {QUICK} --against HEAD --stdin /dev/stdin");
    sandbox.run(&format!("{script} -- changed untracked /dev/stdin")).exits(0).prints("every output checked");
}

#[test]
fn every_kind_of_sandbox_can_hold_a_revision() {
    for machine in Machine::each(&[Protection::Overlays, Protection::Namespaces, Protection::Landlock]) {
        let script = format!(
            r#"echo 'int main(void) {{ return 0; }}' > main.c; echo old > data; git init -q; git add -A; {GIT} commit -qm Before
               echo new > data; mkdir more; echo more > more/data; state=$(find . -printf '%p %T@\n')
               errflow bench --out ../out --build 'cc main.c' --run './a.out; cat data more/data' {QUICK} --against HEAD
               test "$(find . -printf '%p %T@\n')" = "$state""#
        );
        machine.run(&script).exits(0).prints("every output checked");
    }
}

#[test]
fn each_version_is_built_as_its_own_errflow_toml_says() {
    let sandbox = reader();
    sandbox.run(r#"mkdir app; mv main.c app; echo 'sources = ["main.c"]' > app/errflow.toml"#);
    sandbox.run(r#"echo 'cflags = "-I.."' >> app/errflow.toml"#);
    commit(&sandbox);
    sandbox.run(
        "cd app; mv main.c new.c; sed -i s/main.c/new.c/ errflow.toml; echo '#define ANSWER 2' > ../answer.h",
    );
    // A hook's variables hold only in the top folder.
    assert_is_older(
        &sandbox.run(&format!("GIT_DIR=.git errflow bench --json -C app {QUICK} --against HEAD")),
    );
}

#[test]
fn an_absolute_path_never_lets_the_subject_pass_for_the_baseline() {
    let sandbox = reader();
    commit(&sandbox);
    sandbox.write("answer.h", "#define ANSWER 2\n");
    assert_is_older(&bench(&sandbox, &format!("$PWD/main.c {QUICK} --against HEAD")));
    bench(&sandbox, &format!(r#"--build "cc $PWD/main.c" --run ./a.out {QUICK} --against HEAD"#))
        .exits(3)
        .complains("answer.h in place of its own");
}

#[test]
fn each_variant_is_compared_with_the_same_of_the_baseline() {
    let sandbox = reader();
    commit(&sandbox);
    sandbox.write("added.c", "int added;\n");
    let outcome = bench(&sandbox, &format!("main.c added.c --opt 0,2 {QUICK} --against HEAD"));
    let report = outcome.exits(0).summarises("notices", &["built without added.c"]).json();
    let baselines: Vec<_> =
        (0..4).map(|index| report["results"][index]["speedup"]["baseline"].as_str()).collect();
    assert_eq!(baselines, [None, Some("gcc -O0 at HEAD"), None, Some("gcc -O2 at HEAD")]);
}

#[test]
fn a_baseline_that_cannot_be_had_is_an_error() {
    let sandbox = reader();
    let refused = |flags: &str, cause| _ = bench(&sandbox, flags).exits(2).complains(cause);
    refused("main.c --fail-slower 5", "needs a baseline");
    refused("main.c --against . --fail-slower -5", "not negative");
    refused("main.c --against HEAD", "neither a folder nor a git revision");
    commit(&sandbox);
    refused("main.c --against=--help", "neither a folder nor a git revision");
    sandbox.run("git branch old; mkdir old; cp main.c new.c");
    refused("main.c --against old", "both a folder and a git revision");
    refused("new.c --against old~0", "does not have new.c");
}
