//! Turns measurements and warnings into the report's plain data.

use super::NAME;
use super::results::{Entry, Measurement, Speedup, Summary, Times};
use super::statistics::SIGNIFICANCE;
use super::warning::{Place, Warning};
use super::wording::{self, Wording, time};
use crate::report::{Annotation, Diagnostic, JSON_FORMAT, Report, Severity, Table, count};
use serde_json::{Value, json};

pub fn report(summary: &Summary, entries: Vec<Entry>) -> Report {
    let (mut results, mut warnings) = (Vec::new(), Vec::new());
    for entry in entries {
        match entry {
            Entry::Result(result) => results.push(*result),
            Entry::Warning(warning) => warnings.push(*warning),
        }
    }
    let groups: Vec<_> = results.chunk_by(|a, b| a.dataset == b.dataset).collect();
    let scope = Scope { has_datasets: groups.len() > 1, has_variants: results.len() > groups.len() };
    let failure = |result: &Measurement| {
        let dataset = if scope.has_datasets { format!(" on `{}`", result.dataset) } else { String::new() };
        Some(format!("{}{dataset}, {}", result.variant, result.wrong.as_ref()?))
    };
    let failures: Vec<_> = results.iter().filter_map(failure).collect();

    let mut document =
        json!({"format": JSON_FORMAT, "analysis": NAME, "summary": summary, "results": results});
    document["warnings"] = warnings.iter().map(with_wording).collect();
    for (name, number) in
        [("results", results.len()), ("wrong", failures.len()), ("warnings", warnings.len())]
    {
        document["summary"][name] = number.into();
    }
    let mut conclusion: Vec<_> = winner(&results).filter(|_| !scope.has_datasets).into_iter().collect();
    conclusion.push(match failures.len() {
        0 => "every output checked".into(),
        number => count(number as u64, "wrong result"),
    });
    conclusion.push(if warnings.is_empty() {
        "no warnings".into()
    } else {
        count(warnings.len() as u64, "warning")
    });
    Report {
        document,
        headline: None,
        diagnostics: warnings.iter().map(|warning| diagnostic(warning, scope)).collect(),
        tables: groups.iter().map(|group| table(group, scope, summary.memory_floor)).collect(),
        warnings: summary.notices.clone(),
        conclusion: format!("{NAME}: {}", conclusion.join(", ")),
        exit_code: (!failures.is_empty()).into(),
        failures,
    }
}

/// What there are several of, and so needs naming.
#[derive(Clone, Copy)]
struct Scope {
    has_datasets: bool,
    has_variants: bool,
}

fn with_wording(warning: &Warning) -> Value {
    let (mut entry, Wording { title, evidence, help }) = (json!(warning), wording::of(&warning.pitfall));
    entry["message"] = title.into();
    entry["evidence"] = evidence.into();
    entry["help"] = help.into();
    if let Some(place) = warning.places.first() {
        entry["file"] = place.file.clone().into();
        entry["line"] = place.line.into();
    }
    entry
}

fn diagnostic(warning: &Warning, scope: Scope) -> Diagnostic {
    let Wording { mut title, evidence, help } = wording::of(&warning.pitfall);
    title.extend(warning.variant.iter().filter(|_| scope.has_variants).map(|name| format!(" with {name}")));
    title.extend(warning.dataset.iter().filter(|_| scope.has_datasets).map(|name| format!(" on `{name}`")));
    let annotation = |Place { file, line, source, label }: Place| Annotation {
        file,
        line,
        source,
        label,
        ..Annotation::default()
    };
    let mut places = warning.places.iter().cloned().map(annotation);
    let subject = Annotation { title, ..places.next().unwrap_or_default() };
    let reasons =
        places.map(|mut place| Annotation { title: std::mem::take(&mut place.label), ..place }).collect();
    Diagnostic {
        severity: Severity::Warning,
        subject,
        reasons,
        remarks: vec![evidence],
        help: Some(help.into()),
    }
}

fn cells(times: &Times, memory_floor: u64) -> [String; 5] {
    let interval = format!("{} … {}", time(times.interval.low), time(times.interval.high));
    // The floor itself varies a little from one process to the next.
    let bound = if times.peak_memory <= memory_floor + memory_floor / 8 { "≤ " } else { "" };
    let memory = format!("{bound}{}", wording::mebibytes(times.peak_memory));
    [time(times.median), interval, time(times.user), time(times.system), memory]
}

fn table(group: &[Measurement], scope: Scope, memory_floor: u64) -> Table {
    let times = group.iter().flat_map(|result| &result.times);
    let runs = times.clone().map(|times| times.runs).max().unwrap_or(0);
    let confidence = times.map(|times| times.interval.confidence).fold(1.0 - SIGNIFICANCE, f64::min);
    let interval = format!("{} interval", wording::percent(confidence));
    let header = ["variant", "median", &interval, "user", "system", "memory"];
    let header =
        header.into_iter().chain(scope.has_variants.then_some("speed-up")).map(String::from).collect();
    let row = |(index, result): (usize, &Measurement)| {
        let mut row = vec![result.variant.clone()];
        row.extend(
            result.times.as_ref().map_or(["-"; 5].map(String::from), |times| cells(times, memory_floor)),
        );
        row.extend(match &result.speedup {
            Some(found) => Some(speedup(found)),
            None if result.wrong.is_some() => Some("wrong result".into()),
            None => (index == 0 && scope.has_variants).then(|| "baseline".into()),
        });
        row
    };
    let dataset = if scope.has_datasets { format!(" on `{}`", group[0].dataset) } else { String::new() };
    Table {
        title: format!("Time{dataset}, over {}", count(runs as u64, "run")),
        rows: [header].into_iter().chain(group.iter().enumerate().map(row)).collect(),
    }
}

fn speedup(Speedup { ratio, interval, p_value, significant, .. }: &Speedup) -> String {
    let verdict = if *significant { wording::p_value(*p_value) } else { "not significant".into() };
    format!("{ratio:.2}× ({:.2} … {:.2}), {verdict}", interval.low, interval.high)
}

/// The variant that gains most on the baseline, if any was compared with it.
fn winner(results: &[Measurement]) -> Option<String> {
    let compared = || results.iter().filter_map(|result| Some((&result.variant, result.speedup.as_ref()?)));
    let baseline = &compared().next()?.1.baseline;
    let faster = compared().filter(|(_, speedup)| speedup.significant && speedup.ratio > 1.0);
    Some(match faster.max_by(|(_, a), (_, b)| a.ratio.total_cmp(&b.ratio)) {
        Some((variant, speedup)) => format!("{variant} is {:.2}× as fast as {baseline}", speedup.ratio),
        None => format!("no variant is significantly faster than {baseline}"),
    })
}
