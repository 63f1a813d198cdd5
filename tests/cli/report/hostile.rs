//! Users' text stays text, in every format.

use super::{assert_valid, rows, sarif_schema};
use crate::harness::{Browser, Sandbox};

const NAME: &str = "=1+\"'<img src=x onerror=alert(1)>%41#\x1b[2J.c";
const TEXT: &str = "</script><script>alert(1)</script><!--<script> [a](b) {0} \x1b[2J \u{9b} \u{202e}";

#[test]
fn markup_escapes_bad_bytes_and_formulas_in_sources_names_and_outputs_stay_text() {
    let sandbox = Sandbox::with(&[]);
    let line =
        format!("    printf(\"%.17g %d {TEXT}\u{1}\\n\", lossy(), (char)200); /* {TEXT} \u{1} */ }}\n");
    let source = format!("#include \"lossy.h\"\nint main(void) {{ double x = opaque(1); x += 2;\n{line}");
    let bytes: Vec<_> = source.bytes().map(|byte| if byte == 1 { 0xff } else { byte }).collect();
    std::fs::write(sandbox.project.join(NAME), bytes).unwrap();
    let tables = "[float]\n[matrix]\ntargets = ['native']\ncompilers = ['gcc']\nopt = [0]\nflags = ['-funsigned-char']\n\
                  [mutate]\nmutants = 25\nfunctions = ['main']\n";
    sandbox.write("errflow.toml", &format!("sources = [{}]\n{tables}", toml::Value::from(NAME)));

    let show = |command: &str| {
        let outcome = sandbox.run(command);
        let text = String::from_utf8([outcome.output.stdout.clone(), outcome.output.stderr.clone()].concat())
            .unwrap();
        assert!(["\x1b[2J", "\u{9b}", "\u{202e}"].iter().all(|raw| !text.contains(raw)), "{text:?}");
        outcome
    };
    show("CLICOLOR_FORCE=1 errflow check --all")
        .exits(1)
        .prints("</script><script>alert(1)")
        .prints("char-sign");
    assert_eq!(show("errflow report --analysis float --format json").findings()[0]["file"], NAME);
    show("errflow report --format stryker; errflow baseline; cat errflow-baseline.json").exits(0);

    let sarif = show("errflow report --format sarif").json();
    assert_valid(&sandbox, &sarif_schema(), std::slice::from_ref(&sarif));
    let uri = &sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"];
    assert_eq!(uri, "%3D1%2B%22%27%3Cimg%20src%3Dx%20onerror%3Dalert%281%29%3E%2541%23%1B%5B2J.c");

    for analysis in ["float", "mutate"] {
        let table = rows(&show(&format!("errflow report --analysis {analysis} --format csv")).output.stdout);
        assert_eq!(table[0]["file"], format!("'{}", NAME.replace('\x1b', "\u{fffd}")));
        assert!(table.iter().flat_map(|row| row.values()).all(|cell| !cell.starts_with(['=', '+', '@'])));
    }

    let markdown = show("errflow report --format markdown").exits(1).stdout();
    assert_eq!(markdown.matches("\n### errflow ").count(), 2, "{markdown}");
    let prose = markdown.split("\n```").step_by(2).flat_map(|part| part.split('`').step_by(2));
    assert!(markdown.contains("<img") && !prose.collect::<String>().contains(['<', '[', '@']), "{markdown}");

    show("errflow report --format html");
    let (browser, page) = (Browser::start(), sandbox.project.join("errflow-out/errflow-report.html"));
    let shown = "</script><script>alert(1)</script><!--<script> [a](b) {0} ␛[2J \u{fffd} \u{fffd}";
    browser.open(&page, "").shows(".place", "<img src=x onerror=alert(1)>%41#␛[2J.c:3");
    browser.click(".summary .place").shows(".line", shown).shows(".details", "should be 2.7");
    browser.press("4").shows(".lines .bad", shown);
    for tab in "12345".chars() {
        browser.press(&tab.to_string());
        assert_eq!(browser.texts("script, img").len(), 2);
    }
    browser
        .open(&page, "float?q=%3Cb%3E&item=%3Cb%3E&rule=constructor")
        .shows("main", "This report has no finding <b>");
}
