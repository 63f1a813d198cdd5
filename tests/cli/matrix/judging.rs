//! Verdicts: failures, the paper's false positives and negatives, and the kinds of reference.

use super::{causes, cells, last, matrix, sandbox, unoptimised, verdicts};

#[test]
fn a_cell_that_goes_wrong_has_that_as_its_result_and_the_rest_go_on() {
    let sandbox = sandbox(&["matrix/moody.c"]);
    for (arguments, detail, has_right_bytes) in [
        ("-- crash", "SIGABRT", false),
        ("--timeout 2 -- hang", "time limit of 2 s", false),
        ("--cflags -DBROKEN", "this target is not supported", false),
        ("-- mute", "complained and wrote nothing: cannot load the keys", false),
        ("-- grumble", "said: cannot load the keys", true),
        ("-- exit", "exited with status 1", true),
    ] {
        let outcome = unoptimised(&sandbox, "aarch64,i686", &format!("moody.c --no-causes {arguments}"));
        assert_eq!(verdicts(outcome.exits(1)), ["identical", "failed", "identical"], "{outcome}");
        let cell = &cells(&outcome)[1];
        assert!(cell["detail"].as_str().unwrap().contains(detail), "{outcome}");
        assert_eq!(cell["false_positive"], has_right_bytes, "{outcome}");
    }
    unoptimised(&sandbox, "aarch64", "moody.c --ignore-stderr -- grumble").exits(0);
}

#[test]
fn a_reference_that_fails_stops_the_matrix_with_the_reason() {
    let sandbox = sandbox(&["matrix/moody.c"]);
    for (arguments, reason) in
        [("-- crash", "SIGABRT"), ("--cflags -DBROKEN", "not supported"), ("-- mute", "--ignore-stderr")]
    {
        let outcome =
            unoptimised(&sandbox, "native", &format!("moody.c --cflags -funsigned-char {arguments}"));
        outcome.exits(3).complains("in the reference").complains(reason);
    }
}

#[test]
fn other_bytes_with_the_same_content_are_a_false_negative_with_a_cause() {
    let cell = last(unoptimised(&sandbox(&["matrix/truth"]), "windows", "prime_counts.c").exits(0));
    assert_eq!((&cell["verdict"], &cell["false_negative"]), (&"equivalent".into(), &true.into()));
    assert_eq!(causes(&cell), ["line-endings"]);
}

#[test]
fn a_tolerated_difference_costs_no_experiment() {
    let outcome = unoptimised(&sandbox(&["matrix/truth"]), "i686", "price_cents.c --abs 5");
    assert_eq!(verdicts(outcome.exits(0)), ["identical", "equivalent"]);
    assert_eq!(outcome.json()["summary"]["builds"], 2);
}

#[test]
fn a_round_trip_accepts_other_bytes_and_rejects_the_right_ones() {
    let sandbox = sandbox(&["matrix/pack.c"]);
    sandbox.write("a {stdout}.txt", "hello\n");
    let run = |check: &str| {
        unoptimised(&sandbox, "powerpc", &format!("pack.c --no-causes --stdin a\\ * --check '{check}'"))
    };
    assert_eq!(
        verdicts(run("{program} -d < {stdout} | cmp - {stdin}").exits(0)),
        ["identical", "equivalent"]
    );
    assert_eq!(verdicts(run("test -z \"{runner}\"").exits(1)), ["identical", "failed"]);
    run("echo no good; false").exits(3).complains("no good").complains("must pass on the reference");
}

#[test]
fn local_references_pass_a_target_that_agrees_with_itself_and_say_what_they_hide() {
    let sandbox = sandbox(&["matrix/truth"]);
    let outcome = matrix(&sandbox, "wav_levels.c --target powerpc --compiler gcc --opt 2 --local");
    assert_eq!(verdicts(outcome.exits(0)), ["identical"; 3]);
    assert_eq!(last(&outcome)["absolute_verdict"], "different");
    sandbox.run("errflow report ../out").exits(0).prints("local references hide that powerpc");
}

#[test]
fn another_target_or_a_given_output_can_be_the_reference() {
    let sandbox = sandbox(&["matrix/truth"]);
    let outcome = unoptimised(&sandbox, "native", "crc32.c --reference-target i686");
    assert_eq!(causes(&last(&outcome)), ["long-width:12"]);
    let stored = cells(&outcome)[0]["outputs"].as_str().unwrap().to_owned();
    sandbox.run(&format!("cp -r ../out/matrix/outputs/{stored} right")).exits(0);
    for reference in ["right", "right/stdout"] {
        let outcome = unoptimised(&sandbox, "native,powerpc", &format!("crc32.c --reference {reference}"));
        assert_eq!(verdicts(outcome.exits(1)), ["different", "identical"]);
        assert_eq!(causes(&cells(&outcome)[0]), ["long-width:12"]);
    }
    unoptimised(&sandbox, "native", "crc32.c --reference absent").exits(2).complains("absent");
}

#[test]
fn each_data_set_has_its_own_cells_and_files() {
    let sandbox = sandbox(&["matrix/pack.c"]);
    sandbox.write("empty", "");
    sandbox.write("word", "word");
    let datasets =
        "[[dataset]]\nname = 'empty'\nstdin = 'empty'\n[[dataset]]\nname = 'word'\nstdin = 'word'\n";
    let commands = "build = 'cc pack.c'\nrun = './a.out > packed'\noutputs = ['packed']\n";
    sandbox.write(
        "errflow.toml",
        &format!("{commands}{datasets}[matrix]\ntargets = ['sparc64']\ncompilers = ['gcc']\nopt = [0]\n"),
    );
    let outcome = matrix(&sandbox, "");
    assert_eq!(verdicts(outcome.exits(1)), ["identical", "identical", "identical", "different"]);
    assert_eq!(
        (&last(&outcome)["dataset"], causes(&last(&outcome))),
        (&"word".into(), vec!["byte-order:13".into()])
    );
    sandbox.run("errflow report ../out").exits(1).prints("A 1/2").prints("on word, packed: ");
}
