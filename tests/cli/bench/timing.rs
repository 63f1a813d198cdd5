//! Variants, rounds, speed-ups and the check of every run's output.

use super::bench;
use crate::harness::{Outcome, Sandbox};
use serde_json::{Value, json};

fn sandbox() -> Sandbox {
    Sandbox::with(&["bench/answer.c"])
}

fn time(sandbox: &Sandbox, arguments: &str) -> Outcome {
    bench(sandbox, &format!("answer.c --output answer.txt --no-diagnostics {arguments}"))
}

fn column(outcome: &Outcome, name: &str) -> Vec<Value> {
    outcome.json()["results"].as_array().unwrap().iter().map(|result| result[name].clone()).collect()
}

#[test]
fn a_variant_without_the_sleep_is_significantly_faster() {
    let outcome = time(&sandbox(), "--cflags -DSLOW --flags -USLOW --runs 6 --warmup 0");
    let results = &outcome.exits(0).json()["results"];
    assert_eq!(column(&outcome, "variant"), ["gcc", "gcc -USLOW"]);
    let (slow, speedup) = (&results[0], &results[1]["speedup"]);
    let ordered = [&json!(0.4), &slow["interval"]["low"], &slow["median"], &slow["interval"]["high"]];
    assert!(ordered.map(Value::as_f64).is_sorted(), "{slow}");
    assert!(speedup["significant"] == true && speedup["interval"]["low"].as_f64() > Some(1.0), "{speedup}");
}

#[test]
fn each_round_runs_every_variant_in_an_order_that_the_seed_decides() {
    let sandbox = sandbox();
    let order = |seed: u32| {
        // A busy machine brings on one more run, after the rounds.
        let script = format!(
            r#"export LOG=$PWD/../logs/$$
               errflow bench --out ../out --opt 0,2 --runs 8 --no-diagnostics --seed {seed} --writable ../logs >&2 \
                   --build 'cc answer.c; cc answer.c -dM -E | grep __OPTIMIZE__ | wc -l > level' \
                   --run './a.out; cat level >> "$LOG"'
               head -18 "$LOG" | tr -d '\n'"#
        );
        sandbox.run(&script).exits(0).stdout()
    };
    let first = order(1);
    assert!(first.len() == 18 && first.as_bytes().chunks(2).all(|round| round[0] != round[1]), "{first}");
    assert_eq!(first, order(1));
    assert_ne!(first, order(2));
}

#[test]
fn a_wrong_or_crashing_variant_fails_and_gets_no_speedup() {
    let outcome = time(&sandbox(), "--flags -DANSWER=41 --flags -DCRASH --flags -O1 --runs 2");
    outcome.exits(1).complains("gcc -DANSWER=41, warm-up run 1: answer.txt differs").complains("SIGABRT");
    assert_eq!(
        column(&outcome, "speedup").iter().map(Value::is_object).collect::<Vec<_>>(),
        [false, false, false, true]
    );
}

#[test]
fn an_output_that_goes_wrong_in_one_late_run_is_caught() {
    let counting = r#"--build 'cc answer.c' --run 'echo >> "$LOG"; test $(wc -l < "$LOG") = 5 || ./a.out'"#;
    let outcome = sandbox().run(&format!(
        "LOG=$PWD/../logs/runs errflow bench --writable ../logs {counting} --runs 6 --no-diagnostics"
    ));
    outcome.exits(1).prints("gcc, run 4: stdout differs");
}

#[test]
fn printed_timings_are_wrong_until_they_are_ignored() {
    let sandbox = sandbox();
    time(&sandbox, "--cflags -DCLOCKED --runs 2").exits(1).complains("--ignore");
    time(&sandbox, "--cflags -DCLOCKED --runs 2 --ignore 'took .*'").exits(0);
}

#[test]
fn a_reference_is_a_file_or_a_folder() {
    let sandbox = sandbox();
    sandbox.run("mkdir right; echo 42 > right/answer.txt; echo done > right/stdout; echo 43 > wrong.txt");
    time(&sandbox, "--runs 1 --reference right").exits(0);
    time(&sandbox, "--runs 1 --reference ../out/bench/outputs").exits(0);
    time(&sandbox, "--runs 1 --reference wrong.txt").exits(1).complains("differs from the reference");
    time(&sandbox, "--reference missing").exits(2).complains("cannot read missing");
    time(&sandbox, "--reference ../scratch").exits(2).complains("holds no reference output");
}

#[test]
fn errflow_toml_gives_variants_and_data_sets() {
    let sandbox = sandbox();
    sandbox.write(
        "errflow.toml",
        "sources = ['answer.c']\noutputs = ['answer.txt']\n[[dataset]]\nname = 'one'\n[[dataset]]\nname = 'two'\n\
         args = 'x'\n[bench]\ncompilers = ['gcc', 'clang']\nopt = [1]\nruns = 3\ndiagnostics = false\n",
    );
    let outcome = bench(&sandbox, "");
    assert_eq!(column(outcome.exits(0), "variant"), ["gcc -O1", "clang -O1", "gcc -O1", "clang -O1"]);
    assert_eq!(column(&outcome, "dataset"), ["one", "one", "two", "two"]);
    assert_eq!(column(&outcome, "runs"), [3; 4]);
    sandbox.run("errflow bench").exits(0).prints("Time on `two`, over 3 runs").prints("not significant");
}

#[test]
fn a_baseline_that_fails_and_bad_counts_are_errors() {
    let sandbox = sandbox();
    time(&sandbox, "--cflags -DCRASH").exits(3).complains("killed by SIGABRT");
    time(&sandbox, "--flags -DANSWER=").exits(3).complains("gcc -DANSWER=: compiling answer.c");
    time(&sandbox, "--runs 0").exits(2).complains("choose from 1 to");
}
