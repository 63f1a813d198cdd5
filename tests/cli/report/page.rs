//! The HTML report, in Chromium.

use crate::harness::{Browser, Sandbox};
use std::path::PathBuf;

fn gauge() -> (Sandbox, PathBuf) {
    let sandbox = super::stored();
    sandbox.run("errflow report out --format html > page.html").exits(1);
    let page = sandbox.project.join("page.html");
    (sandbox, page)
}

#[test]
fn the_first_screen_says_what_matters_and_each_analysis_has_its_figures() {
    let ((_sandbox, page), browser) = (gauge(), Browser::start());
    browser.open(&page, "");
    assert_eq!(browser.texts(".summary h2")[..2], ["float fails", "matrix fails"]);
    browser.shows(".summary .help", "rearrange the formula").shows("tr", "gauge.c:21float matrix");
    assert_eq!(browser.evaluate("performance.getEntriesByType('resource').length"), 0);

    let chain = browser.open(&page, "float").texts(".item:first-of-type .chain .place");
    assert_eq!(chain, ["gauge.c:20", "gauge.c:21", "gauge.c:50"]);
    browser
        .open(&page, "approx")
        .shows(".tree > li > ul > li", "excess > 50")
        .shows("[data-kind=plot]", "error of readings");
    browser.open(&page, "matrix").shows(".grid .bad", "char-sign").shows(".lines .good", "- noise 0.250");
    assert_eq!(browser.open(&page, "bench").texts("[data-kind=strips] circle").len(), 16);
    browser
        .open(&page, "mutate")
        .shows("[data-kind=bars]", "depth 2")
        .shows("[data-kind=plot]", "alarm_level");
    browser.shows(".flame button", "noise_of").click(".flame button:last-child");
    assert_eq!(browser.texts(".flame button"), ["tag_of"]);
}

#[test]
fn it_is_linked_into_filtered_and_used_from_the_keyboard() {
    let ((_sandbox, page), browser) = (gauge(), Browser::start());
    browser.open(&page, "source?file=gauge.c&line=37").shows(".details", "whether plain char is signed");
    assert_eq!(browser.evaluate("document.activeElement.id"), "line-37");
    assert_eq!(browser.texts(".head .layer"), ["float", "approx", "matrix", "bench", "mutate"]);
    assert!(browser.click(".chips a:nth-of-type(3)").texts(".details .error").is_empty());

    browser.open(&page, "").press("5/fused\n");
    assert_eq!(browser.texts(".item").len(), 1);
    let link = browser.click(".item a.pill").evaluate("location.hash.slice(1)");
    assert_eq!(browser.open(&page, link.as_str().unwrap()).shows(".item", "fma: ").texts(".item").len(), 1);

    browser.open(&page, "").press("3jj\n");
    assert_eq!(browser.evaluate("document.activeElement.id"), "line-53");
    assert_eq!(browser.texts(".chained .number"), ["20", "21", "53"]);
    browser.press("?").shows("dialog[open]", "Choose a tab");

    let colour = || browser.evaluate("getComputedStyle(document.body).backgroundColor");
    let light = colour();
    browser.press("t");
    assert_eq!([light, colour()], ["rgb(244, 245, 247)", "rgb(18, 21, 26)"]);
}

#[test]
fn each_analysis_adds_its_layer_and_the_source_is_the_one_that_it_saw() {
    let (sandbox, browser) = (Sandbox::with(&["report/media.c", "../../examples/roots.c"]), Browser::start());
    sandbox.write("f.c", "double f(double x) { return (1 + x) - 1; }\n/* the end */\n");
    sandbox
        .run("errflow float f.c --function f --range 1e-12:1 --sampling exponent --samples 300; exit 9")
        .exits(1);
    let matrix = "--target native --compiler gcc --opt 0 --flags -funsigned-char --no-causes";
    let outputs = "--output picture.pgm --output sound.au --output blob";
    sandbox.run(&format!("rm f.c; errflow matrix media.c {matrix} {outputs}")).exits(1);
    let page = sandbox.project.join("errflow-out/errflow-report.html");

    browser.open(&page, "source").shows(".line", "/* the end */");
    assert_eq!(
        browser.open(&page, "float").shows("figure", "Error against argument 1").texts("circle").len(),
        300
    );
    browser.open(&page, "matrix").shows(".lines .good", "ff 80 ff 82").shows(".legend", "difference × 10");
    assert_eq!(
        browser.evaluate("[...document.images].map(own => own.naturalWidth)"),
        serde_json::json!([64, 64, 64])
    );

    sandbox
        .run("cp -r errflow-out/matrix/outputs/$(ls errflow-out/matrix/outputs | head -1) ../right")
        .exits(0);
    sandbox.run(&format!("errflow matrix media.c {matrix} {outputs} --reference ../right")).exits(1);
    assert_eq!(browser.open(&page, "matrix").texts("img").len(), 3);
}

#[test]
fn a_damaged_analysis_is_named_and_does_not_stop_the_page() {
    let (sandbox, browser) = (super::stored(), Browser::start());
    sandbox.run(r#"echo torn >> out/mutate/worker-0.jsonl; errflow float "$REPOSITORY/examples/roots.c" --out out"#).exits(1);
    browser
        .open(&sandbox.project.join("out/errflow-report.html"), "")
        .shows(".notice", "worker-0.jsonl is damaged");
    browser.shows(".summary", "roots.c:14").shows(".summary", "gauge.c:37");
}
