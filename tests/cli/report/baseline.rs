//! Only new findings fail a build.

use crate::harness::Sandbox;

#[test]
fn a_known_finding_stays_known_when_its_line_moves_and_a_copy_of_it_is_new() {
    let sandbox = Sandbox::with(&["../../examples/roots.c"]);
    let float = "errflow float roots.c --baseline errflow-baseline.json";
    sandbox.run(float).exits(2).complains("`errflow baseline` writes one");
    sandbox.run("errflow float roots.c || errflow baseline").exits(0).prints("1 finding of float");

    let source = sandbox.text("roots.c");
    sandbox.write("roots.c", &format!("\n\n{}", source.replace("    ", "\t")));
    let outcome = sandbox.run(float);
    assert!(!outcome.exits(0).prints("1 finding known from the baseline").stdout().contains("error:"));

    let line = source.lines().nth(13).unwrap();
    sandbox.write("roots.c", &source.replace(line, &format!("{line}\n{line}")));
    let standing = &sandbox.run(&format!("{float} --json")).exits(1).json()["baseline"];
    assert_eq!([&standing["known"], &standing["new"][0]["line"]], [1, 15]);
    let sarif = sandbox.run("errflow report --format sarif --baseline errflow-baseline.json").exits(1).json();
    assert_eq!(
        [0, 1].map(|index| &sarif["runs"][0]["results"][index]["baselineState"]),
        ["new", "unchanged"]
    );
}

#[test]
fn a_known_difference_on_one_more_platform_is_new() {
    let sandbox = Sandbox::with(&["../../examples/gauge"]);
    let matrix = "errflow matrix --target native --compiler gcc --flags -funsigned-char --no-causes --opt";
    sandbox.run(&format!("{matrix} 0 || errflow baseline --file known")).exits(0);
    sandbox.run(&format!("{matrix} 0 --baseline known")).exits(0);
    sandbox.run(&format!("{matrix} 0,1 --baseline known")).exits(1).prints("-O1 -funsigned-char");
}

#[test]
fn known_survivors_leave_the_score_and_other_analyses_stay_in_the_file() {
    let sandbox = super::stored();
    sandbox.run(r#"sed -i 's/"fail_under":null/"fail_under":100/' out/mutate/run.json"#).exits(0);
    let report = |name: &str| {
        sandbox.run(&format!("errflow report out --analysis {name} --baseline errflow-baseline.json"))
    };
    sandbox.run("errflow baseline out --analysis float").exits(0);
    report("mutate").exits(1).prints("under 100%");
    sandbox.run("errflow baseline out --analysis mutate").exits(0);
    report("mutate").exits(0).prints("score 100.0% without the known");
    report("float").exits(0);
    report("matrix").exits(1);
}

#[test]
fn a_file_that_is_no_baseline_or_a_newer_one_is_refused_and_kept() {
    let sandbox = super::stored();
    for (text, complaint) in
        [("{\"format\": 2, \"findings\": {}}", "newer errflow"), ("int x;", "is not a baseline")]
    {
        sandbox.write("mine", text);
        sandbox.run("errflow baseline out --file mine").exits(2).complains(complaint);
        assert_eq!(sandbox.text("mine"), text);
    }
}
