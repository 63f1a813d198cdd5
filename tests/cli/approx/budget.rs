//! The user's budget decides, on the program's real results.

use super::{approx, assert_grounds, named, number, with_main};

#[test]
fn other_printing_dilutes_neither_a_gain_nor_the_tolerance() {
    let sandbox = with_main(
        r#"double sum = 0, last = 3;
        for (int i = 0; i < 20000; i++) sum += 0.1 * argc;
        printf("%d %d %d %d %d %d %d %d\n", argc, argc, argc, argc, argc, argc, argc, argc);
        printf("%.12g %.12g\n", sum, last);"#,
    );
    let report = approx(&sandbox, "main.c").exits(0).json();
    assert!((number(&named(&report["variables"], "last")["gain"]) - 1.0).abs() < 1e-9);
    let lowers = |flags: &str| {
        let report = approx(&sandbox, &format!("main.c --tune {flags}")).exits(0).json();
        report["tuning"]["patch"].as_str().unwrap().contains("float sum")
    };
    // As a float, the sum is off by 1.7e-4, which is 0.34.
    assert_eq!(["--rel 1e-4", "--abs 0.5"].map(lowers), [false, true]);
}

#[test]
fn a_picture_is_judged_by_its_psnr() {
    let sandbox = with_main(
        r#"unsigned char pixels[64];
        for (int i = 0; i < 64; i++) pixels[i] = 4 + i % 8;
        FILE *file = fopen("out.pgm", "wb");
        fputs("P5\n8 8\n255\n", file);
        fwrite(pixels, 1, 64, file);
        fclose(file);"#,
    );
    let report =
        |psnr: u32| approx(&sandbox, &format!("main.c --output out.pgm --psnr {psnr}")).exits(0).json();
    assert_grounds(&report(30), "pixels=small-gain i=address");
    assert_grounds(&report(60), "pixels=large-gain");
}

#[test]
fn the_result_is_what_the_last_program_of_a_pipeline_leaves() {
    let sandbox = with_main(r#"double level = 1000.5, weight = 2; printf("%.9g %.9g\n", level, weight);"#);
    sandbox.write("less.awk", "{ print $1 - 1000, $2 }\n");
    for flags in ["", "--rel 0.05", "--compare 'errflow diff --rel 0.05 {reference} {candidate}'"] {
        let arguments = format!("--build 'cc main.c -o main' --run './main | awk -f less.awk' {flags}");
        let report = approx(&sandbox, &arguments).exits(0).json();
        let verdicts = ["level", "weight"].map(|name| named(&report["variables"], name)["verdict"].clone());
        assert_eq!(verdicts, ["critical", "approximable"], "{flags}");
    }
}

#[test]
fn what_is_ignored_does_not_count() {
    let sandbox = with_main(
        r#"double third = 1.0 / 3; struct timespec now; clock_gettime(CLOCK_REALTIME, &now);
        printf("%.12g\nclock %lx.%lxs\n", third, now.tv_sec, now.tv_nsec);"#,
    );
    let report = |flags: &str| {
        approx(&sandbox, &format!("main.c --rel 1e-5 --inject 1e-6 --trials 2 {flags}")).exits(0).json()
    };
    let ignoring = report("--ignore '^clock.*'");
    assert_grounds(&ignoring, "third=small-gain");
    assert_eq!(ignoring["injection"]["approximable"]["beyond_budget"], 0);
    assert_grounds(&report(""), "third=untried");
}
