//! Turns mutants into the report's plain data.

use super::NAME;
use super::entropy::Flow;
use super::mutant::{Mechanism, Mutant, Outcome, Summary};
use super::statistics::{Distribution, Rate, Statistics};
use crate::report::{Annotation, Diagnostic, JSON_FORMAT, Report, Severity, Table, count, name_of};
use serde_json::json;

/// Up to this greatest depth, the histogram has a row for each.
const ROWS: u32 = 12;
const BAR: f64 = 20.0;

fn short(code: &str) -> String {
    let words = code.split_whitespace().collect::<Vec<_>>().join(" ");
    if words.chars().count() > 50 { words.chars().take(47).chain("...".chars()).collect() } else { words }
}

fn change(mutant: &Mutant) -> String {
    match (short(&mutant.original), short(&mutant.replacement)) {
        (original, new) if original.is_empty() => format!("inserting `{new}`"),
        (original, new) if new.len() <= 1 && original.ends_with([';', '}', '.']) => {
            format!("deleting `{original}`")
        }
        (original, new) => format!("changing `{original}` to `{new}`"),
    }
}

fn mechanism(mechanism: Mechanism) -> &'static str {
    match mechanism {
        Mechanism::Overwritten => "the wrong value is overwritten here",
        Mechanism::BoundedUse => "it is bounded here, to what the right one gives",
        Mechanism::Rounding => "it is rounded away here",
        Mechanism::Logic => "it leads to the same decision here",
        Mechanism::MultipliedByZero => "it is multiplied by zero here",
        Mechanism::OutOfScope => "it goes out of scope here",
        Mechanism::RedundantStatement => "the state comes out the same with this statement or without",
        Mechanism::UnusedData => "nothing reads what is stored here",
        Mechanism::UnusedVariable => "nothing reads this variable",
        Mechanism::EmptyLoop => "this loop has nothing to do",
        Mechanism::Unknown => "the trace does not show where it vanishes",
    }
}

fn diagnostic(mutant: &Mutant) -> Diagnostic {
    let depths = match (mutant.depth.min, mutant.depth.max) {
        (Some(min), Some(max)) if min < max => format!(", at depths {min} to {max}"),
        (Some(min), _) => format!(", at depth {min}"),
        _ => String::new(),
    };
    let (label, help) = match mutant.outcome {
        Outcome::NotExecuted => ("never runs".into(), "add a test that reaches it"),
        Outcome::NotInfected => (
            format!("runs {} with the same result{depths}", count(mutant.executions, "time")),
            "add a test on which the two differ",
        ),
        _ if mutant.executions == 0 => (String::new(), "check the value before it is lost"),
        _ => (
            format!("infects {} of {}{depths}", mutant.infections, count(mutant.executions, "execution")),
            "check the value before it is lost",
        ),
    };
    let title = format!("{} {}: {}", name_of(mutant.outcome), mutant.id, change(mutant));
    let subject = Annotation {
        title,
        file: mutant.file.clone(),
        line: mutant.line,
        column: mutant.column,
        source: Some(mutant.source.clone()),
        label,
    };
    let reasons =
        mutant.masked_by.iter().filter(|masking| masking.mechanism != Mechanism::Unknown).map(|masking| {
            Annotation {
                title: format!("{}: {}", name_of(masking.mechanism), mechanism(masking.mechanism)),
                file: masking.file.clone(),
                line: masking.line,
                source: masking.source.clone(),
                ..Annotation::default()
            }
        });
    let costs = mutant.costs.iter().map(|cost| format!("it needs much more {cost}"));
    Diagnostic {
        severity: if mutant.outcome.survives() { Severity::Warning } else { Severity::Info },
        subject,
        reasons: reasons.collect(),
        remarks: mutant.detail.iter().cloned().chain(costs).collect(),
        help: mutant.outcome.survives().then(|| help.into()),
    }
}

fn shares<K: serde::Serialize>(title: &str, counts: &std::collections::BTreeMap<K, usize>) -> Table {
    let total: usize = counts.values().sum();
    let row = |(key, &number): (&K, &usize)| {
        vec![name_of(key), format!("{number:>6}"), format!("{:>5.1}%", 100.0 * number as f64 / total as f64)]
    };
    Table { title: title.into(), rows: counts.iter().map(row).collect() }
}

fn propagation(statistics: &Statistics) -> Table {
    let rates = &statistics.failed_propagation;
    let row = |name: &str, rate: &Option<Rate>| {
        let Rate { count, of, rate, interval: [low, high] } = rate.as_ref()?;
        let figures = format!("{:.1}% ({:.1}% to {:.1}%)", 100.0 * rate, 100.0 * low, 100.0 * high);
        Some(vec![name.into(), format!("{count} of {of}"), figures])
    };
    let rows = [
        row("of all", &rates.of_all),
        row("of those not identical or unreached", &rates.of_non_equivalent),
        row("of those that infect", &rates.of_infected),
    ];
    Table { title: "Masked mutants, with 95% intervals:".into(), rows: rows.into_iter().flatten().collect() }
}

fn depths(statistics: &Statistics) -> Table {
    let groups = [&statistics.masked_depths, &statistics.propagated_depths];
    let deepest = groups.iter().flat_map(|group| group.histogram.keys()).copied().max().unwrap_or(0);
    // Deep stacks are rare, so beyond the first few each row is wider than the last.
    let widen = |&start: &u32| {
        Some(start + if deepest <= ROWS { 1 } else { start.div_ceil(2) }).filter(|_| start <= deepest)
    };
    let starts: Vec<_> = std::iter::successors(Some(1), widen).collect();
    let sum = |group: &Distribution, ends: &[u32]| {
        group.histogram.range(ends[0]..ends[1]).map(|(_, bar)| bar.0).sum::<f64>() + 0.0
    };
    let tallest = starts.windows(2).flat_map(|ends| groups.map(|group| sum(group, ends))).fold(1.0, f64::max);
    let row = |ends: &[u32]| {
        let bar = |group| {
            format!(
                "{:>7.1} {}",
                sum(group, ends),
                "#".repeat((sum(group, ends) / tallest * BAR).ceil() as usize)
            )
        };
        let name =
            if ends[1] - ends[0] == 1 { ends[0].to_string() } else { format!("{}-{}", ends[0], ends[1] - 1) };
        vec![name, bar(groups[0]), bar(groups[1])]
    };
    let quartiles = |group: &Distribution| {
        group
            .quartiles
            .map(|[_, low, middle, high, _]| format!("{low:.1}, {middle:.1}, {high:.1}"))
            .unwrap_or_default()
    };
    let mut rows: Vec<_> = starts.windows(2).map(row).collect();
    if !rows.is_empty() {
        rows.insert(0, ["depth", " masked", " reach the output"].map(String::from).to_vec());
        rows.push(vec!["quartiles".into(), quartiles(groups[0]), quartiles(groups[1])]);
    }
    for test in &statistics.sign_tests {
        rows.push(vec![
            format!("beyond {}", test.deeper_than),
            format!("{:>7}", test.masked),
            format!("{:>7}  sign test p = {:.2}", test.propagated, test.p),
        ]);
    }
    Table { title: "Mutants by the call depth at which they infect:".into(), rows }
}

fn entropy(flows: &[Flow]) -> Table {
    let mut lossy: Vec<_> = flows.iter().filter(|flow| flow.loss() > 0.5).collect();
    lossy.sort_by(|one, other| other.loss().total_cmp(&one.loss()));
    let row = |flow: &&Flow| {
        let bound = if flow.is_saturated { "at least " } else { "" };
        let bits = format!(
            "{bound}{:.1} bits in, {:.1} out",
            flow.entropy_in.unwrap_or_default().0,
            flow.entropy_out.0
        );
        let model = flow
            .model
            .as_ref()
            .map(|model| format!("; {} model {:.1}", model.name, model.entropy.0))
            .unwrap_or_default();
        vec![
            short(&flow.function),
            bits,
            format!("{} of {} sampled{model}", flow.samples, count(flow.calls, "call")),
        ]
    };
    Table {
        title: "Functions that lose the most information:".into(),
        rows: lossy.iter().take(5).map(row).collect(),
    }
}

pub fn report(summary: &Summary, mutants: &[Mutant]) -> Report {
    let statistics = Statistics::of(mutants);
    let mut document =
        json!({"format": JSON_FORMAT, "analysis": NAME, "summary": summary, "mutants": mutants});
    if let (Some(own), serde_json::Value::Object(figures)) =
        (document["summary"].as_object_mut(), json!(statistics))
    {
        own.extend(figures);
        document["entropy"] = own.shift_remove("entropy").into();
    }
    // A lone mutant was asked for by name, and is shown whatever became of it.
    let mut shown: Vec<_> =
        mutants.iter().filter(|mutant| mutant.outcome.survives() || mutants.len() == 1).collect();
    shown.sort_by_key(|mutant| std::cmp::Reverse(mutant.outcome));
    let score = statistics.score.map_or("no score".into(), |score| format!("score {score:.1}%"));
    let missed = summary.fail_under.filter(|&least| statistics.score.is_some_and(|score| score < least));
    let gate = missed.map(|least| format!(", which is under {least}%")).unwrap_or_default();
    let conclusion = format!(
        "{NAME}: {}, {} killed, {} survived: {score}{gate}",
        count(mutants.len() as u64, "mutant"),
        statistics.killed,
        statistics.survived
    );
    let tables = [
        shares("Outcomes:", &statistics.outcomes),
        shares("Where masked mutants vanish:", &statistics.mechanisms),
        propagation(&statistics),
        depths(&statistics),
        entropy(&summary.entropy),
    ];
    Report {
        document,
        headline: Some(conclusion.clone()).filter(|_| shown.len() > 1),
        diagnostics: shown.into_iter().map(diagnostic).collect(),
        tables: tables.into_iter().filter(|table| !table.rows.is_empty() && mutants.len() > 1).collect(),
        warnings: summary.notices.clone(),
        failures: Vec::new(),
        conclusion,
        exit_code: missed.is_some().into(),
    }
}
