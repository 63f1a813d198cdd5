//! Shards and Slurm give what one machine gives. The Slurm is a real one, on 127.0.0.1.

use crate::harness::{Outcome, Sandbox};
use serde_json::Value;

const MUTATE: &str = "mutate masking.c --cflags -O0 --edits masking.csv";
const MATRIX: &str = "matrix gauge.c --target native --flags -funsigned-char --reference right";
const FLOAT: &str = "float f.c --function f --range 1e-9:1 --sampling exponent --samples 2000";

fn project() -> Sandbox {
    let sandbox = Sandbox::with(&["mutate/masking", "../../examples/gauge/gauge.c"]);
    sandbox.write("f.c", "#include <math.h>\ndouble f(double x) { return (1 - cos(x)) / (x * x); }\n");
    sandbox.run(r#"gcc gauge.c -I "$REPOSITORY/include" -lm -o ../gauge; ../gauge > right"#).exits(0);
    sandbox
}

/// Without what tells how the work was divided.
#[track_caller]
fn results(outcome: &Outcome) -> (Option<i32>, Value) {
    let mut document = outcome.json();
    assert!(document["summary"]["error"].is_null(), "{outcome}");
    for name in ["resumed", "rebuilt", "reused", "builds", "runs"] {
        document["summary"][name].take();
    }
    for cell in document.get_mut("cells").and_then(Value::as_array_mut).into_iter().flatten() {
        cell["causes"].as_array_mut().unwrap().iter_mut().for_each(|cause| _ = cause["found_in"].take());
    }
    for test in document.get_mut("tests").and_then(Value::as_array_mut).into_iter().flatten() {
        test["seconds"].take();
    }
    (outcome.output.status.code(), document)
}

fn with_slurm(sandbox: &Sandbox, script: &str) -> Outcome {
    sandbox.write("../script.sh", script);
    sandbox.run(r#"exec "$REPOSITORY/scripts/with-slurm" sh -e ../script.sh"#)
}

fn gives_the_same_everywhere(command: &str) {
    let sandbox = project();
    let run = |script: String| sandbox.run(&script.replace("RUN", &format!("errflow {command} --json")));
    let local = results(&run("RUN --out ../local".into()));

    // As in CI: each shard has a checkout of its own, and its results are unpacked somewhere.
    for number in [1, 3] {
        run(format!(
            "cp -r . ../copy{number}; cd ../copy{number}; RUN --shard {number}/3 --out ../parts/{number}"
        ))
        .prints(r#""of": 3"#);
    }
    run("RUN --out ../merged --merge ../parts".into()).exits(2).complains("from 2/3");
    run("RUN --shard 2/3 --out ../parts/2".into());
    sandbox.run("errflow report ../parts/2").prints("only shard 2/3");
    assert_eq!(results(&run("RUN --out ../merged --merge ../parts".into())), local);
    assert_eq!(results(&run("RUN --out ../partial --resume --merge ../parts/1".into())), local);
    assert_eq!(
        results(&with_slurm(&sandbox, &format!("errflow {command} --json --out ../slurm --slurm --tasks 2"))),
        local
    );
}

#[test]
fn mutants_come_out_the_same_locally_in_shards_and_on_slurm() {
    gives_the_same_everywhere(MUTATE);
}

#[test]
fn cells_come_out_the_same_locally_in_shards_and_on_slurm() {
    gives_the_same_everywhere(MATRIX);
}

#[test]
fn samples_come_out_the_same_locally_in_shards_and_on_slurm() {
    gives_the_same_everywhere(FLOAT);
}

/// Each campaign, with a program whose runs take long enough for a kill to come midway.
fn slow_campaigns() -> (Sandbox, [(&'static str, &'static str); 3]) {
    let sandbox = Sandbox::with(&[]);
    let function = "#include <unistd.h>\ndouble f(double x) { usleep(1200); return (x + 1e9) - 1e9; }\n";
    sandbox.write("f.c", function);
    let main = "int main(void) { usleep(250000); int x = 3; x = x * 7 + 2 - 9 / x; printf(\"%d\\n\", x < 50 ? x : 1); }\n";
    sandbox.write("p.c", &format!("#include <stdio.h>\n#include <unistd.h>\n{main}"));
    let campaigns = [
        ("mutate", "p.c --mutants 20 --operators arithmetic,comparison --no-explain"),
        ("matrix", "p.c --target native --opt 0,1,2,3,s"),
        ("float", "f.c --function f --range 1:2 --samples 5000 --no-trace"),
    ];
    (sandbox, campaigns)
}

#[test]
fn a_task_that_is_killed_midway_is_submitted_again_and_changes_nothing() {
    let (sandbox, campaigns) = slow_campaigns();
    for (analysis, arguments) in campaigns {
        let command = format!("errflow {analysis} {arguments} --json");
        let local = results(&sandbox.run(&format!("{command} --out ../local -j4")));
        let script = format!(
            r#"export TMPDIR="$PWD/../tmp"; mkdir -p "$TMPDIR"
            {command} --out ../out --slurm --tasks 1 &
            until [ -s ../out/errflow-shards/{analysis}-1-of-1/.errflow-unfinished-{analysis}/worker-0.jsonl ]; do
                kill -0 $!; sleep 0.02
            done
            scancel --signal=KILL --full "$(squeue --noheader --format=%i)"
            wait $!"#
        );
        let outcome = with_slurm(&sandbox, &script);
        assert_eq!(results(outcome.complains("task 1 was lost, and is submitted again")), local);
    }
}

#[test]
fn an_interrupt_cancels_the_array_and_a_failing_task_or_submission_says_why() {
    let (sandbox, [(_, arguments), ..]) = slow_campaigns();
    let script = format!(
        r#"errflow mutate {arguments} --slurm --tasks 3 --sbatch --hold &
        until [ "$(squeue --noheader --array | wc -l)" = 3 ]; do kill -0 $!; sleep 0.1; done
        kill -TERM $!; wait $! || echo "status $?"
        echo "left: $(squeue --noheader --array | wc -l)"
        errflow mutate {arguments} --slurm --sbatch --partition=absent || echo "refused $?"
        errflow mutate {arguments} --slurm --tasks 1 --cflags -fno-such-flag || echo "failed $?""#
    );
    let outcome = with_slurm(&sandbox, &script);
    outcome.prints("status 130\nleft: 0\nrefused 3\nfailed 3\n").complains("the job array is cancelled");
    outcome
        .complains("invalid partition")
        .complains("task 1 of the job array failed")
        .complains("-fno-such-flag");
}

#[test]
fn no_word_of_the_user_is_read_by_a_job_script() {
    let sandbox = Sandbox::with_suffix(" '$(touch ran)%j\"", &[]);
    sandbox.write("p.c", "#include <stdio.h>\nint main(int count, char **words) { puts(words[1]); }\n");
    let word = b"=$(touch ran) `touch ran` '\"</script>\x1b[2J\xff\n#SBATCH --hold".as_slice();
    std::fs::write(sandbox.project.join("word"), word).unwrap();
    let command =
        r#"errflow matrix p.c --target native --compiler gcc --opt 0 --slurm --tasks 1 -- "$(cat word)""#;
    with_slurm(&sandbox, command).exits(0);
    let printed = sandbox.run("cat errflow-out/matrix/outputs/*/stdout; find .. -name ran").output.stdout;
    assert_eq!(printed, [word, b"\n"].concat());
}

#[test]
fn what_cannot_be_divided_is_refused() {
    let sandbox = project();
    for (arguments, complaint) in [
        (format!("{MUTATE} --shard 0/2"), "from 1 to N"),
        (format!("{MUTATE} --merge ."), "has no shard of `mutate`"),
        (format!("{MUTATE} --slurm --tasks 5000"), "up to 1000"),
        ("float gauge.c --shard 1/2".into(), "need --function"),
        (format!("{FLOAT} --tricks paper --slurm"), "all samples at once"),
    ] {
        sandbox.run(&format!("errflow {arguments}")).exits(2).complains(complaint);
    }
}

/// Puts a script before one of Slurm's commands. In it, `$real` is that command.
fn wrap(sandbox: &Sandbox, command: &str, script: &str) {
    sandbox.run("mkdir -p ../bin").exits(0);
    sandbox.write(&format!("../bin/{command}"), &format!("#!/bin/sh\nreal=/usr/bin/{command}\n{script}\n"));
    sandbox.run("chmod +x ../bin/*").exits(0);
}

const QUICK: &str =
    "PATH=$PWD/../bin:$PATH errflow matrix gauge.c --target native --compiler gcc --slurm --tasks 2";

#[test]
fn a_submission_that_times_out_is_made_once() {
    // The controller may or may not have taken the job.
    for taken in [r#"echo >> ../taken; $real "$@""#, ":"] {
        let sandbox = project();
        let timeout = "echo 'sbatch: error: Batch job submission failed: Socket timed out on send/recv operation' >&2; exit 1";
        wrap(
            &sandbox,
            "sbatch",
            &format!("if mkdir ../tried; then {taken}; {timeout}; fi\necho >> ../taken; exec $real \"$@\""),
        );
        with_slurm(&sandbox, QUICK).exits(0);
        assert_eq!(sandbox.text("../taken"), "\n");
    }
}

#[test]
fn another_cluster_and_a_throttle_reach_every_command() {
    let sandbox = project();
    // One cluster stands in for two: only a command that names the other one gets to it.
    let script = r#"echo "$*" >> ../words
        for word; do shift; case $word in --clusters=east) named=yes ;; *) set -- "$@" "$word" ;; esac; done
        if [ "$named" ]; then echo 'CLUSTER: east'; exec $real "$@"; fi"#;
    ["sbatch", "squeue", "scancel"].iter().for_each(|command| wrap(&sandbox, command, script));
    with_slurm(&sandbox, &format!("{QUICK} --sbatch '--clusters=east --array=%1'")).exits(0);
    let words = sandbox.text("../words");
    assert!(
        words.lines().all(|line| line.contains("--clusters=east")) && words.contains("--array=1-2%1 "),
        "{words}"
    );
}

#[test]
fn a_task_whose_files_appear_late_is_not_taken_for_lost() {
    let sandbox = project();
    // The node works in a folder of its own, whose files come over one by one after the job has ended.
    wrap(
        &sandbox,
        "sbatch",
        r#"echo >> ../taken; mkdir -p ../node/tasks; cp gauge.c ../node
        for word; do shift; case $word in */slurm-matrix) word=$PWD/../node/tasks ;; esac; set -- "$@" "$word"; done
        exec $real --chdir=../node "$@""#,
    );
    let script = format!(
        "{QUICK} &
        until [ -f ../node/tasks/task-1.status -a -f ../node/tasks/task-2.status -a -z \"$(squeue --noheader)\" ]; do kill -0 $!; sleep 0.1; done
        sleep 2; cp ../node/tasks/* errflow-out/errflow-shards/slurm-matrix
        sleep 2; cp -r ../node/errflow-out/errflow-shards/matrix-* ..; mv ../matrix-* errflow-out/errflow-shards; wait $!"
    );
    with_slurm(&sandbox, &script).exits(0).prints("2 cells");
    assert_eq!(sandbox.text("../taken"), "\n");
}
