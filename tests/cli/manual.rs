//! The manual is true: its examples run, its links lead somewhere, and what is generated is current.

use crate::harness::{REPOSITORY, Sandbox};
use std::fs;
use std::path::{Path, PathBuf};

fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(REPOSITORY);
    let files = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let files =
        files.filter(|file| file.extension().is_some_and(|own| own == "md")).chain([root.join("README.md")]);
    files.map(|file| (file.clone(), fs::read_to_string(file).unwrap())).collect()
}

/// A line of `...` stands for any lines, and `…` within a line for any text.
fn fits(expected: &str, output: &str) -> bool {
    let line = |line: &str| match line {
        "..." => "(?:.*\n)*".into(),
        _ => regex::escape(line).replace('…', ".*") + " *\n",
    };
    regex::Regex::new(&format!("^{}$", expected.lines().map(line).collect::<String>()))
        .unwrap()
        .is_match(output)
}

#[test]
fn each_worked_example_prints_what_the_manual_shows() {
    let mut tried = Vec::new();
    for (file, text) in pages() {
        for block in
            text.split("```console\n").skip(1).map(|rest| format!("\n{}", rest.split("```").next().unwrap()))
        {
            let sandbox = Sandbox::with(&[]);
            sandbox.run(r#"cp -r "$REPOSITORY/examples" ."#).exits(0);
            for step in block.split("\n$ ").skip(1) {
                let (command, expected) = step.split_once('\n').unwrap_or((step, ""));
                let output = sandbox.run(&format!("exec 2>&1; {command}")).stdout();
                assert!(fits(expected, &output), "{}\n$ {command}\n{output}", file.display());
            }
            tried.push(file.file_stem().unwrap().to_owned());
        }
    }
    for page in ["README", "float", "approx", "matrix", "mutate", "bench", "diff"] {
        assert!(tried.contains(&page.into()), "{page} has no worked example");
    }
    assert!(!fits("a\n...\nc", "a\nb\nd\n"));
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let link = regex::Regex::new(r"\]\(([^)#:]*)(?:#([^)]*))?\)").unwrap();
    for (file, text) in pages() {
        for found in link.captures_iter(&text) {
            let target = if found[1].is_empty() { file.clone() } else { file.with_file_name(&found[1]) };
            assert!(target.exists(), "{}: {}", file.display(), &found[0]);
            let Some(anchor) = found.get(2) else { continue };
            let slug = |line: &str| {
                let words = line.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
                words.replace(|c: char| !c.is_alphanumeric() && c != '-', "")
            };
            let headings = fs::read_to_string(&target).unwrap();
            let mut headings = headings.lines().filter(|line| line.starts_with('#')).map(slug);
            assert!(headings.any(|own| own == anchor.as_str()), "{}: {}", file.display(), &found[0]);
        }
    }
}

#[test]
fn the_schemas_and_the_reference_are_current() {
    let script = r#""$REPOSITORY/scripts/generate" errflow .
        for file in schemas/* docs/*; do diff "$file" "$REPOSITORY/$file"; done"#;
    let outcome = Sandbox::with(&[]).run(script);
    assert!(outcome.output.status.success(), "run scripts/generate\n{outcome}");
}
