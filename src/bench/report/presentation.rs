//! Turns measurements and warnings into the report's plain data.

use super::gate::{self, Pair};
use super::wording::{self, Wording};
use crate::bench::NAME;
use crate::bench::pitfalls::warning::{Pitfall, Place, Warning};
use crate::bench::results::{Entry, Measurement, Speedup, Summary, Times};
use crate::bench::timing::time;
use crate::report::figure::{Axis, Drawing, Figure, Strip};
use crate::report::{Annotation, Baseline, Diagnostic, Document, Presentation, Report, Severity, Table};
use crate::report::{count, csv::Sheet};
use crate::statistics::SIGNIFICANCE;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

/// All the results of one benchmark, ready to be shown.
pub struct Results {
    summary: Summary,
    results: Vec<Measurement>,
    warnings: Vec<Warning>,
}

/// The fields of the JSON document.
#[derive(Serialize, JsonSchema)]
#[schemars(description = "")]
pub struct Body<'a> {
    summary: Counts<'a>,
    results: &'a [Measurement],
    warnings: Vec<Worded<'a>>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
struct Counts<'a> {
    #[serde(flatten)]
    summary: &'a Summary,
    results: usize,
    wrong: usize,
    /// How many results fail `--fail-slower`.
    too_slow: usize,
    warnings: usize,
}

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
struct Worded<'a> {
    #[serde(flatten)]
    warning: &'a Warning,
    message: String,
    evidence: String,
    help: &'a str,
    /// These two are of its first place.
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u32>,
}

impl Results {
    pub fn gather(summary: Summary, entries: Vec<Entry>) -> Box<dyn Presentation> {
        let (mut results, mut warnings) = (Vec::new(), Vec::new());
        for entry in entries {
            match entry {
                Entry::Result(result) => results.push(*result),
                Entry::Warning(warning) => warnings.push(*warning),
            }
        }
        Box::new(Self { summary, results, warnings })
    }

    /// The measurements of each data set.
    fn groups(&self) -> Vec<&[Measurement]> {
        self.results.chunk_by(|a, b| a.dataset == b.dataset).collect()
    }

    fn pairs(&self, scope: Scope) -> Vec<Pair<'_>> {
        let pairs = self.results.iter().zip(self.results.iter().skip(1)).filter_map(|(before, after)| {
            let label = format!("{}{}", after.variant, scope.on(&after.dataset));
            Some(Pair { label, before, after, change: after.change? })
        });
        pairs.collect()
    }
}

impl Presentation for Results {
    fn analysis(&self) -> &'static str {
        NAME
    }

    fn report(&self, baseline: &Baseline) -> Report {
        let (Self { summary, results, warnings }, groups) = (self, self.groups());
        let scope = Scope { has_datasets: groups.len() > 1, has_variants: results.len() > groups.len() };
        let failure = |result: &Measurement| {
            Some(format!("{}{}, {}", result.variant, scope.on(&result.dataset), result.wrong.as_ref()?))
        };
        let mut failures: Vec<_> = results.iter().filter_map(failure).collect();
        let pairs = self.pairs(scope);
        let mut conclusion = Vec::from_iter(match &summary.against {
            Some(against) => gate::conclusion(against, &pairs),
            None => winner(results).filter(|_| !scope.has_datasets),
        });
        let silent = warnings.iter().filter(|warning| warning.pitfall == Pitfall::NoOutput).count();
        conclusion.push(match failures.len() {
            0 if silent == groups.len() => "no output to check".into(),
            0 => "every output checked".into(),
            number => count(number as u64, "wrong result"),
        });
        conclusion.push(match warnings.len() {
            0 => "no warnings".into(),
            number => count(number as u64, "warning"),
        });
        failures.extend(summary.against.iter().flat_map(|against| gate::failures(against, &pairs)));
        let changes = summary.against.as_ref().and_then(|against| gate::table(against, &pairs));
        Report {
            headline: None,
            diagnostics: baseline.sift(NAME, warnings.iter().map(|warning| diagnostic(warning, scope))),
            tables: groups
                .iter()
                .map(|group| table(group, scope, summary.memory_floor))
                .chain(changes)
                .collect(),
            warnings: summary.notices.iter().cloned().chain(gate::notices(&pairs)).collect(),
            conclusion: format!("{NAME}: {}", conclusion.join(", ")),
            exit_code: (!failures.is_empty()).into(),
            failures,
        }
    }

    fn document(&self) -> Value {
        let Self { summary, results, warnings } = self;
        let wrong = results.iter().filter(|result| result.wrong.is_some()).count();
        let too_slow =
            results.iter().flat_map(|result| result.change).filter(|change| change.too_slow).count();
        let summary = Counts { summary, results: results.len(), wrong, too_slow, warnings: warnings.len() };
        json!(Document::new(NAME, Body { summary, results, warnings: warnings.iter().map(worded).collect() }))
    }

    fn sheets(&self) -> &'static [Sheet] {
        &[
            Sheet {
                list: "results",
                columns: "variant dataset runs median interval/low interval/high min max user system peak_memory \
                          speedup/ratio speedup/p_value wrong code_size change/measure change/ratio change/too_slow",
            },
            Sheet { list: "warnings", columns: "kind variant dataset file line message evidence help" },
        ]
    }

    fn figures(&self, _: &std::path::Path) -> Vec<Figure> {
        self.groups().into_iter().filter_map(distribution).collect()
    }
}

fn distribution(group: &[Measurement]) -> Option<Figure> {
    let strip = |result: &Measurement| {
        let times = result.times.as_ref()?;
        Some(Strip {
            label: result.variant.clone(),
            samples: times.samples.iter().map(|sample| 1e3 * sample.elapsed).collect(),
            middle: [times.interval.low, times.median, times.interval.high].map(|seconds| 1e3 * seconds),
        })
    };
    let rows: Vec<_> = group.iter().filter_map(strip).collect();
    let note = "Each dot is a run. The line is the median, and the band its confidence interval.";
    let title = format!("Distribution of times on `{}`", group[0].dataset);
    (!rows.is_empty())
        .then(|| Figure::new(title, note, Drawing::Strips { x: Axis::linear("milliseconds"), rows }))
}

/// What there are several of, and so needs naming.
#[derive(Clone, Copy)]
struct Scope {
    has_datasets: bool,
    has_variants: bool,
}

impl Scope {
    /// The words that name a data set, if there are several.
    fn on(self, dataset: &str) -> String {
        if self.has_datasets { format!(" on `{dataset}`") } else { String::new() }
    }
}

fn worded(warning: &Warning) -> Worded<'_> {
    let Wording { title, evidence, help } = wording::of(&warning.pitfall);
    let (file, line) = warning.places.first().map(|place| (&*place.file, place.line)).unzip();
    Worded { warning, message: title, evidence, help, file, line }
}

fn diagnostic(warning: &Warning, scope: Scope) -> Diagnostic {
    let Wording { mut title, evidence, help } = wording::of(&warning.pitfall);
    title.extend(warning.variant.iter().filter(|_| scope.has_variants).map(|name| format!(" with {name}")));
    title.extend(warning.dataset.iter().map(|name| scope.on(name)));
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
        rule: json!(warning.pitfall)["kind"].as_str().unwrap_or_default().into(),
        subject,
        reasons,
        remarks: vec![evidence],
        help: Some(help.into()),
        ..Diagnostic::default()
    }
}

fn cells(times: &Times, memory_floor: u64) -> [String; 5] {
    let interval = format!("{} … {}", time(times.interval.low), time(times.interval.high));
    // The floor itself varies a little from one process to the next.
    let bound = if times.peak_memory <= memory_floor.saturating_add(memory_floor / 8) { "≤ " } else { "" };
    let memory = format!("{bound}{}", wording::mebibytes(times.peak_memory));
    [time(times.median), interval, time(times.user), time(times.system), memory]
}

fn table(group: &[Measurement], scope: Scope, memory_floor: u64) -> Table {
    let times = group.iter().flat_map(|result| &result.times);
    let runs = times.clone().map(|times| times.runs).max().unwrap_or(0);
    let confidence = times.map(|times| times.interval.confidence).fold(1.0 - SIGNIFICANCE, f64::min);
    let interval = format!("{} interval", wording::percent(confidence));
    let header = ["variant", "median", &interval, "user", "system", "memory"];
    // Results that were stored without sizes have no column for them.
    let has_sizes = group.iter().any(|result| result.code_size.is_some());
    let header = header
        .into_iter()
        .chain(has_sizes.then_some("code"))
        .chain(scope.has_variants.then_some("speed-up"))
        .map(String::from)
        .collect();
    let row = |(index, result): (usize, &Measurement)| {
        let mut row = vec![result.variant.clone()];
        row.extend(
            result.times.as_ref().map_or(["-"; 5].map(String::from), |times| cells(times, memory_floor)),
        );
        row.extend(has_sizes.then(|| result.code_size.map_or("-".into(), wording::kibibytes)));
        row.extend(match &result.speedup {
            Some(found) => Some(speedup(found)),
            None if result.wrong.is_some() => Some("wrong result".into()),
            None => (index == 0 && scope.has_variants || result.origin.is_some()).then(|| "baseline".into()),
        });
        row
    };
    Table {
        title: format!("Time{}, over {}", scope.on(&group[0].dataset), count(runs as u64, "run")),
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
