//! `--resume` takes results over for as long as all that the builds and runs read is the same.

use crate::harness::Sandbox;

const MAIN: &str = "#include <stdio.h>\nint main(void) {\n#include \"checks.inl\"\n\
                    int n = fgetc(fopen(\"../data/first\", \"r\")); printf(\"%d\\n\", n * 2); }\n";

#[test]
fn any_file_that_was_read_counts_and_no_other() {
    for analysis in ["mutate --mutants 3 --no-explain", "matrix --target native --compiler gcc"] {
        let sandbox = Sandbox::with(&[]);
        sandbox.write("main.c", MAIN);
        sandbox.run("touch checks.inl; mkdir ../data parts; echo 1 > ../data/first; echo '-O1' > options; echo 'int a;' > parts/a.c").exits(0);
        let resumes_after = |change: &str| {
            let outcome = sandbox.run(&format!("{change}; errflow {analysis} --build 'cc $(cat options) main.c parts/*.c' --run ./a.out --resume --json"));
            outcome.exits(0).json()["summary"]["resumed"] != 0
        };
        assert!(!resumes_after("true"));
        assert!(resumes_after("touch main.c; echo > notes.txt; echo > unused.c"));
        for change in [
            "echo ';' > checks.inl",
            "echo 2 > ../data/first",
            "echo -O2 > options",
            "echo 'int b;' > parts/b.c",
            "rm parts/a.c",
        ] {
            assert!(!resumes_after(change), "{analysis} resumes after `{change}`");
        }
        assert!(resumes_after("true"));
    }
}

#[test]
fn a_merge_names_the_file_that_differs_from_a_shards() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("main.c", &MAIN.replace("../data/first", "first"));
    sandbox.run("touch checks.inl; echo 1 > first; errflow mutate main.c --mutants 2 --shard 1/1").exits(0);
    sandbox
        .run("echo 2 > first; errflow mutate main.c --mutants 2 --merge")
        .exits(2)
        .complains("first has changed");
}

#[test]
fn a_job_that_is_suspended_times_nothing_out() {
    let sandbox = Sandbox::with(&[]);
    let main = "int main(void) { prctl(PR_SET_NAME, \"waiting\"); for (int i = 0; i < 9; i++) usleep(50000); int spare = 1 + 1; }\n";
    sandbox.write("p.c", &format!("#include <sys/prctl.h>\n#include <unistd.h>\n{main}"));
    // As Slurm does, it stops every process of the job.
    let script = r#"errflow mutate p.c --operators arithmetic --timeout 3 --no-explain --json -j1 &
        below() { for child in $(pgrep -P "$1"); do echo "$child"; below "$child"; done; }
        until [ -s errflow-out/.errflow-unfinished-mutate/worker-0.jsonl ] && ps -o comm= -p "$(below $! | paste -sd,)" | grep -q waiting; do
            kill -0 $!; sleep 0.02
        done
        job="$! $(below $!)"; kill -STOP $job || true; sleep 4; kill -CONT $job || true; wait $!"#;
    let outcome = sandbox.run(script);
    assert_eq!(outcome.exits(0).json()["summary"]["killed"], 0, "{outcome}");
}
