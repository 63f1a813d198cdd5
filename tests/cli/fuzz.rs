//! Seeded damage to what errflow reads. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` ask for more of it.

use crate::harness::{Outcome, Sandbox};
use proptest::{prelude::*, sample::Index, sample::select, test_runner::RngSeed};
use serde_json::{Value, json};
use std::fs;

fn cases(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig { cases, rng_seed, failure_persistence: None, max_shrink_iters: 0, ..Default::default() }
}

fn store(name: &str) -> Sandbox {
    let sandbox = Sandbox::with(&[]);
    sandbox.run(&format!(r#"cp -r "$REPOSITORY/tests/fixtures/stores/{name}" out"#)).exits(0);
    sandbox
}

/// It gives a report, or else says which file is at fault.
fn assert_reports_or_names(sandbox: &Sandbox, options: &str, file: &str) {
    for format in ["text --all", "html", "sarif", "csv"] {
        let outcome = sandbox
            .run(&format!("ulimit -v 4000000; timeout 60 errflow report out {options} --format {format}"));
        match outcome.output.status.code() {
            Some(0 | 1 | 3) => {}
            _ => _ = outcome.exits(2).complains(file).complains("help:"),
        }
    }
}

fn pointers(value: &Value, path: String, all: &mut Vec<String>) {
    match value {
        Value::Object(fields) => fields.iter().for_each(|(name, own)| {
            pointers(own, format!("{path}/{}", name.replace('~', "~0").replace('/', "~1")), all);
        }),
        Value::Array(items) => {
            items
                .iter()
                .enumerate()
                .take(3)
                .for_each(|(index, own)| pointers(own, format!("{path}/{index}"), all));
        }
        _ => {}
    }
    all.push(path);
}

/// Mostly of the same type, so that it gets past the parser.
fn spoil(value: &mut Value, choice: Index) {
    let others = match &*value {
        Value::Number(own) if own.is_f64() => {
            json!([0.0, -0.0, -1.0, 1e308, -1e308, 5e-324, "NaN", "Infinity"])
        }
        Value::Number(_) => json!([0, 0, 1, 9999, i32::MAX, u32::MAX, u64::MAX, -1]),
        Value::String(own) => json!(["", "\u{e9}\n\t\u{1f600}", "../..", "/", own.repeat(300)]),
        Value::Array(own) => {
            json!([[], own.iter().take(1).collect::<Vec<_>>(), own.iter().chain(own).collect::<Vec<_>>()])
        }
        Value::Bool(own) => json!([!own]),
        _ => json!([null, {}]),
    };
    *value = choice.get(others.as_array().unwrap()).clone();
}

fn ends_in_order(outcome: &Outcome) {
    assert!(matches!(outcome.output.status.code(), Some(0 | 1 | 3)), "{outcome}");
    assert!(outcome.json()["analysis"].is_string(), "{outcome}");
}

proptest! {
    #![proptest_config(cases(40))]

    #[test]
    fn a_store_with_wrong_values_is_shown_or_refused(
        analysis in select(&["float", "approx", "matrix", "bench", "mutate"]),
        file in select(&["run.json", "worker-0.jsonl", "worker-0.jsonl", "sources.json"]),
        edits in prop::collection::vec(any::<[Index; 3]>(), 1..4),
    ) {
        let (sandbox, path) = (store("1-joined"), format!("out/{analysis}/{file}"));
        prop_assume!(sandbox.project.join(&path).exists());
        let mut lines: Vec<Value> = sandbox.text(&path).lines().map(|line| line.parse().unwrap()).collect();
        for [line, place, choice] in edits {
            let (line, mut all) = (line.get_mut(&mut lines), Vec::new());
            pointers(line, String::new(), &mut all);
            spoil(line.pointer_mut(place.get::<String>(&all)).unwrap(), choice);
        }
        sandbox.write(&path, &lines.iter().map(|line| format!("{line}\n")).collect::<String>());
        assert_reports_or_names(&sandbox, &format!("--analysis {analysis}"), &path);
    }

    #[test]
    fn damaged_records_are_shown_or_refused(
        edits in prop::collection::vec((any::<Index>(), select(&[0u8, 1, 8, b'9', 0x7f, 0xff]), 1..9usize), 1..4),
        kept in prop::option::weighted(0.1, any::<Index>()),
    ) {
        let sandbox = store("1-records");
        let path = fs::read_dir(sandbox.project.join("out/float-records")).unwrap().next().unwrap().unwrap().path();
        let mut bytes = fs::read(&path).unwrap();
        let used = bytes.iter().rposition(|&byte| byte != 0).unwrap();
        for (place, byte, count) in edits {
            bytes[place.index(used)..][..count].fill(byte);
        }
        bytes.truncate(kept.map_or(usize::MAX, |kept| kept.index(used)));
        fs::write(&path, bytes).unwrap();
        assert_reports_or_names(&sandbox, "", "out");
    }
}

proptest! {
    #![proptest_config(cases(6))]

    #[test]
    fn a_program_that_writes_over_its_own_records_cannot_break_an_analysis(
        analysis in select(&["float", "approx --max-paths 2", "mutate --mutants 12 --function mean"]),
        seed in 1..u32::MAX,
    ) {
        let command = format!("timeout 100 errflow {analysis} scribble.c --json --out ../out -- {seed}");
        ends_in_order(&Sandbox::with(&["scribble.c"]).run(&command));
    }
}
