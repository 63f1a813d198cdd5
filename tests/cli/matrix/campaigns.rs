//! Work is done once, and survives a kill.

use super::{cells, matrix, sandbox, unoptimised};

#[test]
fn identical_programs_run_once_and_nothing_is_built_twice() {
    let sandbox = sandbox(&["matrix/truth/prime_counts.c"]);
    let log = sandbox.project.with_file_name("logs/all");
    let commands = format!(
        "--build 'cc prime_counts.c; echo build >> {0}' --run './a.out; echo run >> {0}' --writable ../logs",
        log.display()
    );
    let outcome =
        unoptimised(&sandbox, "native", &format!("{commands} --flags -DONE --flags -DTWO --flags -O0"));
    assert_eq!(cells(outcome.exits(0)).len(), 3);
    // The reference runs a second time, to see that it repeats itself.
    let log = sandbox.text("../logs/all");
    assert_eq!((log.matches("build").count(), log.matches("run").count()), (3, 2));
}

#[test]
fn a_killed_matrix_resumes_with_nothing_lost() {
    let sandbox = sandbox(&["matrix/truth/crc32.c"]);
    let stall = "if [ {host} = aarch64-linux-gnu ] && rm ../marks/fuse 2>/dev/null; then sleep 99; fi";
    let arguments = format!(
        "--build '{stall}; cc crc32.c' --run ./a.out -j1 --target i686,sparc64,aarch64 --compiler gcc --opt 0 \
         --writable ../marks"
    );
    let unbroken = matrix(&sandbox, &arguments);
    let unfinished = "../out/.errflow-unfinished-matrix/worker-0.jsonl";
    let script = format!(
        "rm -r ../out; touch ../marks/fuse; errflow matrix --out ../out {arguments} &
         while [ -e ../marks/fuse ]; do sleep 0.1; done; kill -9 $!; wait
         rm -rf \"$TMPDIR\"/*; printf '{{\"torn' >> {unfinished}"
    );
    sandbox.run(&script).exits(0);
    let resumed = matrix(&sandbox, &format!("{arguments} --resume"));
    assert_eq!(cells(resumed.exits(1)), cells(&unbroken));
    assert_eq!(resumed.json()["summary"]["resumed"], 3);

    let again = matrix(&sandbox, &format!("{arguments} --resume"));
    assert_eq!((cells(&again), &again.json()["summary"]["builds"]), (cells(&unbroken), &1.into()));
    assert_eq!(sandbox.run("errflow report ../out --format json").exits(1).json(), again.json());

    sandbox.write(
        "crc32.c",
        &sandbox.text("crc32.c").replace("unsigned long", "unsigned").replace("%08lX", "%08X"),
    );
    matrix(&sandbox, &format!("{arguments} --resume")).exits(0).summarises("notices", &["have changed"]);
}

#[test]
fn the_report_shows_the_analysis_that_ran_last_or_the_one_named() {
    let sandbox = sandbox(&["matrix/truth/prime_counts.c"]);
    sandbox.float("prime_counts.c").exits(0);
    unoptimised(&sandbox, "native", "prime_counts.c").exits(0);
    sandbox.run("errflow report ../out").prints("matrix: 1 cell");
    sandbox.run("errflow report ../out --analysis float").prints("float: no findings");
}
