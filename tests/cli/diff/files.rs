//! Bytes, folders, pipes and paths that cannot be read.

use super::{judged, refused, write};
use crate::harness::Sandbox;
use serde_json::json;

#[test]
fn bytes_that_differ_or_are_missing_are_counted() {
    let sandbox = Sandbox::with(&[]);
    let mut bytes = vec![0; 200_000];
    write(&sandbox, "a", &bytes);
    write(&sandbox, "b", &bytes);
    let report = judged(&sandbox, "a b", "identical");
    assert_eq!((&report["analysis"], &report["first_difference"]), (&json!("diff"), &json!(null)));
    bytes[100_000] = 7;
    write(&sandbox, "b", &bytes[..150_001]);
    let report = judged(&sandbox, "a b", "different");
    assert_eq!(
        report["first_difference"],
        json!({"offset": 100_000, "reference": "0x00", "candidate": "0x07"})
    );
    assert_eq!(report["metrics"]["differing_share"], 0.25);
}

#[test]
fn folders_are_as_far_apart_as_their_worst_file() {
    let sandbox = Sandbox::with(&[]);
    sandbox.run(
        "mkdir -p a/deep; echo 1 >a/deep/x; ln -s . a/loop; ln -s nowhere a/link; mkfifo a/pipe; cp -a a b",
    );
    judged(&sandbox, "a b", "identical");
    sandbox.write("b/deep/x", "1.0\r\n");
    judged(&sandbox, "a b", "equivalent");
    sandbox.write("b/deep/x", "1.1\n");
    assert_eq!(judged(&sandbox, "a b --abs 0.5", "equivalent")["tolerated"], true);
    assert_eq!(judged(&sandbox, "a b", "different")["first_difference"]["file"], "deep/x");
}

#[test]
fn entries_that_are_missing_extra_or_of_another_kind_are_listed() {
    let sandbox = Sandbox::with(&[]);
    sandbox.run(
        "mkdir -p a/empty a/kind b; touch b/kind b/new a/same; ln -s ../a/same b/same
         ln -s here a/link; ln -s there b/link",
    );
    let report = judged(&sandbox, "a b", "different");
    assert_eq!(
        report["metrics"],
        json!({"different": 2, "missing": 1, "extra": 1, "equivalent": 0, "identical": 1})
    );
    let files = report["files"].as_array().unwrap().iter();
    let files: Vec<_> =
        files.map(|entry| json!([entry["file"], entry["first_difference"]["candidate"]])).collect();
    let expected =
        json!([["empty", "absent"], ["kind", "a file"], ["link", "a link to there"], ["new", "a file"]]);
    assert_eq!(json!(files), expected);
    sandbox
        .run("errflow diff a b")
        .prints("new    different  the reference is absent and the candidate a file");
}

#[test]
fn pipes_are_read_like_files() {
    let sandbox = Sandbox::with(&["diff/images"]);
    sandbox.run("cat colour.png | errflow diff colour.tif -").exits(0).prints("the same 40 pixels");
    sandbox.run("bash -c 'errflow diff <(echo 1) <(echo 2)'").exits(1).prints("`1` became `2`");
    sandbox.run("echo 1 | errflow diff /dev/null /dev/stdin --compare 'grep 1 {candidate}'").exits(0);
}

#[test]
fn what_cannot_be_compared_is_named() {
    let sandbox = Sandbox::with(&[]);
    refused(&sandbox, "absent lossy.h", "cannot read absent");
    refused(&sandbox, "lossy.h absent", "absent does not exist");
    refused(&sandbox, "lossy.h .", "is a folder, but the reference is a file");
    refused(&sandbox, "lossy.h /dev/zero", "neither a file nor a pipe");
    sandbox.run("errflow diff --json absent lossy.h").exits(2).summarises("error", &["absent"]);
}

#[test]
fn a_file_cannot_steer_the_terminal() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("a", "\x1b[2Jgone");
    sandbox.run("errflow diff a lossy.h").exits(1).prints("`\u{fffd}[2Jgone`");
}
