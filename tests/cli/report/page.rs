//! The HTML report, in Chromium and Firefox.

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
        browser
            .open(&page, "float")
            .shows("figure", "Error against argument 1")
            .texts(".series0 circle")
            .len(),
        300
    );
    browser.shows(".legend", "the worst: 1.").shows(".ring", "");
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

/// Two static functions and two methods share their names, and one has a long line.
const NAMESAKES: [(&str, &str); 2] = [
    (
        "a.cpp",
        "static int step(int x) { return x + 1; }\nint other(int);\n\
         struct Left { int get(int x) { return x * 3; } };\nstruct Right { int get(int x) { return x * 5; } };\n\
         int main(int count, char **) {\n    Right().get(other(count));\n    return Left().get(step(count)) != 6;\n}\n",
    ),
    (
        "b.cpp",
        "static int step(int a_parameter_with_a_name_that_is_longer_than_fifty_letters) {\n\
             return a_parameter_with_a_name_that_is_longer_than_fifty_letters + 7;\n}\n\
         int other(int x) { return step(x); }\n",
    ),
];

#[test]
fn a_maintainer_goes_from_a_score_to_a_survivors_diff_and_runs_it_again() {
    let sandbox = Sandbox::with(&[]);
    NAMESAKES.iter().for_each(|(name, text)| sandbox.write(name, text));
    sandbox
        .run("errflow mutate a.cpp b.cpp --cflags -O0 --judge exit --no-explain --operators arithmetic")
        .exits(0);
    let page = sandbox.project.join("errflow-out/errflow-report.html");
    for browser in Browser::each() {
        let functions = ".answers figure:last-child";
        browser.open(&page, "mutate").click(&format!("{functions} th:nth-child(2) button"));
        let column = |number: u32| browser.texts(&format!("{functions} td:nth-child({number})"));
        assert_eq!(column(2), ["a.cpp:1", "a.cpp:3", "a.cpp:4", "b.cpp:1"]);
        assert_eq!(column(3), ["100.0%", "100.0%", "0.0%", "0.0%"]);
        let titles = browser
            .evaluate("[...document.querySelectorAll('.flame button')].map(box => box.title)")
            .to_string();
        assert!(
            titles.contains(r"a.cpp:1\n1 call\n0 of 4") && titles.contains(r"b.cpp:1\n1 call\n4 of 4"),
            "{titles}"
        );

        browser.click(&format!("{functions} tr:last-child a"));
        assert_eq!(browser.texts(".item").len(), 4);
        browser.shows(".diff .bad", "- return a_parameter").shows(".diff .good", "fifty_letters - 7;");
        let command = browser.texts(".command code").remove(0);
        sandbox.run(&command).exits(0).prints("1 survived");
        assert_eq!(browser.back().texts(&format!("{functions} [aria-sort]")), ["file"]);

        assert_eq!(browser.open(&page, "mutate?q=get").texts(".item").len(), 4);
        assert_eq!(browser.open(&page, "source").texts(".files .pill"), ["4", "4"]);
    }
}

#[test]
fn back_returns_to_the_same_place_and_an_unknown_address_says_so() {
    let (_sandbox, page) = gauge();
    for browser in Browser::each() {
        browser.open(&page, "mutate?rule=everything").click("button.more.stop");
        let link = ".item:nth-of-type(30) a.place";
        let place =
            || browser.evaluate(&format!("document.querySelector('{link}').getBoundingClientRect().top"));
        browser.evaluate(&format!("document.querySelector('{link}').scrollIntoView({{block: 'center'}})"));
        let before = place();
        browser.click(link).shows(".details", "mutate").back();
        assert_eq!(place(), before);

        browser.open(&page, "source").click(".files a");
        assert_eq!(browser.evaluate("document.activeElement.matches('.files a')"), true);
        for address in ["flot", "source?file=absent.c", "source?file=gauge.c&line=999", "float?item=0123"] {
            browser.open(&page, address).shows("[role=alert]", "This report has no");
        }
    }
}

#[test]
fn links_lead_to_the_version_that_an_analysis_saw_and_known_findings_are_marked() {
    let (sandbox, browser) = (Sandbox::with(&["../../examples/gauge"]), Browser::start());
    sandbox.run("errflow float").exits(1);
    sandbox.run("errflow baseline; sed -i '1i /* A new line. */' gauge.c").exits(0);
    sandbox.run("errflow approx --baseline errflow-baseline.json").exits(0);
    let page = sandbox.project.join("errflow-out/errflow-report.html");
    browser
        .open(&page, "")
        .shows(".summary h2", "known")
        .shows(".summary li", "known")
        .shows(".summary time", "20");
    browser.open(&page, "approx").shows(".answers h3", "Verdicts").click(".answers td a");
    browser.shows("#line-1", "A new line");
}

/// It lists each text whose contrast with what is behind it is under 4.5, and says if the page is too wide.
const FLAWS: &str = r#"(() => {
  const brush = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  const paint = (colour) => ((brush.fillStyle = colour), brush.fillRect(0, 0, 1, 1), [...brush.getImageData(0, 0, 1, 1).data]);
  const linear = (part) => (part <= 10 ? part / 3294 : (part / 269 + 0.0521) ** 2.4);
  const light = ([red, green, blue]) => 0.2126 * linear(red) + 0.7152 * linear(green) + 0.0722 * linear(blue) + 0.05;
  const behind = (node) => (node.parentElement && behind(node.parentElement), paint(getComputedStyle(node).backgroundColor));
  const isFaint = (node) => {
    const { color, fill } = getComputedStyle(node);
    const both = [light(behind(node)), light(paint(node.ownerSVGElement ? fill : color))];
    return Math.max(...both) / Math.min(...both) < 4.5;
  };
  const hasText = (node) => node.getClientRects().length && [...node.childNodes].some(({ data }) => data?.trim());
  const faint = [...document.body.querySelectorAll("*")].filter(hasText).filter(isFaint);
  const isWide = document.documentElement.scrollWidth > innerWidth;
  return [...new Set(faint.map((node) => `${node.tagName} ${node.getAttribute("class")}`)), ...(isWide ? ["too wide"] : [])];
})()"#;

#[test]
fn every_view_fits_a_phone_a_tablet_and_a_desk_with_enough_contrast_in_both_themes() {
    let (_sandbox, page) = gauge();
    for browser in Browser::each() {
        for view in ["", "source?file=gauge.c&line=21", "float", "approx", "matrix", "bench", "mutate"] {
            for (width, keys) in [(390, ""), (800, "t"), (1280, "")] {
                let flaws = browser.resize(width).open(&page, view).press(keys).evaluate(FLAWS);
                assert_eq!(flaws, serde_json::json!([]), "#{view} at {width}");
            }
        }
    }
}
